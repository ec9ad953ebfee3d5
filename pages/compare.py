"""Compare: every method on one prediction, each beside its theory."""

import streamlit as st

from explainers.figures.strip import strip
from explainers.methods import methods_for
from pages.widgets import boxes, card, knock_out, row, show, source, url, work

url.enter("compare")
show.styles()
chosen = source.choose()
subject = chosen.case.subject
is_text = subject.kind == "text"
(knock_out.instance_and_prediction if is_text else row.row_and_prediction)(chosen)

methods = list(methods_for(subject.kind).values())
first_row = -(-len(methods) // 2)
frames: dict[str, card.Card] = {}
for some in (methods[:first_row], methods[first_row:]):
    with st.grid(len(some), min_column_width=330):
        frames |= {method.name: card.frame(method, chosen) for method in some}
outcomes = {name: card.fill(frame, chosen) for name, frame in frames.items()}

if not is_text:
    boxes.rules_over_data(chosen, outcomes, frames["maire"].given)
with st.card("Side by side", caption="Each method answers its own question about the same parts."):
    show.html(strip(subject.parts, outcomes))
work.warm_up()
