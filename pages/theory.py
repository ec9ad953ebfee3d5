"""Theory: what each method should do on this text and model, against what it does."""

import streamlit as st

from explainers.figures.markup import marked_text
from explainers.methods import METHODS
from pages.widgets import settings, show, source, url
from pages.widgets.theory import anchors, fred, lime

PANELS = {"lime": lime.panel, "anchors": anchors.panel, "fred": fred.panel}

url.enter("theory")
show.styles()
chosen = source.choose()
subject = chosen.case.subject
with st.container(border=True, gap="xsmall"):
    show.html(marked_text(subject.text.string, (), {}))
    show.remark(f"Explaining the class “{subject.target}”.")

name = url.choice("method", list(PANELS), "lime")
row = st.container(horizontal=True, vertical_alignment="center")
row.segmented_control(
    "Method",
    list(PANELS),
    format_func=lambda option: METHODS[option].title,
    required=True,
    size="large",
    label_visibility="collapsed",
    **url.bind("method", name, "lime"),
)
given = settings.popover(METHODS[name], subject, row)
row.caption(settings.summary(METHODS[name], given))
PANELS[name](chosen, given)
