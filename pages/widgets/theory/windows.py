"""Why the methods differ: one curve, which each reads through a window of its own."""

from dataclasses import replace
from typing import Any

import numpy as np
import streamlit as st

from explainers.answers import curves
from explainers.core.prose import abridged, amount
from explainers.core.reasons import Curve
from explainers.figures import markup
from explainers.figures.why import curve_heading, curve_html
from explainers.methods import titles
from explainers.project import View
from pages.widgets import settings, show, url, work
from pages.widgets.selection import Selection
from pages.widgets.theory.common import plot

_MOST_PARTS = 50
_CALLS_OF_A_SLOW_MODEL = 1200
# The setting that moves each window, and its label here. SHAP's window is fixed.
_MOVED_BY = {
    "lime": ("bandwidth", "LIME's bandwidth"),
    "fred": ("perturb_probability", "FRED's masking probability"),
}


def panel(selection: Selection[Any]) -> None:
    project, scale = selection.project, selection.problem.output.scales[0]
    names = [name for name in project.methods(selection.view) if name in (*_MOVED_BY, "shap")]
    # The curve owes nothing to the sliders, so it is measured once, under a view without them.
    fixed = replace(selection.view, methods=("shap",), settings={"shap": {"scale": scale}})
    calls = _CALLS_OF_A_SLOW_MODEL if project.is_slow else None
    with show.or_why_not(stop=True), work.progress_bar("Measuring the curve") as progress:
        evidence = project.evidence(fixed, progress=progress)
    if "shap" not in evidence.weighing:
        show.notice(evidence.outcomes["shap"].failure or "SHAP gives no weights here.")
        return
    unit, parts = evidence.unit, evidence.parts.parts
    if len(parts) == 1:
        show.notice(f"With one {unit}, there are no others to keep, and so no curve.")
        return
    strongest = np.argsort(-np.abs(evidence.weighing["shap"].values), kind="stable")
    listed = strongest[:_MOST_PARTS].tolist()
    part = url.choice("why.part", listed, listed[0])
    with st.grid(3, min_column_width=220):
        st.selectbox(
            unit.capitalize(),
            listed,
            format_func=lambda at: abridged(parts[at].label),
            **url.bind("why.part", part, listed[0]),
        )
        for name in (name for name in names if name in _MOVED_BY):
            settings.control(selection, name, *_MOVED_BY[name])
    with show.or_why_not(stop=True), work.progress_bar("Measuring the curve") as progress:
        curve = project.reasoned(
            fixed, curves.curve, part, scale, max_calls=calls, progress=progress
        )
    view = _on_one_scale(selection, names, scale)
    in_force = {name: project.settings_in_force(view, name) for name in names}
    curve = replace(curve, windows=curves.windows(evidence, in_force))
    with st.grid(2, min_column_width=420):
        _curve(curve, unit)
        _readings(replace(selection, view=view), curve, part, unit)


def _on_one_scale(selection: Selection[Any], names: list[str], scale: str) -> View:
    """Only the sliders' settings are kept, so that every method speaks of the same curve."""
    chosen: dict[str, dict[str, Any]] = {}
    for name in names:
        given = selection.project.settings(selection.view, name)
        chosen[name] = {key: given[key] for key in _MOVED_BY.get(name, ())[:1] if key in given}
        if "scale" in selection.project.described_settings(selection.view, name):
            chosen[name]["scale"] = scale
    return replace(selection.view, methods=tuple(names), settings=chosen)


def _curve(curve: Curve, unit: str) -> None:
    with plot(
        "Where each method looks",
        "The grey shapes are the windows. Where the curve is flat, they all read the same.",
        r"D_j(k) = \operatorname{mean}_{|S| = k,\; j \notin S} \big[f(S \cup j) - f(S)\big]",
        r"**Derived here:** what part $j$ adds when $k$ of the $d - 1$ others are kept. SHAP "
        r"weighs every $k$ alike, FRED by a binomial distribution, and LIME by $\pi(k)\,k\,(d-k)$, "
        r"where $\pi$ is its kernel and $k$ counts the part itself.",
    ):
        show.html(markup.small(curve_heading(curve)), curve_html(curve, titles(), unit))
        show.remark(curve.sentence)
        if any(curve.errors):
            show.remark("The curve is estimated from samples, and its band is a 95% interval.")


def _readings(selection: Selection[Any], curve: Curve, part: int, unit: str) -> None:
    with plot(
        "What each window reads",
        "The curve's mean under the window, beside the method's weight.",
        r"\sum_k w_k \, D_j(k)",
        "$w$ is the window, and adds up to 1. For SHAP, this sum is the Shapley value.",
    ):
        with work.progress_bar("Running the methods") as progress:
            found = selection.project.evidence(selection.view, progress=progress).weighing
        rows = [
            (
                titles()[name],
                f"{window.centre:.0%}",
                amount(curve.read_through(window), signed=True),
                amount(found[name].at(part).value, signed=True) if name in found else "",
            )
            for name, window in curve.windows.items()
        ]
        header = "Method", "Kept on average", "Its window reads", "Its weight"
        show.html(markup.scrolling(markup.table(header, rows)))
        is_text = selection.problem.masker.kind == "text"
        proviso = (
            f", if the {unit} occurs once and masking it is like deleting it" if is_text else ""
        )
        relations = {
            "lime": f"LIME's weight is near its reading, plus a shift that all {unit}s share.",
            "fred": f"FRED's weight is its reading times the share kept{proviso}.",
            "shap": "SHAP's weight is its reading.",
        }
        show.remark(" ".join(relations[name] for name in curve.windows))
