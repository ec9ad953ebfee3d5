"""Compare: every method on one prediction, each beside its theory."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from explainers.core.capabilities import Capability
from explainers.figures.describe.strip import strip
from pages.widgets import (
    card,
    check,
    image,
    knock_out,
    row,
    rules_over_data,
    selection,
    show,
    url,
    work,
)
from pages.widgets.scores import downloads, model_comparison, trust

url.enter("compare")
show.styles("scores")
chosen = selection.choose(is_compare=True)
problem = chosen.problem
instance_panels: dict[str, Callable[[Any], None]] = {
    "text": knock_out.text_and_prediction,
    "table": row.row_and_prediction,
    "image": image.image_and_prediction,
}
instance_panels[problem.masker.kind](chosen)
row.row_with_text(chosen)

applying, forecast = chosen.project.methods(chosen.view), st.empty()
methods = [applying[name] for name in chosen.view.methods]
frames: dict[str, card.CardLayout] = {}
for some in card.in_rows(methods):
    with st.grid(len(some), min_column_width=330):
        frames |= {method.name: card.frame(method, chosen) for method in some}
outcomes = card.fill_all(frames, chosen, forecast)

with st.container(key="under-the-cards"):
    if problem.supports(Capability.ROWS):
        rules_over_data.rules_over_data(chosen, outcomes)
    if problem.masker.segments:
        image.rule_checks(chosen, outcomes["maire"])
    check.check_an_explanation(chosen)
    with st.card(
        "Side by side", caption="Each method answers its own question about the same parts."
    ):
        show.html(strip(problem.masker.positional.parts, outcomes))
    if any(outcome.explanation for outcome in outcomes.values()):
        with show.or_why_not():
            scores, scoring = trust.scores(chosen)
            second = model_comparison.second_model(chosen, scores.top)
            downloads.downloads(chosen, scores, scoring, second)
if problem.masker.kind == "text":
    work.warm_up()
