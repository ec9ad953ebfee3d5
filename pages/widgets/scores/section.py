"""All that follows the cards on the Compare page. None of it starts before they are drawn."""

from collections.abc import Mapping
from typing import Any

from explainers.api import runner
from explainers.api.comparison import comparison_of
from explainers.core.results import Outcome
from pages.widgets import settings, show
from pages.widgets.card import Card
from pages.widgets.scores import downloads, model_comparison, trust
from pages.widgets.source import Source


def under_the_cards(
    source: Source[Any], cards: Mapping[str, Card], outcomes: Mapping[str, Outcome]
) -> None:
    problem = source.problem
    comparison = comparison_of(problem, outcomes)
    given = {
        name: runner.with_table_scale(problem, name, card.given, settings.TABLE_SCALE)
        for name, card in cards.items()
    }
    with show.or_why_not():
        scores, chosen = trust.scores(source, comparison)
        second = model_comparison.second_model(source, outcomes, given, scores.top)
        downloads.downloads(source, comparison, given, (scores, chosen), second)
