"""The Studies page: design a study, preview it, plan its size, run it and read its results."""

import contextlib

import streamlit as st

from explainers.study.advice import advice_on
from explainers.study.drafts import Draft
from explainers.study.errors import InvalidDesign
from explainers.study.study import Study
from pages.widgets import show, url
from pages.widgets.study import access, choice, form, live, planner, preview, results, saving
from pages.widgets.study.fields import Fields

url.enter("studies")
access.admit()
show.styles("study")
header = st.container(horizontal=True, vertical_alignment="bottom")
path = choice.choose(header)
with show.or_why_not(stop=True):
    study = Study.open(path)
with header.container(key="study-status", width="content"):
    live.status_badge(study)

draft, n_enrolled, advice = Draft(study), 0, advice_on(study.design)
with contextlib.suppress(InvalidDesign):
    advice = advice_on(draft.design())
with st.container(), show.or_why_not():
    n_enrolled = study.n_enrolled()
    saving.file_changes(study, n_enrolled)

tabs = ["Design", "Preview", "Power", "Go live", "Results"]
design_tab, preview_tab, power_tab, live_tab, results_tab = st.tabs(
    tabs, **url.bind("tab", url.choice("tab", tabs, tabs[0]), tabs[0])
)
# The bar comes first, so that a click on Save is handled before a later event can interrupt it.
if design_tab.open or draft.edits:
    saving.bar(draft, n_enrolled)
if design_tab.open:
    with design_tab:
        form.show_form(Fields(draft, is_locked=n_enrolled > 0), advice)
if preview_tab.open:
    with preview_tab:
        preview.preview(draft)
# Always drawn, so that its controls keep their values while another tab is open.
with power_tab:
    planner.plan(study)
if live_tab.open:
    with live_tab:
        live.live(draft, advice)
if results_tab.open:
    with results_tab:
        results.results(draft)
