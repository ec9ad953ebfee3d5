"""All that follows the cards on the Compare page. None of it starts before they are drawn."""

from collections.abc import Mapping
from typing import Any

from explainers.api.comparison import comparison_of
from explainers.core.results import Outcome
from explainers.theory.base import budgets
from pages.widgets import show, url
from pages.widgets.card import Card
from pages.widgets.scores import downloads, model_comparison, trust
from pages.widgets.source import Source


def under_the_cards(
    source: Source[Any], cards: Mapping[str, Card], outcomes: Mapping[str, Outcome]
) -> None:
    subject = source.case.subject
    comparison = comparison_of(subject, outcomes)
    given = {name: dict(card.given) for name, card in cards.items()}
    for name in given.keys() & (url.read("deep") or "").split("."):
        given[name]["max_calls"] = budgets(subject)[1]
    with show.or_why_not():
        scores, chosen = trust.scores(source, comparison)
        second = model_comparison.second_model(source, outcomes, given, scores.top)
        downloads.downloads(source, comparison, given, (scores, chosen), second)
