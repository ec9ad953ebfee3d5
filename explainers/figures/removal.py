"""FRED's subset as HTML, for the pages."""

from explainers.core.results import Explanation
from explainers.figures import html
from explainers.figures.blocks import Frame
from explainers.figures.describe import removals


def subset(title: str, explanation: Explanation, frame: Frame = "") -> str:
    return html.render(removals.subset(title, explanation, frame))
