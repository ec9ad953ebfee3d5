"""The scores under the cards of the Compare page."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from explainers.api import scoring
from explainers.api.comparison import Comparison
from explainers.api.scoring import Scores, ScoreSettings
from explainers.core.progress import Progress
from explainers.figures.describe.scores import faithfulness, measured
from explainers.figures.measures import MEASURES
from explainers.figures.scores import tables
from explainers.figures.scores.charts import curves_chart
from pages.widgets import show, url, work
from pages.widgets.scores import common
from pages.widgets.selection import Selection

# The server and the browser get this long to show the cards, before scoring competes with them.
_PAINT_SECONDS = 0.25
# A new visitor's browser is still fetching the cards' scripts, and Plotly's would hold it up.
_FIRST_PAINT_SECONDS = 0.8
_CURVES = {
    "deletion": "The sooner it falls, the better. After a rule's parts, the order is random.",
    "insertion": "The sooner it rises, the better. After a rule's parts, the order is random.",
}


def scores(selection: Selection[Any], comparison: Comparison) -> tuple[Scores, ScoreSettings]:
    card = st.card("Which explanation should I trust?", key="trust")
    with card.header_extras.popover("Settings", key="settings:scores"), st.container(width=300):
        chosen = common.controls(st, "seeds", scoring.usual_runs(selection.problem, comparison))
    with card:
        found = _measure(selection, comparison, chosen)
        show.html(
            tables.summary(found),
            faithfulness(found),
            tables.glossary((MEASURES[name] for name in measured(found)), found.unit),
        )
        if not chosen.runs:
            st.button("Measure stability under another seed", on_click=url.on_click(seeds=1))
    with st.grid(3, min_column_width=360):
        for which, caption in _CURVES.items():
            with st.card(which.capitalize(), caption=caption, key=which):
                show.chart(curves_chart(found, which), f"Each method's {which} curve")
        with st.card("Agreement", caption="Ranked by absolute weight.", key="agreement"):
            common.agreement(found.agreement, found.unit, found.top, found.runs)
    return found, chosen


def _measure(selection: Selection[Any], comparison: Comparison, chosen: ScoreSettings) -> Scores:
    def rerun(name: str, progress: Progress) -> Any:
        return scoring.reruns(
            selection.problem, comparison.explanations[name], chosen.runs, progress
        )

    origins = {name: found.provenance for name, found in comparison.explanations.items()}
    key = selection.key, "scores", origins, list(comparison.expected), chosen
    if not st.session_state.get("has seen scores"):
        time.sleep(_FIRST_PAINT_SECONDS)
        st.session_state["has seen scores"] = True
    elif not work.is_done(key):
        time.sleep(_PAINT_SECONDS)
    again = {
        name: work.result(
            (selection.key, "reruns", name, origin, chosen.runs),
            "Trying other seeds",
            _yielding(partial(rerun, name)),
        )
        for name, origin in origins.items()
    }
    found: Scores = work.result(
        key,
        "Testing each explanation",
        _yielding(partial(scoring.scores_of, selection.problem, comparison, again, chosen)),
    )
    return found


def _yielding(task: Callable[[Progress], Any]) -> Callable[[Progress], Any]:
    """Streamlit ends an outdated run when it reads the session, so new cards need not wait."""
    return lambda progress: task(lambda done: (st.session_state.get("page"), progress(done)))
