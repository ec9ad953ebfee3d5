"""The Compare page's view as files, and as Python."""

import contextlib
from collections.abc import Mapping
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import streamlit as st

from explainers.api import scoring
from explainers.api.comparison import Comparison
from explainers.api.exports import Exports, about
from explainers.api.runner import Given
from explainers.api.scoring import Scores, ScoreSettings
from explainers.api.snippet import Snippet, model_in_python
from explainers.figures.static.gallery import FORMATS
from explainers.methods import methods_for
from pages.widgets import instances, show, url
from pages.widgets.scores import naming
from pages.widgets.scores.model_comparison import Second
from pages.widgets.selection import Selection

_PATIENCE = 10


def downloads(
    selection: Selection[Any],
    comparison: Comparison,
    given: Mapping[str, Given],
    scored: tuple[Scores, ScoreSettings],
    second: Second | None,
) -> None:
    code = str(_snippet(selection, comparison, given, scored[1], second))
    exports = Exports(
        comparison,
        scored[0],
        about(selection.model, selection.seed, stem=naming.is_stemmed(selection.model)),
        code,
        {"Two models": second.html} if second else {},
        {}
        if url.read("show") == "own"
        else selection.model.dataset.names_of(instances.chosen_index(selection.model.dataset)),
    )
    with st.card("Downloads", key="take-away"):
        left, right = st.columns([2, 3], gap="large")
        with left:
            row = st.container(horizontal=True)
            show.download(row, "Report", "report.html", exports.report)
            show.download(row, "JSON", "comparison.json", exports.comparison_json)
            show.download(row, "Weights, CSV", "weights.csv", exports.weights_csv)
            show.download(row, "Scores, CSV", "scores.csv", exports.scores_csv)
            show.download(row, "Scores, JSON", "scores.json", exports.scores_json)
            with row:
                _all_figures(exports, SimpleQueue())
            _one_figure(exports)
        with right.container(key="python"):
            st.code(code, wrap_lines=True, height=300 if len(code) > 900 else "content")


@st.fragment
def _all_figures(exports: Exports, shares: "SimpleQueue[float]") -> None:
    """The file is made in another thread, which reports its progress through `shares`."""

    def make() -> bytes:
        try:
            return exports.figures_zip(shares.put)
        finally:
            shares.put(1.0)

    if st.download_button(
        "All figures", make, "figures.zip", "application/zip", icon=":material/download:"
    ):
        bar = st.empty()
        with contextlib.suppress(Empty):
            while (done := shares.get(timeout=_PATIENCE)) < 1:
                bar.progress(done, "Drawing the figures", width=200)
        bar.empty()


@st.fragment
def _one_figure(exports: Exports) -> None:
    figures = exports.static_figures()
    row = st.container(horizontal=True, vertical_alignment="bottom")
    name = row.selectbox("One figure", list(figures), format_func=lambda name: figures[name].title)
    for kind in FORMATS:
        show.download(row, kind.upper(), f"{name}.{kind}", partial(figures[name].file, kind))


def _snippet(
    selection: Selection[Any],
    comparison: Comparison,
    given: Mapping[str, Given],
    chosen: ScoreSettings,
    second: Second | None,
) -> Snippet:
    problem = selection.problem
    comparing = {
        "methods": list(given) if list(given) != list(methods_for(problem.masker)) else None,
        "target": url.choice("class", selection.model.classes, "") or None,
        "seed": selection.seed or None,
        # A bandwidth may be infinite, which has no literal but is also read from text.
        "settings": {
            name: {key: "inf" if value == float("inf") else value for key, value in own.items()}
            for name, own in given.items()
            if own
        }
        or None,
        **{name: value for name, value in problem.settings.items() if name != "fields"},
    }
    measuring = {
        "size": chosen.size or None,
        "top": chosen.top or None,
        "runs": None if chosen.runs == scoring.usual_runs(problem, comparison) else chosen.runs,
    }
    model = model_in_python(selection.model, stem=naming.is_stemmed(selection.model))
    other = model_in_python(second.model, stem=naming.is_stemmed(second.model)) if second else None
    return Snippet(model, naming.instance_in_python(selection), comparing, measuring, other)
