"""The scores under the cards of the Compare page, with the controls that Benchmark shares."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from explainers.api.scoring import Scores, ScoreSettings
from explainers.core.results import Outcome
from explainers.core.settings import describe
from explainers.figures.describe.scores import Agreements, faithfulness, measured
from explainers.figures.describe.scores import agreement as agreement_figure
from explainers.figures.describe.strip import strip
from explainers.figures.measures import AGREEMENTS, MEASURES
from explainers.figures.scores import tables
from explainers.figures.scores.charts import curves_chart
from pages.widgets import show, url, work
from pages.widgets.selection import Selection

_MOST_RUNS = 10
_CURVES = {
    "deletion": "The sooner it falls, the better. After a rule's parts, the order is random.",
    "insertion": "The sooner it rises, the better. After a rule's parts, the order is random.",
}


def scores(selection: Selection[Any], outcomes: Mapping[str, Outcome]) -> None:
    card = st.card("Which explanation should I trust?", key="trust")
    with card.header_extras.popover("Settings", key="settings:scores"), st.container(width=300):
        chosen = controls("seeds", selection.project.usual_runs(selection.view))
    with card:
        found = measure(selection, chosen)
        show.html(
            tables.summary(found),
            faithfulness(found),
            tables.glossary((MEASURES[name] for name in measured(found)), found.unit),
        )
        if not chosen.runs:
            st.button("Measure stability under another seed", on_click=url.on_click(seeds=1))
    caption = "Each method answers its own question about the same parts."
    with st.card("Side by side", caption=caption):
        show.html(strip(selection.problem.masker.positional.parts, outcomes))
    with st.grid(3, min_column_width=360):
        for which, caption in _CURVES.items():
            with st.card(which.capitalize(), caption=caption, key=which):
                show.chart(curves_chart(found, which), f"Each method's {which} curve")
        with st.card("Agreement", caption="Ranked by absolute weight.", key="agreement"):
            agreement(found.agreement, found.unit, found.top, found.runs)


def measure(selection: Selection[Any], chosen: ScoreSettings) -> Scores:
    with work.progress_bar("Testing each explanation") as progress:
        return selection.project.scores(selection.view, chosen, progress)


def chosen_on_compare(selection: Selection[Any]) -> ScoreSettings:
    """The URL's settings, whether or not their controls are drawn."""
    return _chosen(_parameters("seeds", selection.project.usual_runs(selection.view)))


def controls(runs_name: str, usual_runs: int) -> ScoreSettings:
    """`runs_name` is the URL's name for the number of other seeds, whose default varies."""
    parameters = _parameters(runs_name, usual_runs)
    chosen = _chosen(parameters)
    for name, setting in describe(ScoreSettings).items():
        (key, usual, _), value = parameters[name], getattr(chosen, name)
        st.select_slider(
            setting.label,
            sorted({*setting.options, value}),
            format_func=str if name == "runs" else _or_automatic,
            help=setting.help,
            **url.bind(key, value, usual),
        )
    return chosen


def _parameters(runs_name: str, usual_runs: int) -> dict[str, tuple[str, int, int]]:
    """For each setting: its name in the URL, its default, and the least value that is too large."""
    described = describe(ScoreSettings).items()
    found = {name: (name, 0, int(each.bounds[1]) + 1) for name, each in described if each.bounds}
    return found | {"runs": (runs_name, usual_runs, _MOST_RUNS + 1)}


def _chosen(parameters: Mapping[str, tuple[str, int, int]]) -> ScoreSettings:
    return ScoreSettings(**{name: url.whole_number(*each) for name, each in parameters.items()})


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
