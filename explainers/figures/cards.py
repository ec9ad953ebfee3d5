"""A card's blocks as HTML, for the pages."""

from collections.abc import Sequence

from explainers.core.results import Instance, Outcome
from explainers.figures import diagnostics, html
from explainers.figures.blocks import Notice
from explainers.figures.describe import cards

route = diagnostics.assumptions


def card_body(instance: Instance, outcome: Outcome, said: Sequence[str] = ()) -> str:
    return html.render(*cards.body(instance, outcome, said))


def card_verdict(outcome: Outcome) -> str:
    return html.render(cards.verdict(outcome))


def notice(status: str, sentence: str) -> str:
    return html.render(Notice(status, sentence))
