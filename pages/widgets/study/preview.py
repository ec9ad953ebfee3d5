"""The Preview tab, which includes unsaved changes."""

import streamlit as st

from explainers.figures import markup
from explainers.study import page
from explainers.study.drafts import Draft
from explainers.study.plans import arm_names
from pages.widgets import show
from pages.widgets.study import saving


def preview(draft: Draft) -> None:
    if not (design := saving.checked(draft)):
        return
    study = draft.study.edited(design)
    if not saving.offer_build(draft, study):
        return
    screens, arms = study.screens(), arm_names(design)
    left, right = st.columns([3, 7])
    with left:
        if draft.edits:
            show.notice("This preview includes your unsaved changes.")
        arm = arms.index(st.selectbox("Arm", arms))
        is_phone = st.toggle("Phone width")
        show.html(*map(markup.small, screens.stimuli.notes))
    with right.container(horizontal_alignment="center"):
        html = page.preview(screens, arm)
        st.iframe(html, width=390 if is_phone else "stretch", height=720, alt="The study")
