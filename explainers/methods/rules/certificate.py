"""Measuring an anchor's precision on samples that no search has seen."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Masks
from explainers.core.bounds import clopper_pearson
from explainers.core.prose import at_least, count, percent
from explainers.methods.rules.precision import Anchor, PrecisionEstimator

# The chance, over a whole search, of certifying an anchor that is under its threshold.
ERROR = 0.05

_FIRST_CHECK = 150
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

    @staticmethod
    def of(same_class: Masks) -> "Certificate":
        """From one look at samples. With none, nothing is known."""
        n, successes = len(same_class), int(same_class.sum())
        return Certificate(successes / max(n, 1), clopper_pearson(successes, n, ERROR), n)

    def proves(self, threshold: float) -> bool:
        return self.interval[0] >= threshold

    def settles(self, threshold: float, attempt: int, n: int) -> bool:
        """Whether a search may stop: this proves the threshold, or meets one that nothing could."""
        is_provable = threshold**n <= _error(attempt, n)
        return self.proves(threshold) or (self.precision >= threshold and not is_provable)

    def notes(self, threshold: float, n_conditions: int, unit: str, noun: str) -> list[str]:
        """`unit` is what a condition is called, and `noun` what the whole rule is."""
        if self.precision < threshold:
            return [
                f"The threshold was missed: precision is {percent(self.precision)} with "
                f"{count(n_conditions, unit)}, and {percent(threshold)} was asked for."
            ]
        notes = []
        if not self.proves(threshold):
            notes.append(
                f"Unseen samples ({self.samples:,}) reach the threshold but do not prove "
                f"it: the precision may be as low as {at_least(self.interval[0])}."
            )
        if not n_conditions:
            notes.append(
                f"The empty {noun} is enough: the model gives this class {percent(self.precision)} "
                f"of the time with no {unit} held fixed."
            )
        return notes


def measure(estimator: PrecisionEstimator, anchor: Anchor, n: int) -> Certificate:
    """One look, at an anchor that is already chosen."""
    if (exact := estimator.exact_precision(anchor, n)) is not None:
        return Certificate.exact(exact)
    # If Anchors certified the same set, its samples are scored already.
    purpose = "certificate 1" if estimator.is_low_budget else "measurement"
    return Certificate.of(estimator.sample(anchor, purpose, n).same_class)


def is_hopeless(
    estimator: PrecisionEstimator, anchor: Anchor, threshold: float, attempt: int, n: int
) -> bool:
    """Whether the first samples of a certificate already rule it out, which spares the rest."""
    if len(_interim_checks(n)) > 1 or estimator.exact_precision(anchor, n) is not None:
        return False
    error = _error(attempt, n)
    too_many = bisect_left(
        range(n), True, key=lambda misses: clopper_pearson(n - misses, n, error)[0] < threshold
    )
    most_misses = too_many - 1 if too_many else (1 - threshold) * n
    same_class = estimator.hits_until(anchor, f"certificate {attempt}", n, most_misses)
    return bool(np.count_nonzero(~same_class) > most_misses)


def certify(
    estimator: PrecisionEstimator, anchor: Anchor, threshold: float, attempt: int, n: int
) -> Certificate:
    """Sample until the threshold is proved, or looks out of reach within `n` samples.

    Attempt k (from 1) may err with chance ERROR / (k (k + 1)), which sums to ERROR however many
    attempts a search makes. It divides that evenly among its looks.
    """
    error = _error(attempt, n)
    same_class = seen = 0
    for check in [
        check for check in _interim_checks(n) if check >= min(estimator.fewest_samples, n)
    ]:
        if (exact := estimator.exact_precision(anchor, check)) is not None:
            return Certificate.exact(exact)
        same_class += int(
            estimator.sample(anchor, f"certificate {attempt}", check, seen).same_class.sum()
        )
        seen, rate = check, same_class / check
        certificate = Certificate(rate, clopper_pearson(same_class, seen, error), seen)
        hopeless = rate + math.sqrt(threshold * (1 - threshold) / seen) < threshold
        if certificate.proves(threshold) or hopeless:
            break
    return certificate


def _error(attempt: int, n: int) -> float:
    return ERROR / (attempt * (attempt + 1) * len(_interim_checks(n)))


def _interim_checks(n: int) -> list[int]:
    checks = [n]
    while checks[0] // _GROWTH >= _FIRST_CHECK:
        checks.insert(0, checks[0] // _GROWTH)
    return checks
