"""The instance, large and clickable, beside the prediction that follows it."""

import streamlit as st

from explainers.api.text_case import TextCase
from explainers.core.paths import asset
from pages.widgets import instances, url
from pages.widgets.prediction import show_prediction
from pages.widgets.source import Source

_KEY = "words"


@st.fragment
def instance_and_prediction(source: Source[TextCase]) -> None:
    subject = source.case.subject
    text = subject.text
    written = set((url.read("out") or "").split("."))
    out = [position for position in range(len(text.tokens)) if str(position) in written]
    left, right = st.container(border=True).columns([3, 1], gap="large")

    pairs = zip(text.tokens, text.gaps[1:], strict=True)
    pieces = [text.gaps[0], *(piece for pair in pairs for piece in pair)]
    with left:
        words = st.components.v2.component(
            "sidelight_words",
            html='<div class="words" dir="auto"></div>',
            css=asset("words.css"),
            js=asset("words.js"),
        )
        words(key=_KEY, data={"pieces": pieces, "out": out}, on_out_change=_knock_out)
        row = st.container(horizontal=True, vertical_alignment="center")
    shortened = text.without(out)
    if out:
        row.button("Put them back", on_click=url.on_click(out=None), size="small")
        if row.button("Explain this shorter text", size="small"):
            url.write(show="own", text=shortened, **dict.fromkeys(instances.TIED_TO_INSTANCE))
            st.rerun()
        row.caption("The cards below still explain the whole text.")
    else:
        row.caption("Click a word to knock it out.")

    model = subject.model
    now, before = (model.predict([shortened]), subject.outputs) if out else (subject.outputs, None)
    with right:
        show_prediction(source, now, before)


def _knock_out() -> None:
    clicked = st.session_state[_KEY].get("out") or {}
    url.write(out=".".join(map(str, clicked.get("positions", []))) or None)
