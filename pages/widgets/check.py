"""The card that checks a visitor's own explanation."""

from typing import Any

import streamlit as st

from explainers.api.outside import pasted
from explainers.api.outside.from_data import RULING, WEIGHING
from explainers.core.errors import ExplainError
from explainers.core.results import Label
from explainers.figures.describe import cards
from explainers.methods import titles
from pages.widgets import show, url, work
from pages.widgets.selection import Selection


def check_an_explanation(selection: Selection[Any]) -> None:
    typed = url.read("check") or ""
    panel = st.expander(
        "Check an explanation", expanded=bool(typed), key="check", on_change="rerun"
    )
    if not panel.open:
        return
    left, right = panel.columns([2, 3], gap="large")
    with left:
        method, given = _question(selection)
        _entry(typed, selection, is_rule=method in RULING)
    with right, st.container(key="card-yours"), show.or_why_not():
        if error := st.session_state.pop("check: refused", None):
            raise error
        if not typed.strip():
            show.remark("Paste weights or a rule from anywhere, to see whether they are right.")
            return
        with work.progress_bar("Checking it") as progress:
            outcome = selection.project.check(selection.view, typed, method, given, progress)
        problem = selection.problem
        show.html(
            *cards.body(problem.masker.instance, outcome, problem.notes), cards.verdict(outcome)
        )


def _question(selection: Selection[Any]) -> tuple[str, dict[str, object]]:
    methods = [*WEIGHING, *RULING]
    method = url.choice("check.method", methods, methods[0])
    st.segmented_control(
        "The method that made it",
        methods,
        format_func=titles().__getitem__,
        required=True,
        **url.bind("check.method", method, methods[0]),
    )
    given: dict[str, object] = {}
    row, scales = (
        st.container(horizontal=True, vertical_alignment="bottom"),
        selection.problem.output.scales,
    )
    if method in WEIGHING and len(classes := _classes(selection)) > 1:
        given["target"] = url.choice("check.class", classes, classes[0])
        row.selectbox(
            "Its weights are for",
            classes,
            width=180,
            **url.bind("check.class", given["target"], classes[0]),
        )
    if method in WEIGHING and len(scales) > 1:
        given["scale"] = url.choice("check.scale", scales, scales[0])
        row.segmented_control(
            "They explain the",
            scales,
            required=True,
            **url.bind("check.scale", given["scale"], scales[0]),
        )
    if method == "lime":
        given["n_samples"] = max(10, url.whole_number("check.n_samples", 5000, 10**6))
        row.number_input(
            "Its samples",
            10,
            10**6 - 1,
            step=1000,
            width=150,
            **url.bind("check.n_samples", given["n_samples"], 5000),
        )
    return method, given


def _classes(selection: Selection[Any]) -> list[Label]:
    """The page's own class comes first. A regressor has only its one output."""
    problem = selection.problem
    others = () if problem.output.tolerance else problem.model.classes
    return list(dict.fromkeys([problem.output.target, *others]))


def _entry(typed: str, selection: Selection[Any], *, is_rule: bool) -> None:
    def uploaded() -> None:
        if file := st.session_state["check: file"]:
            try:
                url.write(check=pasted.text_of(file.name, file.getvalue()))
            except ExplainError as error:
                st.session_state["check: refused"] = error

    first = selection.problem.masker.parts[0].label
    st.text_area(
        "One part of the rule on each line" if is_rule else "A name and a weight on each line",
        placeholder=first if is_rule else f"{first}, 0.12",
        help="JSON works too.",
        max_chars=pasted.MAX_CHARACTERS,
        height=140,
        **url.bind("check", typed, ""),
    )
    st.file_uploader("Or a file", key="check: file", on_change=uploaded, max_upload_size=1)
