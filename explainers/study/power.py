"""How many people it takes to tell two accuracies apart."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from explainers.study.errors import StudyError


@dataclass(frozen=True)
class Question:
    """`correlation` is that between two answers of one person. `trials` are one person's in all."""

    baseline: float = 0.70
    improved: float = 0.75
    trials: int = 20
    correlation: float = 0.1
    conditions: int = 2
    is_within: bool = False
    level: float = 0.05

    def __post_init__(self) -> None:
        if self.baseline == self.improved:
            raise StudyError("The two accuracies are equal, so no study can tell them apart.")
        shares = (self.baseline, self.improved, self.level)
        if not (all(0 < share < 1 for share in shares) and 0 <= self.correlation < 1):
            raise StudyError("Accuracies, the level and the correlation lie between 0 and 1.")
        if self.trials < 1 or self.conditions < 2:
            raise StudyError("A comparison needs a trial and two conditions at least.")

    @property
    def _critical(self) -> float:
        """At Holm's first step, which is the strictest."""
        return NormalDist().inv_cdf(1 - self.level / math.comb(self.conditions, 2) / 2)

    @property
    def _signal(self) -> float:
        """The squared difference, over its variance for one independent answer a condition."""
        spread = sum(share * (1 - share) for share in (self.baseline, self.improved))
        return (self.improved - self.baseline) ** 2 / spread

    @property
    def _worth(self) -> float:
        """The independent answers that one more person adds to each condition."""
        if self.is_within:
            # A person's own skill cancels out of the difference.
            return self.trials / self.conditions / (1 - self.correlation)
        return self.trials / self.conditions / (1 + (self.trials - 1) * self.correlation)

    def independent_answers(self, power: float) -> int:
        """For each condition."""
        return math.ceil((self._critical + NormalDist().inv_cdf(power)) ** 2 / self._signal)

    def people_an_arm(self, power: float) -> int:
        """There are as many arms as conditions, between subjects or within."""
        return math.ceil(self.independent_answers(power) / self._worth / self.conditions)

    def power(self, people: float) -> float:
        """With so many people in all."""
        return NormalDist().cdf(math.sqrt(people * self._worth * self._signal) - self._critical)
