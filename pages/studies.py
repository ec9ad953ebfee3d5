"""The Studies page: design a study, preview it, plan its size and read its results."""

import streamlit as st

from explainers.study.study import Study
from pages.widgets import show, url
from pages.widgets.study import access, choice, designing, planner, results

url.enter("studies")
access.admit()
show.styles("study")
path = choice.choose()
with show.or_why_not(stop=True):
    study = Study.open(path)

design, preview, power, outcome = st.tabs(
    ["Design", "Preview", "Power", "Results"], key="tab", on_change="rerun"
)
# These two are always drawn, so that they keep what was typed while another tab is open.
with design:
    designing.design(study)
with power:
    planner.plan(study.design)
if preview.open:
    with preview:
        designing.preview(study)
if outcome.open:
    with outcome:
        results.results(study)
