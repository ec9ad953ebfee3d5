"""What every theory is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from explainers.core import limits
from explainers.core.capabilities import Capability
from explainers.core.results import Explanation, Finding
from explainers.core.settings import setting
from explainers.game.game import Game
from explainers.game.problem import Problem
from explainers.maskers.base import Masker

M = TypeVar("M", bound=Masker, covariant=True)


@dataclass(frozen=True)
class Options:
    max_calls: int = setting(
        0,
        "Calls for the reference",
        "How many model calls may go to scoring every mask, or else to an estimate. With 0, that "
        "depends on how fast the model is.",
        (0, 2**18, 2**20, 2**22),
        (0, limits.MAX_ENUMERATION_CALLS),
    )


@dataclass(frozen=True)
class Request(Generic[M]):
    """What a reference is asked. `given` names the settings that the caller chose.

    `seed` is for an estimate's samples. `run` gives the method's own explanation, for references
    that check a rule or a selection; it is None when only theory is asked for.
    """

    problem: Problem[M]
    game: Game[M]
    method: str
    given: frozenset[str] = frozenset()
    seed: int = 0
    run: Callable[[], Explanation] | None = None

    def explanation(self) -> Explanation:
        assert self.run
        return self.run()

    def budget(self, options: Options) -> int:
        return options.max_calls or budgets(self.problem)[0]


@dataclass(frozen=True)
class Reference:
    """One way to work out what a method should return.

    `run` takes a `Request`, the method's settings and the reference's own `options`. Where its
    assumptions do not hold, it raises `NoTheory`.
    """

    method: str
    requires: Capability
    run: Callable[[Any, Any, Any], Finding]
    options: type[Options] = Options


def budgets(problem: Problem[Any]) -> tuple[int, int]:
    """How many calls enumeration may take unasked, and how many are worth offering."""
    if problem.model.slow:
        return limits.SLOW_ENUMERATION_CALLS, limits.IMAGE_ENUMERATION_CALLS
    if problem.masker.is_costly:
        return limits.IMAGE_ENUMERATION_CALLS, limits.ENUMERATION_CALLS
    return limits.ENUMERATION_CALLS, limits.MAX_ENUMERATION_CALLS


LIME_PAPER = "Mardaoui and Garreau (2021), “An Analysis of LIME for Text Data”"
ANCHORS_PAPER = "Lopardo, Precioso and Garreau (2023), “A Sea of Words”"
