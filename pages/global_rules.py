"""Whole model: what matters across many predictions, and a few rules that stand in for it."""

import streamlit as st

from pages.widgets import choice, show, url, whole_model

url.enter("global rules")
show.styles()
dataset_column, model_column, *places, more_column = st.columns(
    [2.4, 2.4, 1.7, 1.9, 1.7, 1.1], gap="medium", vertical_alignment="bottom"
)
project = choice.project(dataset_column, model_column, more_column.popover("More", width="stretch"))
pages = {
    "text": whole_model.of_texts,
    "table": whole_model.of_table,
    "image": whole_model.of_images,
}
pages[project.dataset.kind](project, places)
