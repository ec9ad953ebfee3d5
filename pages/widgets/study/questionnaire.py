"""The questionnaire's part of the form."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from explainers.study.design import SurveyQuestion
from pages.widgets import show
from pages.widgets.study.fields import Fields

_KEY = "questions"
_KINDS = {"choice": "One of a list", "scale": "A scale", "number": "A number", "text": "Free text"}
_WHEN = {"before": "Before the task", "after": "After the task"}


def questions(fields: Fields) -> None:
    draft, is_disabled = fields.draft, fields.is_disabled(_KEY)

    def remove(at: int) -> None:
        draft.update({_KEY: draft[_KEY][:at] + draft[_KEY][at + 1 :]})

    def add() -> None:
        taken = [each["name"] for each in draft[_KEY]]
        names = (f"question_{n}" for n in range(len(taken) + 1, 2 * len(taken) + 2))
        name = next(name for name in names if name not in taken)
        blank = SurveyQuestion.model_construct(name=name, text="").model_dump()
        draft.update({_KEY: [*draft[_KEY], blank]})

    for at, question in enumerate(draft[_KEY]):
        # The title has the saved wording, since a new title would close the section during an edit.
        saved = (each["text"] for each in draft.saved(_KEY) if each["name"] == question["name"])
        wording = show.plain(" ".join(next(saved, "New question").split()))
        with st.expander(f"{at + 1}\\. {wording}", expanded=question not in draft.saved(_KEY)):
            _question(fields, at, question)
            st.button(
                "Remove", f"remove question {at}", on_click=remove, args=[at], disabled=is_disabled
            )
    st.button("Add a question", on_click=add, disabled=is_disabled)


def _question(fields: Fields, at: int, question: dict[str, Any]) -> None:
    def bind(
        name: str, value: object = None, read: Callable[[Any], Any] = lambda new: new
    ) -> dict[str, Any]:
        def store(new: Any) -> None:
            every = fields.draft[_KEY]
            every[at] = _consistent(every[at] | {name: read(new)})
            fields.draft.update({_KEY: every})

        return fields.bind(_KEY, question[name] if value is None else value, store, (at, name))

    st.text_input("Question", **bind("text"))
    with st.grid(4, min_column_width=180, vertical_alignment="bottom"):
        st.text_input("Name in the export", **bind("name"))
        st.selectbox("Answer", list(_KINDS), format_func=_KINDS.__getitem__, **bind("kind"))
        st.selectbox("When", list(_WHEN), format_func=_WHEN.__getitem__, **bind("when"))
        st.toggle("Required", **bind("required"))
    if question["kind"] not in ("choice", "scale"):
        return
    left, right = st.columns(2)
    options = list(dict.fromkeys(question["options"]))
    bound = bind("options", "\n".join(question["options"]), _lines)
    left.text_area("Options, one per line", height=150, **bound)
    if question["when"] == "before":
        right.multiselect("Screening: accept only these answers", options, **bind("accept"))
    right.selectbox(
        "Attention check: flag any answer other than",
        ["", *options],
        format_func=lambda option: option or "No check",
        **bind("expect"),
    )


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _consistent(question: dict[str, Any]) -> dict[str, Any]:
    """Without the settings that an edit has left no place for."""
    options = question["options"] if question["kind"] in ("choice", "scale") else []
    accepted = question["accept"] if question["when"] == "before" else []
    return question | {
        "options": options,
        "accept": [option for option in accepted if option in options],
        "expect": question["expect"] if question["expect"] in options else "",
    }
