"""Choosing a study, or starting one."""

import re
from pathlib import Path

import streamlit as st

from explainers.study import listing
from explainers.study.design import Protocol
from explainers.study.errors import StudyError
from explainers.study.study import Study
from pages.widgets import show, url

PROTOCOLS: dict[Protocol, tuple[str, str]] = {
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
}


def choose() -> Path:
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
    stems = [path.stem for path in paths]
    named = {path.stem if stems.count(path.stem) == 1 else str(path): path for path in paths}
    name = url.choice("study", list(named), next(iter(named)))
    row = st.container(horizontal=True, vertical_alignment="bottom")
    row.selectbox("Study", sorted(named), width=380, **url.bind("study", name, ""))
    with row.popover("New study", icon=":material/add:"), st.container(width=460):
        _start()
    return named[name]


def _start() -> None:
    with st.form("new study", border=False, clear_on_submit=True):
        protocol = st.radio(
            "Protocol",
            list(PROTOCOLS),
            format_func=lambda name: PROTOCOLS[name][0],
            captions=[question for _, question in PROTOCOLS.values()],
        )
        name = st.text_input("Name", placeholder="Defaults to the protocol’s name", max_chars=60)
        if st.form_submit_button("Start from the example", type="primary"):
            with show.or_why_not():
                stem = re.sub(r"\W+", "-", name.removesuffix(".toml")).strip("-") or protocol
                try:
                    listing.folder().mkdir(parents=True, exist_ok=True)
                except OSError as error:
                    raise StudyError(
                        f"Cannot make {listing.folder()}: {error.strerror}."
                    ) from error
                path = Study.create(listing.folder() / f"{stem}.toml", protocol).path.resolve()
                is_unique = [each.stem for each in listing.known()].count(stem) == 1
                url.write(study=stem if is_unique else path)
                st.rerun()
