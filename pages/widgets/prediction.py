"""The prediction beside the instance."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from explainers.figures.prediction import likeliest, prediction
from explainers.models.predictions import Predictions
from pages.widgets import show
from pages.widgets.source import Source


def show_prediction(
    source: Source[Any], now: Predictions, before: Predictions | None, listed: Sequence[int] = ()
) -> None:
    """`listed` are classes whose outputs are shown as well."""
    problem = source.problem
    classes = problem.model.classes
    with st.container(key="prediction", gap="xsmall"):
        st.html(prediction(classes, problem.output.index, now, before))
        if listed:
            show.html(likeliest(classes, listed, now))
        if source.truth and before is None and source.model.dataset.classes:
            is_wrong = source.model.accuracy and source.truth != classes[problem.output.predicted]
            show.remark(f"Labelled “{source.truth}”" + (": the model is wrong" if is_wrong else ""))
        for note in problem.notes:
            show.remark(note)
