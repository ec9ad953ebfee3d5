"""The questionnaire's part of the form."""

from typing import Any

import streamlit as st

from pages.widgets import show
from pages.widgets.study.fields import Draft

_KINDS = {"choice": "One of a list", "scale": "A scale", "number": "A number", "text": "Free text"}
_WHEN = {"before": "Before the task", "after": "After the task"}


def questions(draft: Draft) -> None:
    """Edit the questions. Each has a fixed number, so removing one does not reset the others."""
    saved = draft["questions"]
    place = draft.options("questions")["key"]
    numbers: list[int] = st.session_state.setdefault(place, list(range(len(saved))))
    edited = []
    for number in numbers:
        is_new = number >= len(saved)
        start = {"name": f"question_{number + 1}"} if is_new else saved[number]
        title = "New question" if is_new else show.plain(" ".join(start["text"].split()))
        with st.expander(title, expanded=is_new):
            edited.append(_question(draft, str(number), start))
            remove = draft.options("remove", str(number))
            st.button("Remove", on_click=numbers.remove, args=[number], **remove)
    following = max([len(saved) - 1, *numbers]) + 1
    st.button("Add a question", on_click=numbers.append, args=[following], **draft.options("add"))
    draft["questions"] = edited


def _question(draft: Draft, number: str, start: dict[str, Any]) -> dict[str, Any]:
    def own(name: str) -> dict[str, Any]:
        return draft.options(f"question.{name}", number)

    def one_of(label: str, name: str, titles: dict[str, str], usual: str) -> str:
        index = list(titles).index(start.get(name, usual))
        return str(st.selectbox(label, list(titles), index, titles.__getitem__, **own(name)))

    asked: dict[str, Any] = {
        "text": st.text_input("Question", start.get("text", ""), **own("text"))
    }
    with st.grid(4, min_column_width=180, vertical_alignment="bottom"):
        asked["name"] = st.text_input("Name in the export", start["name"], **own("name"))
        asked["kind"] = one_of("Answer", "kind", _KINDS, "choice")
        asked["when"] = one_of("When", "when", _WHEN, "after")
        asked["required"] = st.toggle("Required", start.get("required", True), **own("required"))
    if asked["kind"] not in ("choice", "scale"):
        return asked
    left, right = st.columns(2)
    written = "\n".join(start.get("options", ()))
    typed = left.text_area("Options, one per line", written, height=150, **own("options"))
    asked["options"] = options = [line.strip() for line in typed.splitlines() if line.strip()]
    if asked["when"] == "before":
        accepted = [option for option in start.get("accept", ()) if option in options]
        label = "Screening: accept only these answers"
        asked["accept"] = right.multiselect(label, options, accepted, **own("accept"))
    index = options.index(start["expect"]) if start.get("expect") in options else None
    label = "Attention check: flag any answer other than"
    asked["expect"] = right.selectbox(label, options, index, **own("expect")) or ""
    return asked
