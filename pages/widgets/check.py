"""The section that checks a visitor's own explanation."""

import contextlib
from typing import Any

import streamlit as st

from explainers.api.outside import pasted
from explainers.api.outside.from_data import RULING, WEIGHING
from explainers.core.errors import ExplainError
from explainers.core.results import Label, Outcome
from explainers.figures.describe import cards
from explainers.methods import titles
from pages.widgets import show, url, work
from pages.widgets.selection import Selection

_METHODS = [*WEIGHING, *RULING]


def check_an_explanation(selection: Selection[Any]) -> None:
    typed, (method, given) = url.read("check") or "", _question(selection)
    left, right = st.columns([2, 3], gap="large")
    with left:
        _controls(selection, method, given)
        _entry(typed, selection, is_rule=method in RULING)
    with right, st.container(key="card-yours"), show.or_why_not():
        if error := st.session_state.pop("check: refused", None):
            raise error
        if not (outcome := _checked(selection)):
            show.remark("Paste weights or a rule from anywhere, to see whether they are right.")
            return
        problem = selection.problem
        body = cards.body(problem.masker.instance, outcome, problem.notes)
        show.html(cards.verdict(outcome), *body)
        if outcome.verdict and outcome.verdict.detail:
            show.remark(outcome.verdict.detail)


def outside_outcomes(selection: Selection[Any]) -> dict[str, Outcome]:
    """The visitor's explanation by its name, if there is one that can be read."""
    with contextlib.suppress(ExplainError):
        if outcome := _checked(selection):
            return {"yours": outcome}
    return {}


def _checked(selection: Selection[Any]) -> Outcome | None:
    if not (typed := url.read("check") or "").strip():
        return None
    with work.progress_bar("Checking it") as progress:
        return selection.project.check(selection.view, typed, *_question(selection), progress)


def _question(selection: Selection[Any]) -> tuple[str, dict[str, object]]:
    """The method that made the explanation, and its settings."""
    method, given = url.choice("check.method", _METHODS, _METHODS[0]), dict[str, object]()
    classes, scales = _classes(selection), selection.problem.output.scales
    if method in WEIGHING and len(classes) > 1:
        given["target"] = url.choice("check.class", classes, classes[0])
    if method in WEIGHING and len(scales) > 1:
        given["scale"] = url.choice("check.scale", scales, scales[0])
    if method == "lime":
        given["n_samples"] = max(10, url.whole_number("check.n_samples", 5000, 10**6))
    return method, given


def _controls(selection: Selection[Any], method: str, given: dict[str, object]) -> None:
    st.segmented_control(
        "The method that made it",
        _METHODS,
        format_func=titles().__getitem__,
        required=True,
        **url.bind("check.method", method, _METHODS[0]),
    )
    row = st.container(horizontal=True, vertical_alignment="bottom")
    classes, scales = _classes(selection), selection.problem.output.scales
    if "target" in given:
        row.selectbox(
            "Its weights are for",
            classes,
            width=180,
            **url.bind("check.class", given["target"], classes[0]),
        )
    if "scale" in given:
        row.segmented_control(
            "They explain the",
            scales,
            required=True,
            **url.bind("check.scale", given["scale"], scales[0]),
        )
    if "n_samples" in given:
        row.number_input(
            "Its samples",
            10,
            10**6 - 1,
            step=1000,
            width=150,
            **url.bind("check.n_samples", given["n_samples"], 5000),
        )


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
