"""How a method describes itself to pages and commands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from explainers.core.results import Finding
from explainers.models.scorer import Scorer

S = TypeVar("S")


@dataclass(frozen=True)
class Method(Generic[S]):
    """`run` takes a scorer, settings and a seed. `formula` is LaTeX, and `summary` explains it."""

    name: str
    title: str
    question: str
    summary: str
    formula: str
    citation: str
    settings: type[S]
    run: Callable[[Scorer, S, int], Finding]
    inputs: tuple[str, ...] = ("text",)
    predicted_class_only: bool = False
