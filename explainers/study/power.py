"""Power analysis: how many participants are needed to tell two accuracies apart."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from explainers.study.errors import StudyError


@dataclass(frozen=True)
class PowerAnalysis:
    """A planned comparison of two accuracies.

    `trials` is the total for one participant, and `correlation` is the correlation between two
    answers by the same participant.
    """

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
            raise StudyError(
                "The accuracies, significance level and correlation must be between 0 and 1."
            )
        if self.trials < 1 or self.conditions < 2:
            raise StudyError("A comparison needs at least one trial and two conditions.")

    @property
    def _critical(self) -> float:
        """The critical z value at the first step of Holm's correction, which is the strictest."""
        return NormalDist().inv_cdf(1 - self.level / math.comb(self.conditions, 2) / 2)

    @property
    def _squared_effect_size(self) -> float:
        """The squared difference divided by its variance, with one answer per condition."""
        spread = sum(share * (1 - share) for share in (self.baseline, self.improved))
        return (self.improved - self.baseline) ** 2 / spread

    @property
    def _effective_answers(self) -> float:
        """The effective number of independent answers per condition from one participant."""
        if self.is_within:
            # A person's own skill cancels out of the difference.
            return self.trials / self.conditions / (1 - self.correlation)
        return self.trials / self.conditions / (1 + (self.trials - 1) * self.correlation)

    def independent_answers(self, power: float) -> int:
        """The number of independent answers that each condition needs."""
        return math.ceil(
            (self._critical + NormalDist().inv_cdf(power)) ** 2 / self._squared_effect_size
        )

    def participants_per_arm(self, power: float) -> int:
        """Participants needed per arm. Both kinds of assignment have one arm per condition."""
        return math.ceil(
            self.independent_answers(power) / self._effective_answers / self.conditions
        )

    def power(self, people: float) -> float:
        """The power with this total number of participants."""
        return NormalDist().cdf(
            math.sqrt(people * self._effective_answers * self._squared_effect_size) - self._critical
        )
