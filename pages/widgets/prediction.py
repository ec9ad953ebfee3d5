"""The prediction beside the instance."""

from typing import Any

import streamlit as st

from explainers.figures.prediction import prediction
from explainers.models.outputs import Outputs
from pages.widgets import show
from pages.widgets.source import Source


def show_prediction(source: Source[Any], now: Outputs, before: Outputs | None) -> None:
    subject = source.case.subject
    classes = subject.model.classes
    with st.container(key="prediction", gap="xsmall"):
        st.html(prediction(classes, subject.target_index, now, before))
        if source.truth and before is None:
            is_wrong = source.model.accuracy and source.truth != classes[subject.predicted]
            show.remark(f"Labelled “{source.truth}”" + (": the model is wrong" if is_wrong else ""))
