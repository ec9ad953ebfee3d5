"""A rule's blocks as HTML, for the pages."""

from explainers.core.results import Explanation
from explainers.figures import diagnostics, html
from explainers.figures.describe import rules

theory_table = diagnostics.anchor_theory


def rule_figures(found: Explanation) -> str:
    return html.render(rules.statistics(found))


def other_anchor(title: str, other: Explanation) -> str:
    return html.render(rules.summary(title, other))
