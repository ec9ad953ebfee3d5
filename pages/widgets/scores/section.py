"""All that follows the cards on the Compare page. None of it starts before they are drawn."""

from collections.abc import Mapping
from typing import Any

from explainers.api import runner
from explainers.api.comparison import comparison_of
from explainers.core.results import Outcome
from pages.widgets import settings, show
from pages.widgets.card import CardLayout
from pages.widgets.scores import downloads, model_comparison, trust
from pages.widgets.selection import Selection


def under_the_cards(
    selection: Selection[Any], cards: Mapping[str, CardLayout], outcomes: Mapping[str, Outcome]
) -> None:
    problem = selection.problem
    comparison = comparison_of(problem, outcomes)
    given = {
        name: runner.with_table_scale(problem, name, card.changed, settings.TABLE_SCALE)
        for name, card in cards.items()
    }
    with show.or_why_not():
        scores, chosen = trust.scores(selection, comparison)
        second = model_comparison.second_model(selection, outcomes, given, scores.top)
        downloads.downloads(selection, comparison, given, (scores, chosen), second)
