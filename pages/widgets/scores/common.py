"""The controls and figures that one instance's scores and a benchmark share."""

from typing import Any

import streamlit as st

from explainers.api.scoring import ScoreSettings
from explainers.core.settings import describe
from explainers.figures.describe import scores as figures
from explainers.figures.measures import AGREEMENTS
from pages.widgets import show, url

_MOST_RUNS = 10


def controls(place: Any, runs_name: str, usual_runs: int) -> ScoreSettings:
    """`runs_name` is the URL's name for the number of other seeds, whose default varies."""
    values = {}
    for name, setting in describe(ScoreSettings).items():
        assert setting.bounds
        key, usual, most = name, 0, int(setting.bounds[1])
        if name == "runs":
            key, usual, most = runs_name, usual_runs, _MOST_RUNS
        values[name] = url.whole_number(key, usual, most + 1)
        place.select_slider(
            setting.label,
            sorted({*setting.options, values[name]}),
            format_func=str if name == "runs" else _or_automatic,
            help=setting.help,
            **url.bind(key, values[name], usual),
        )
    return ScoreSettings(**values)


@st.fragment
def agreement(table: figures.Agreements, unit: str, top: int | None, runs: int) -> None:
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
    show.html(figures.agreement(table, measure, unit, top, runs))


def _or_automatic(value: int) -> str:
    return str(value or "automatic")
