"""How a method describes itself to pages and commands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from explainers.core.results import Finding, InputKind

S = TypeVar("S")


@dataclass(frozen=True)
class Method(Generic[S]):
    """A method for one kind of input. `run` takes that kind's scorer, settings and a seed.

    `formula` is LaTeX, and `summary` explains it.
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
