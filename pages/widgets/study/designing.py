"""The Design and Preview tabs: saving, building and trying a study."""

import shlex
from functools import partial

import streamlit as st

from explainers.core.errors import ExplainError
from explainers.core.prose import count
from explainers.figures import markup
from explainers.study import design_file, page, source
from explainers.study.errors import NotBuilt
from explainers.study.plans import arm_names
from explainers.study.study import Study
from pages.widgets import show, work
from pages.widgets.study.choice import PROTOCOLS
from pages.widgets.study.fields import Draft
from pages.widgets.study.form import show_form


def design(study: Study) -> None:
    bar, n_enrolled = st.container(), 0
    with bar, show.or_why_not():
        n_enrolled = study.n_enrolled()
    draft = Draft(study, is_locked=n_enrolled > 0)
    show_form(draft)
    with bar, show.or_why_not():
        drafted = design_file.validated(draft.content, "the form")
        is_changed = drafted != study.design
        row = st.container(horizontal=True, vertical_alignment="center")
        if row.button("Save", type="primary", disabled=not is_changed):
            study.save(drafted)
            st.rerun()
        show.download(row, "Study file", study.path.name, study.text.encode)
        with row:
            if is_changed:
                show.remark("You have unsaved changes.")
            elif n_enrolled:
                show.remark(
                    f"{count(n_enrolled, 'participant')} enrolled: only Hosting can change."
                )
            else:
                protocol = PROTOCOLS[study.design.protocol][0]
                show.remark(f"{protocol} protocol. Saved as {study.path}. Next: Preview.")


def is_built(study: Study) -> bool:
    """Whether the stimuli are up to date. If not, show why and offer to build them."""
    try:
        study.frozen_stimuli()
    except ExplainError as error:
        reason = error.reason if isinstance(error, NotBuilt) else str(error)
    else:
        return True
    show.notice(f"{reason} Building computes every item’s explanations once and saves them.")
    if not source.is_in_catalogue(study.design.source):
        show.remark("This study uses your own files, so it must be built on the command line:")
        st.code(_command("build", study), language="sh", wrap_lines=True)
    elif st.button("Build the stimuli", type="primary"):
        load = partial(source.load, study.design.source, study.path.parent)
        with (
            show.or_why_not(),
            work.progress_bar("Preparing the model and the items", may_be_silent=True) as progress,
        ):
            study.build(partial(load, progress), progress)
            st.rerun()
    return False


def preview(study: Study) -> None:
    if not is_built(study):
        return
    screens, arms = study.screens(), arm_names(study.design)
    left, right = st.columns([3, 7])
    with left:
        arm = arms.index(st.selectbox("Arm", arms))
        is_phone = st.toggle("Phone width")
        show.html(*map(markup.small, screens.stimuli.notes))
        with st.card(
            "Go live", caption="This starts a separate server for participants.", height="content"
        ):
            st.code(_command("serve", study), language="sh", wrap_lines=True)
            st.caption("For a class, add `--host 0.0.0.0`. For Prolific, put it behind HTTPS.")
    with right.container(horizontal_alignment="center"):
        html = page.preview(screens, arm)
        st.iframe(html, width=390 if is_phone else "stretch", height=720, alt="The study")


def _command(verb: str, study: Study) -> str:
    return shlex.join(["sidelight", "study", verb, str(study.path)])
