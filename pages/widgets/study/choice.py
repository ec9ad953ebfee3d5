"""Choosing a study, or starting one."""

import contextlib
import re
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.core.writing import naming_write_errors
from explainers.study import listing
from explainers.study.drafts import Draft
from explainers.study.errors import InvalidDesign
from explainers.study.study import Study
from pages.widgets import show, url
from pages.widgets.study import sources

_EXAMPLES = {
    "keywords": ("Keywords", "Can people tell the model’s class from an explanation alone?"),
    "forward-simulation": (
        "Forward simulation",
        "Do explanations teach people to predict the model on new cases?",
    ),
    "assisted-decision": (
        "Assisted decision",
        "Do explanations help people follow good advice and reject bad advice?",
    ),
    "preference": ("Preference", "Which of two explanations do people like better?"),
    "forms": (
        "Forms of explanation",
        "An assisted decision: do bars, a saliency map, a rule or a counterfactual help most?",
    ),
}


def choose(row: DeltaGenerator) -> Path:
    """The selected study's file. If there are no studies, show only the form for a new one."""
    paths = listing.known()
    if not paths:
        caption = "Design it here, send a link to a class or to Prolific, and read the results."
        with (
            st.container(horizontal_alignment="center"),
            st.card("Run a study with people", caption=caption, width=620),
        ):
            _start()
        st.stop()
    names = {path: _name(path, paths) for path in paths}
    # The default is the study that was saved last, which another tab may change at any time.
    wanted = url.read("study") or st.session_state.get("study") or names[paths[0]]
    path = next((each for each in paths if wanted in (names[each], str(each))), None)
    row.selectbox(
        "Study",
        sorted(names.values()),
        None,
        width=380,
        **url.bind("study", path and names[path], None),
    )
    with row.popover("New study", icon=":material/add:"), st.container(width=460):
        _start()
    if not path:
        show.notice(f"There is no study “{wanted}” here, or there are several. Choose one.")
        st.stop()
    st.session_state["study"] = str(path)
    url.imply(study=names[path])
    return path


def _name(path: Path, paths: list[Path]) -> str:
    return path.stem if [each.stem for each in paths].count(path.stem) == 1 else str(path.resolve())


def open_study(path: Path) -> None:
    url.write(study=_name(path, listing.known()))
    st.rerun()


def _start() -> None:
    with st.form("new study", border=False, clear_on_submit=True):
        example = st.radio(
            "Example",
            list(_EXAMPLES),
            format_func=lambda name: _EXAMPLES[name][0],
            captions=[question for _, question in _EXAMPLES.values()],
        )
        name = st.text_input("Name", placeholder="Defaults to the example’s name", max_chars=60)
        upload = sources.upload_name()
        uses_upload = upload and st.checkbox(
            f"Use {show.plain(upload)} and its model from Your data", True
        )
        if st.form_submit_button("Start from the example", type="primary"):
            with show.or_why_not():
                stem = re.sub(r"\W+", "-", name.removesuffix(".toml")).strip("-") or example
                with naming_write_errors(listing.folder()):
                    listing.folder().mkdir(parents=True, exist_ok=True)
                draft = Draft(Study.create(listing.folder() / f"{stem}.toml", example))
                # An earlier study of this name may have left edits behind.
                draft.discard()
                if uses_upload:
                    sources.use_upload(draft)
                    with contextlib.suppress(InvalidDesign):
                        draft.study.save(draft.design())
                        draft.discard()
                open_study(draft.study.path)
