"""Compare: every method on one prediction, each beside its theory."""

import streamlit as st

from explainers.figures.strip import strip
from explainers.methods import METHODS
from pages.widgets import card, knock_out, show, source, url, work

url.enter("compare")
show.styles()
chosen = source.choose()
knock_out.instance_and_prediction(chosen)

with st.grid(3, min_column_width=330):
    frames = [card.frame(method, chosen) for method in METHODS.values()]
outcomes = {frame.method.name: card.fill(frame, chosen) for frame in frames}

with st.card("Side by side", caption="Each method answers its own question about the same words."):
    show.html(strip(chosen.case.subject.text.positions, outcomes))
work.warm_up()
