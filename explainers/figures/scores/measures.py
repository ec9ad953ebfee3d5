"""What each measure is called and what it means, and how each method is drawn."""

from collections.abc import Callable
from typing import NamedTuple

from explainers.core.prose import percent
from explainers.evaluation.scores import RANDOM
from explainers.figures.chart import NEUTRAL
from explainers.methods import titles


class Measure(NamedTuple):
    """`better` is an arrow. `meaning` may speak of a {unit}."""

    title: str
    better: str
    meaning: str
    written: Callable[[float], str]

    @property
    def heading(self) -> str:
        return f"{self.title} {self.better}".strip()


def decimals(value: float, digits: int = 3) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def share(value: float) -> str:
    return decimals(value, 2)


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


MEASURES = {
    "comprehensiveness": Measure(
        "Comprehensiveness", "↑", "How far the output falls without these {unit}s.", decimals
    ),
    "sufficiency": Measure(
        "Sufficiency", "↓", "How far the output falls with only these {unit}s.", decimals
    ),
    "auc_morf": Measure(
        "AUC-MoRF",
        "↓",
        "The mean share of the output that is left as up to 20 {unit}s go, best first. A rule "
        "stops at its last, so a short one scores worse.",
        decimals,
    ),
    "proportion": Measure("Proportion", "↓", "The share of the instance that they are.", percent),
    "stability": Measure(
        "Stability", "↑", "The Jaccard similarity of the cited {unit}s across seeds.", share
    ),
    "theory_distance": Measure(
        "From theory",
        "↓",
        "The relative error of the weights, or a rule's Jaccard distance from theory's.",
        decimals,
    ),
}
COSTS = {
    "seconds": Measure("Time", "", "For one explanation, without theory.", _duration),
    "model_calls": Measure("Model calls", "", "Distinct inputs scored.", "{:,.0f}".format),
}
AGREEMENTS = {
    "feature": Measure("Feature", "", "The share of the top k {unit}s that is in both.", share),
    "rank": Measure("Rank", "", "The share of the top k with the same rank in both.", share),
    "sign": Measure("Sign", "", "The share of the top k in both, with the same sign.", share),
    "signed_rank": Measure(
        "Signed rank", "", "The share of the top k with the same rank and sign.", share
    ),
    "spearman": Measure("Spearman", "", "The correlation of all {unit}s' ranks.", share),
    "pairwise": Measure("Pairwise", "", "The share of all pairs that is ordered alike.", share),
}


class Look(NamedTuple):
    """A colour, and the same mark as Plotly and as Matplotlib name it."""

    colour: str
    symbol: str
    marker: str


# Blue, orange and violet mean for, against and theory, so no method gets them.
_LOOKS = (
    Look("#1a9e77", "circle", "o"),
    Look("#c9457f", "square", "s"),
    Look("#b08d12", "triangle-up", "^"),
    Look("#22a7c4", "x", "X"),
    Look("#a8664a", "star", "*"),
    Look("#7a9a2e", "cross", "P"),
)


def look_of(method: str) -> Look:
    if method not in titles():
        return Look(NEUTRAL, "circle-open", "")
    return _LOOKS[list(titles()).index(method) % len(_LOOKS)]


def title_of(method: str) -> str:
    return "Random" if method == RANDOM else titles().get(method, method)
