"""The strip as HTML, for the pages."""

from collections.abc import Mapping, Sequence

from explainers.core.results import Outcome, Part
from explainers.figures import html
from explainers.figures.describe import strip as describe


def strip(parts: Sequence[Part], outcomes: Mapping[str, Outcome]) -> str:
    return html.render(describe.strip(parts, outcomes))
