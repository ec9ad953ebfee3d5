"""Choosing a lesson and a step, and moving on."""

import threading
from dataclasses import dataclass

import streamlit as st

from explainers.core.errors import ExplainError
from explainers.figures import glossary
from explainers.lessons.facts import prepare
from explainers.lessons.script import Lesson, lesson_files, read_lesson
from pages.widgets import show, url
from pages.widgets.lessons import controls, step


@dataclass(frozen=True)
class Place:
    """`position` and `step` count from 1. `following` is the next lesson's name."""

    lesson: Lesson
    position: int
    step: int
    following: str | None


@st.fragment
def lesson() -> None:
    """A fragment, so that a step does not make the browser draw the navigation again."""
    place = _choose()
    with st.container(key="lesson"):
        under_prose = step.draw(place.lesson, place.position, place.step)
    with under_prose:
        _buttons(place)
    _references(place.lesson)


def _choose() -> Place:
    lessons: dict[str, Lesson | ExplainError] = {}
    for name, file in lesson_files().items():
        try:
            lessons[name] = read_lesson(file)
        except ExplainError as error:
            lessons[name] = error
    names = list(lessons)
    name = url.choice("lesson", names, names[0])
    row = st.container(horizontal=True, vertical_alignment="center")
    row.selectbox(
        "Lesson",
        names,
        format_func=lambda n: f"{names.index(n) + 1}. {getattr(lessons[n], 'title', n)}",
        label_visibility="collapsed",
        width=340,
        **url.bind("lesson", name, None, ("step", *controls.in_use())),
    )
    lesson = lessons[name]
    if isinstance(lesson, ExplainError):
        show.problem(lesson)
        st.stop()
    number = url.whole_number("step", 1, len(lesson.steps) + 1) or 1
    row.segmented_control(
        "Step",
        range(1, len(lesson.steps) + 1),
        format_func=lambda n: lesson.steps[n - 1].title,
        required=True,
        label_visibility="collapsed",
        size="large",
        **url.bind("step", number, None),
    )
    position = names.index(name) + 1
    return Place(lesson, position, number, next(iter(names[position:]), None))


def _buttons(place: Place) -> None:
    lesson, number = place.lesson, place.step
    row = st.container(horizontal=True, vertical_alignment="center")
    row.button("Back", on_click=url.on_click(step=number - 1), disabled=number == 1)
    if number < len(lesson.steps):
        is_waiting = lesson.steps[number - 1].is_guess and not step.is_answered(lesson, number)
        onwards = url.on_click(step=number + 1)
        row.button("Next", on_click=onwards, disabled=is_waiting, type="primary")
        if is_waiting:
            row.caption("Commit to a guess first.")
    elif place.following:
        forget = dict.fromkeys(("step", *controls.in_use()))
        onwards = url.on_click(lesson=place.following, **forget)
        row.button("Next lesson", on_click=onwards, type="primary")


def _references(lesson: Lesson) -> None:
    row = st.container(horizontal=True, horizontal_alignment="right")
    if row.button("Glossary"):
        _glossary()
    if row.button("For the instructor"):
        _notes(lesson)


@st.dialog("Glossary", width="medium")
def _glossary() -> None:
    entries = glossary.entries().items()
    st.markdown("\n\n".join(f"**{names[0]}**: {text}" for names, text in entries))


@st.dialog("For the instructor", width="medium")
def _notes(lesson: Lesson) -> None:
    with show.or_why_not():
        step.markdown(lesson, lesson.notes or "This lesson has no notes.")


@st.cache_resource(show_spinner=False)
def warm_up() -> None:
    """While the first visitor reads, work out what the other lessons show."""
    threading.Thread(target=prepare, daemon=True).start()
