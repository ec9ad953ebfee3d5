"""Two models on one instance."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from explainers.core.results import Instance, Outcome
from explainers.evaluation.model_comparison import Contrast
from explainers.figures import html
from explainers.figures.describe import cards
from explainers.figures.markup import chips, div, scrolling, small, tag, titled
from explainers.figures.measures import AGREEMENTS, NOTHING, title_of

_MEASURES = ("feature", "rank", "sign", "spearman")
_MOST_CHIPS = 8


class Side(NamedTuple):
    """One of the two models, with its prediction in words and its outcomes."""

    title: str
    prediction: str
    instance: Instance
    outcomes: Mapping[str, Outcome]


def overview(sides: Sequence[Side], contrasts: Mapping[str, Contrast], unit: str) -> str:
    predictions = (titled(side.title, div("headline", escape(side.prediction))) for side in sides)
    if not contrasts:
        return div("pair", *predictions) + small(f"The two have no {unit}s in common to compare.")
    headings = ["", *(side.title for side in sides), *(AGREEMENTS[m].title for m in _MEASURES)]
    head = tag("tr", "", *(tag("th", "", escape(name), scope="col") for name in headings))
    rows = (_row(name, contrast) for name, contrast in contrasts.items())
    table = tag("table", "contrasts", tag("thead", "", head), tag("tbody", "", *rows))
    remark = small(
        f"The {unit}s that each method cites, and its agreement with itself across the models. "
        "Signs are compared only where both explain the same class."
    )
    return div("pair", *predictions) + scrolling(table) + remark


def both_cards(sides: Sequence[Side], method: str) -> str:
    def card(side: Side) -> str:
        heading = div("label", escape(f"{title_of(method)} · {side.title}"))
        outcome = side.outcomes[method]
        content = html.render(*cards.body(side.instance, outcome), cards.verdict(outcome))
        return div("card block", heading, div("sl", content))

    return div("pair", *map(card, sides))


def _row(method: str, contrast: Contrast) -> str:
    cited = (chips(labels, "none", _MOST_CHIPS) for labels in contrast.cited)
    values = {m: getattr(contrast.agreement, m) for m in _MEASURES}
    figures = (NOTHING if v is None else AGREEMENTS[m].written(v) for m, v in values.items())
    heading = tag("th", "", escape(title_of(method)), scope="row")
    return tag("tr", "", heading, *(tag("td", "", cell) for cell in (*cited, *figures)))
