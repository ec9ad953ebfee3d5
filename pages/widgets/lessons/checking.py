"""The exhibits on checking an explanation."""

from explainers.figures import exhibits
from explainers.figures.describe import cards
from explainers.figures.markup import div, legend
from explainers.lessons import checking
from pages.widgets import show
from pages.widgets.lessons import controls

_ENDS = (-0.6, 3.4)


def three_explanations() -> None:
    panels = (
        exhibits.panel(
            name,
            exhibits.weights(checking.claimed(name), _ENDS, has_errors=False),
        )
        for name in checking.NAMES
    )
    show.html(div("cards", *panels))


def against_exact_values() -> None:
    name = controls.choice("checked", "Check", checking.NAMES)
    outcome = checking.checked(name)
    show.html(
        exhibits.weights(checking.claimed(name), _ENDS, limit=outcome.reference),
        legend("refused", "◆ the exact value"),
        cards.verdict(outcome),
    )
