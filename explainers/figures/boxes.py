"""A rule on a table as HTML, for the pages."""

from explainers.core.results import Explanation
from explainers.figures import diagnostics, html
from explainers.figures.describe import rules

both_laws = diagnostics.both_precisions


def sentence(found: Explanation) -> str:
    return html.render(rules.sentence(found))
