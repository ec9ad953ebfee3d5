"""Measuring an anchor's precision on samples that no search has seen."""

import math
from dataclasses import dataclass

from explainers.core.bounds import clopper_pearson
from explainers.methods.anchors.trials import Anchor, Trials

# The chance, over a whole search, of certifying an anchor that is under its threshold.
ERROR = 0.05

_FIRST_LOOK = 150
_GROWTH = 4


@dataclass(frozen=True)
class Certificate:
    """`samples` is 0 when the precision is exact."""

    precision: float
    interval: tuple[float, float]
    samples: int

    @staticmethod
    def exact(precision: float) -> "Certificate":
        return Certificate(precision, (precision, precision), 0)

    def proves(self, threshold: float) -> bool:
        return self.interval[0] >= threshold


def measure(trials: Trials, anchor: Anchor, n: int) -> Certificate:
    """One look, at an anchor that is already chosen."""
    if trials.can_enumerate(anchor, n):
        return Certificate.exact(float(trials.enumerate(anchor).hits.mean()))
    hits = int(trials.sample(anchor, "measurement", n).hits.sum())
    return Certificate(hits / n, clopper_pearson(hits, n, ERROR), n)


def certify(trials: Trials, anchor: Anchor, threshold: float, attempt: int, n: int) -> Certificate:
    """Sample until the threshold is proved, or looks out of reach within `n` samples.

    Attempt k (from 1) may err with chance ERROR / (k (k + 1)), which sums to ERROR however many
    attempts a search makes. It divides that evenly among its looks.
    """
    looks = _looks(n)
    error = ERROR / (attempt * (attempt + 1) * len(looks))
    hits = seen = 0
    for look in looks:
        if trials.can_enumerate(anchor, look):
            return Certificate.exact(float(trials.enumerate(anchor).hits.mean()))
        hits += int(trials.sample(anchor, f"certificate {attempt}", look, seen).hits.sum())
        seen, rate = look, hits / look
        certificate = Certificate(rate, clopper_pearson(hits, seen, error), seen)
        hopeless = rate + math.sqrt(threshold * (1 - threshold) / seen) < threshold
        if certificate.proves(threshold) or hopeless:
            break
    return certificate


def is_provable(threshold: float, attempt: int, n: int) -> bool:
    """Whether even `n` successes in a row would prove the threshold."""
    return threshold**n <= ERROR / (attempt * (attempt + 1) * len(_looks(n)))


def _looks(n: int) -> list[int]:
    looks = [n]
    while looks[0] // _GROWTH >= _FIRST_LOOK:
        looks.insert(0, looks[0] // _GROWTH)
    return looks
