"""The scores under the cards of the Compare page, with the controls that Benchmark shares."""

import time
from typing import Any

import streamlit as st

from explainers.api.scoring import Scores, ScoreSettings
from explainers.core.settings import describe
from explainers.figures.describe.scores import Agreements, faithfulness, measured
from explainers.figures.describe.scores import agreement as agreement_figure
from explainers.figures.measures import AGREEMENTS, MEASURES
from explainers.figures.scores import tables
from explainers.figures.scores.charts import curves_chart
from pages.widgets import show, url, work
from pages.widgets.selection import Selection

# The server and the browser get this long to show the cards, before scoring competes with them.
_PAINT_SECONDS = 0.25
# A new visitor's browser is still fetching the cards' scripts, and Plotly's would hold it up.
_FIRST_PAINT_SECONDS = 0.8
_MOST_RUNS = 10
_CURVES = {
    "deletion": "The sooner it falls, the better. After a rule's parts, the order is random.",
    "insertion": "The sooner it rises, the better. After a rule's parts, the order is random.",
}


def scores(selection: Selection[Any]) -> tuple[Scores, ScoreSettings]:
    card = st.card("Which explanation should I trust?", key="trust")
    with card.header_extras.popover("Settings", key="settings:scores"), st.container(width=300):
        chosen = controls("seeds", selection.project.usual_runs(selection.view))
    with card:
        found = _measure(selection, chosen)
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
            agreement(found.agreement, found.unit, found.top, found.runs)
    return found, chosen


def _measure(selection: Selection[Any], chosen: ScoreSettings) -> Scores:
    pause = _PAINT_SECONDS if st.session_state.get("has seen scores") else _FIRST_PAINT_SECONDS
    with work.progress_bar("Testing each explanation") as bar:

        def progress(done: float) -> None:
            nonlocal pause
            time.sleep(pause)
            pause = 0
            # Streamlit ends an outdated run when it uses the session, so new cards need not wait.
            st.session_state["has seen scores"] = True
            bar(done)

        return selection.project.scores(selection.view, chosen, progress)


def controls(runs_name: str, usual_runs: int) -> ScoreSettings:
    """`runs_name` is the URL's name for the number of other seeds, whose default varies."""
    values = {}
    for name, setting in describe(ScoreSettings).items():
        assert setting.bounds
        key, usual, most = name, 0, int(setting.bounds[1])
        if name == "runs":
            key, usual, most = runs_name, usual_runs, _MOST_RUNS
        values[name] = url.whole_number(key, usual, most + 1)
        st.select_slider(
            setting.label,
            sorted({*setting.options, values[name]}),
            format_func=str if name == "runs" else _or_automatic,
            help=setting.help,
            **url.bind(key, values[name], usual),
        )
    return ScoreSettings(**values)


@st.fragment
def agreement(table: Agreements, unit: str, top: int | None, runs: int) -> None:
    measure = url.choice("agreement", list(AGREEMENTS), "feature")
    st.pills(
        "Measure of agreement",
        list(AGREEMENTS),
        format_func=lambda name: AGREEMENTS[name].title,
        required=True,
        label_visibility="collapsed",
        size="small",
        **url.bind("agreement", measure, "feature"),
    )
    show.html(agreement_figure(table, measure, unit, top, runs))


def _or_automatic(value: int) -> str:
    return str(value or "automatic")
