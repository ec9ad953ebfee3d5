"""The prediction beside the instance."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from explainers.figures.prediction import likeliest, predicted_number, prediction
from explainers.models.predictions import Predictions
from pages.widgets import instances, show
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
        if problem.output.tolerance:
            st.html(predicted_number(str(problem.output.target), now, before))
            if selection.truth and before is None and selection.model.dataset.quantity:
                show.remark(f"The true value is {float(selection.truth):,.10g}")
        else:
            now = now.at_threshold(problem.output.threshold)
            st.html(prediction(classes, problem.output.index, now, before))
        if listed and classes:
            show.html(likeliest(classes, listed, now))
        if selection.truth and before is None and selection.model.dataset.classes and classes:
            predicted = problem.output.label(problem.output.predicted)
            is_wrong = selection.model.accuracy and selection.truth != predicted
            show.remark(
                f"Labelled “{selection.truth}”" + (": the model is wrong" if is_wrong else "")
            )
        for note in filter(None, (instances.remark_on(selection.model), *problem.notes)):
            show.remark(note)
