"""Whole model: what matters across many predictions, and a few rules that stand in for it."""

import streamlit as st

from explainers.experiments.whole_model import Survey
from pages.widgets import rule_sets, selection, show, url, whole_model

url.enter("global rules")
show.styles()
dataset_column, model_column, *places = st.columns(
    [2.4, 2.4, 1.7, 1.9, 1.7], gap="medium", vertical_alignment="bottom"
)
name, entry = selection.choose_dataset(dataset_column, ["table", "text"], default_kind="table")
model = selection.choose_model(model_column, name)

if entry.kind == "text":
    survey = Survey(model, url.slider(places[0], "texts", "Texts explained", [50, 200, 1000], 200))
    if whole_model.may_start(survey):
        whole_model.words_overall(survey)
    st.stop()

n_rows = url.slider(places[0], "rows", "Rows explained", [20, 40, 100, 200], 40)
target = url.choice("class", model.classes, model.classes[-1]) if model.classes else None
survey = Survey(model, n_rows, target)
columns = ["", *(column.name for column in survey.table.columns)]
group_by = url.choice("by", columns, "")
places[1].selectbox(
    "Groups", columns, format_func=lambda name: name or "none", **url.bind("by", group_by, "")
)
if model.classes:
    places[2].selectbox("Class", model.classes, **url.bind("class", target, model.classes[-1]))
if whole_model.may_start(survey):
    with show.or_why_not():
        whole_model.columns_overall(survey, group_by)
    rule_sets.section(model, n_rows)
