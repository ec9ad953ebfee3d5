"""The prediction beside the instance."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from explainers.figures.prediction import likeliest, prediction
from explainers.models.predictions import Predictions
from pages.widgets import show
from pages.widgets.selection import Selection


def show_prediction(
    selection: Selection[Any],
    now: Predictions,
    before: Predictions | None,
    listed: Sequence[int] = (),
) -> None:
    """`listed` are classes whose outputs are shown as well."""
    problem = selection.problem
    classes = problem.model.classes
    with st.container(key="prediction", gap="xsmall"):
        st.html(prediction(classes, problem.output.index, now, before))
        if listed:
            show.html(likeliest(classes, listed, now))
        if selection.truth and before is None and selection.model.dataset.classes:
            is_wrong = (
                selection.model.accuracy and selection.truth != classes[problem.output.predicted]
            )
            show.remark(
                f"Labelled “{selection.truth}”" + (": the model is wrong" if is_wrong else "")
            )
        for note in problem.notes:
            show.remark(note)
