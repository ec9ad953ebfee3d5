"""The settings of LIME that its theory depends on."""

from typing import Any, Protocol

from explainers.core.errors import NoTheory
from explainers.theory.base import Request


class Settings(Protocol):
    n_samples: int
    scale: str
    bandwidth: float
    ridge: float
    selection: str
    estimator: str


def is_finite(request: Request[Any], settings: Settings) -> bool:
    """Whether the mean at a given sample size is wanted, and not the limit.

    Only the published estimator is biased at a finite size. Ours aims at the limit.
    """
    return "n_samples" in request.given and settings.estimator == "published"


def check_selection(settings: Settings, unit: str) -> None:
    if settings.selection != "none":
        raise NoTheory(
            f"No theory covers LIME with feature selection, because refitting on fewer {unit}s "
            "shifts their weights. Turn selection off to compare."
        )
