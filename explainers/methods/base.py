"""How a method describes itself to pages and commands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from explainers.core.results import Finding, InputKind

S = TypeVar("S")


@dataclass(frozen=True)
class Method(Generic[S]):
    """A method for one kind of input. `run` takes that kind's scorer, settings and a seed.

    `formula` is LaTeX, and `summary` explains it. A slow model gets `few_samples` by default, and
    each of those costs about `calls_a_sample`. A method that is `on_request` runs only if named.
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
    few_samples: int = 0
    calls_a_sample: float = 1.0
    on_request: bool = False
