"""The settings of LIME that its theory depends on."""

from typing import Any, Protocol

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
