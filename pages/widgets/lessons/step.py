"""One step of a lesson: its prose and questions on the left, its exhibits on the right."""

import re
from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.core.errors import DataError, unknown
from explainers.figures import glossary
from explainers.figures.blocks import Notice
from explainers.lessons.facts import with_facts
from explainers.lessons.script import Aside, Exhibit, Lesson, Option, Question
from pages.widgets import show, url
from pages.widgets.lessons import controls
from pages.widgets.lessons.exhibits import EXHIBITS

_GUESS = re.compile(r"\{\{\s*guess\s*\}\}")


def draw(lesson: Lesson, position: int, number: int) -> DeltaGenerator:
    """`position` is the lesson's in the course. Returns the place under the prose."""
    step, explain = lesson.steps[number - 1], glossary.for_markdown()
    exhibits = [block for block in step.blocks if isinstance(block, Exhibit)]
    left, right = st.columns([5, 6] if exhibits else [3, 1], gap="large")
    with left, st.container(key=f"prose-{position}-{number}"), show.or_why_not():
        st.header(lesson.title, anchor=False)
        if number == 1 and lesson.idea:
            _prose(lesson.idea, explain)
        for at, block in enumerate(step.blocks):
            if isinstance(block, Question):
                _question(block, _name(number, at), gives_feedback=not step.is_guess)
            elif isinstance(block, Aside):
                # Drawn only when open, since typesetting a formula is slow in a browser.
                aside = st.expander(
                    block.title, key=f"aside-{position}-{number}-{at}", on_change="rerun"
                )
                if aside.open:
                    aside.markdown(with_facts(block.text))
            elif isinstance(block, str):
                first, *others = _GUESS.split(block)
                _prose(first, explain)
                for piece in others:
                    _guess_feedback(lesson)
                    _prose(piece, explain)
    if exhibits:
        with right, st.container(border=True, key="exhibit"), show.or_why_not():
            for exhibit in dict.fromkeys(exhibits):
                if exhibit.name not in EXHIBITS:
                    raise DataError(unknown("exhibit", exhibit.name, EXHIBITS))
                EXHIBITS[exhibit.name]()
                if exhibit.caption:
                    show.remark(with_facts(exhibit.caption))
    return left


def is_answered(lesson: Lesson, number: int) -> bool:
    return all(chosen for _, chosen in _answers(lesson, number))


def _name(number: int, at: int) -> str:
    return f"q{number}.{at}"


def _answers(lesson: Lesson, number: int) -> list[tuple[Question, Option | None]]:
    answers = []
    for at, block in enumerate(lesson.steps[number - 1].blocks):
        if isinstance(block, Question):
            chosen = controls.answer(_name(number, at), len(block.options))
            answers.append((block, None if chosen is None else block.options[chosen]))
    return answers


def _prose(text: str, explain: Callable[[str], str]) -> None:
    """Lessons are the server's own files, so their HTML is trusted."""
    if text.strip():
        st.markdown(explain(with_facts(text)), unsafe_allow_html=True)


def _question(question: Question, name: str, *, gives_feedback: bool) -> None:
    chosen = controls.answer(name, len(question.options))
    st.radio(
        with_facts(question.text),
        range(len(question.options)),
        index=None,
        format_func=lambda n: with_facts(question.options[n].text),
        **url.bind(controls.PREFIX + name, chosen, None),
    )
    if chosen is not None and gives_feedback:
        option = question.options[chosen]
        _feedback(option, "Right." if option.is_right else "Not quite.")


def _guess_feedback(lesson: Lesson) -> None:
    """With no guess made, the right answer is shown."""
    for number, step in enumerate(lesson.steps, start=1):
        for question, chosen in _answers(lesson, number) if step.is_guess else ():
            option = chosen or next(each for each in question.options if each.is_right)
            _feedback(option, f"{'Your guess' if chosen else 'The answer'}: {option.text}.")


def _feedback(option: Option, opening: str) -> None:
    sentence = with_facts(f"{opening} {option.feedback}")
    show.html(Notice("agrees" if option.is_right else "differs", sentence))
