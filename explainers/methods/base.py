"""How a method describes itself to pages and commands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from explainers.core.results import Finding, InputKind

S = TypeVar("S")


@dataclass(frozen=True)
class Method(Generic[S]):
    """A method for one kind of input. `run` takes that kind's scorer, settings and a seed.

    `formula` is LaTeX, and `summary` explains it. A slow model gets `low_budget_samples`, and
    each costs about `calls_per_sample`. A method that is `on_request` runs only if named.
    """

    name: str
    title: str
    question: str
    summary: str
    formula: str
    citation: str
    settings: type[S]
    run: Callable[[Any, S, int], Finding]
    takes: InputKind = "text"
    predicted_class_only: bool = False
    low_budget_samples: int = 0
    calls_per_sample: float = 1.0
    on_request: bool = False
