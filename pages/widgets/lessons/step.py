"""One step of a lesson: its prose and questions on the left, its exhibits on the right."""

import re

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.core.errors import DataError, unknown
from explainers.figures import glossary
from explainers.figures.blocks import Notice
from explainers.figures.markup import div, tag
from explainers.lessons.facts import with_facts
from explainers.lessons.script import Aside, Exhibit, Lesson, Option, Question, for_page
from pages.widgets import show, url
from pages.widgets.lessons import controls
from pages.widgets.lessons.exhibits import EXHIBITS

_GUESS = re.compile(r"\{\{\s*guess\s*\}\}")


def draw(lesson: Lesson, position: int, number: int) -> DeltaGenerator:
    """`position` is the lesson's in the course. Returns the place under the prose."""
    step, explain = lesson.steps[number - 1], glossary.for_markdown()
    # An exhibit's controls can stand only once on a page.
    exhibits = {block.name: block for block in step.blocks if isinstance(block, Exhibit)}

    def prose(text: str) -> None:
        if text.strip():
            markdown(lesson, explain(with_facts(text)))

    left, right = st.columns([5, 6] if exhibits else [3, 1], gap="large")
    with left, st.container(key=f"prose-{position}-{number}"), show.or_why_not():
        st.header(lesson.title, anchor=False)
        if number == 1 and lesson.idea:
            prose(lesson.idea)
        for at, block in enumerate(step.blocks):
            if isinstance(block, Question):
                _question(lesson, block, _name(number, at), gives_feedback=not step.is_guess)
            elif isinstance(block, Aside):
                # Drawn only when open, since typesetting a formula is slow in a browser.
                aside = st.expander(
                    block.title, key=f"aside-{position}-{number}-{at}", on_change="rerun"
                )
                if aside.open:
                    with aside:
                        markdown(lesson, block.text)
            elif isinstance(block, str):
                first, *others = _GUESS.split(block)
                prose(first)
                for piece in others:
                    _guess_feedback(lesson)
                    prose(piece)
    if exhibits:
        with right, st.container(border=True, key="exhibit"), show.or_why_not():
            for exhibit in exhibits.values():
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


def markdown(lesson: Lesson, text: str) -> None:
    """Lessons are the server's own files, so their HTML is trusted."""
    st.markdown(for_page(text, lesson.folder), unsafe_allow_html=True)


def _question(lesson: Lesson, question: Question, name: str, *, gives_feedback: bool) -> None:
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
        _feedback(lesson, option, "Right." if option.is_right else "Not quite.")


def _guess_feedback(lesson: Lesson) -> None:
    """With no guess made, the right answer is shown."""
    for number, step in enumerate(lesson.steps, start=1):
        for question, chosen in _answers(lesson, number) if step.is_guess else ():
            option = chosen or next(each for each in question.options if each.is_right)
            opening = f"{'Your guess' if chosen else 'The answer'}: **{option.text}**"
            _feedback(lesson, option, f"{opening}\n\n")


def _feedback(lesson: Lesson, option: Option, opening: str) -> None:
    notice = Notice("agrees" if option.is_right else "differs", "")
    mark = tag("b", "", notice.mark, **{"aria-hidden": "true"})
    # Between blank lines, Markdown is read again inside HTML.
    words = div("", f"\n\n{opening} {option.feedback}\n\n")
    markdown(lesson, div("sl", div(f"verdict {notice.status}", mark, words)))
