"""Means and differences, with intervals that are clustered by participant and by item.

The variance is the two-way cluster jackknife (MacKinnon, Nielsen and Webb 2024): that of leaving
out a participant, plus that of leaving out an item, less that of leaving out one of their
crossings, and never under either of the first two.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints

LEVEL = 0.95

_NO_VARIANCE = 1e-20


class Sample(NamedTuple):
    """For each observation, its value and the numbers of its participant and its item."""

    values: Floats
    participants: Ints
    items: Ints


@dataclass(frozen=True)
class Estimate:
    """There is no interval without two participants and two items, and some variation."""

    value: float
    n: int
    interval: tuple[float, float] | None = None
    p: float | None = None


def mean(sample: Sample, null: float = 0) -> Estimate:
    value = float(sample.values.mean())
    return _wald(value, len(sample.values), *variance([sample]), null)


def difference(one: Sample, other: Sample) -> Estimate:
    """The two may share participants and items."""
    value = float(one.values.mean() - other.values.mean())
    return _wald(value, len(one.values) + len(other.values), *variance([one, other]), null=0)


def share(sample: Sample) -> Estimate:
    """Wilson's interval, for as many independent answers as the clustered ones are worth."""
    found, n = mean(sample, null=0.5), len(sample.values)
    spread, freedom = variance([sample])
    if not freedom:
        return found
    p = found.value
    # Answers that are all alike say nothing of their correlation, so a cluster counts as one.
    worth = min(n, p * (1 - p) / spread) if spread > _NO_VARIANCE else freedom + 1
    k = _critical(freedom) ** 2 / worth
    centre, half = (p + k / 2) / (1 + k), math.sqrt(k * p * (1 - p) + k**2 / 4) / (1 + k)
    interval = (centre - half if p else 0.0, centre + half if p < 1 else 1.0)
    # The score test that the interval inverts, against one half.
    return Estimate(p, n, interval, _two_sided((2 * p - 1) * math.sqrt(worth), freedom))


def variance(samples: Sequence[Sample]) -> tuple[float, int]:
    """Of one mean, or of the first less the second; and the degrees of freedom, or else 0."""
    if any(len(np.unique(ids)) < 2 for sample in samples for ids in sample[1:]):
        return math.nan, 0
    values, participants, items = map(np.concatenate, zip(*samples, strict=True))
    group = np.repeat(np.arange(len(samples)), [len(sample.values) for sample in samples])
    crossings = participants * (items.max() + 1) + items
    (by_person, n_people), (by_item, n_items), (by_both, _) = (
        _jackknife(values, group, ids) for ids in (participants, items, crossings)
    )
    return max(by_person + by_item - by_both, by_person, by_item), min(n_people, n_items) - 1


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Adjusted p-values. A test that could not be made still counts towards the family."""
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, at) in enumerate(sorted((p, at) for at, p in enumerate(ps) if p is not None)):
        adjusted[at] = highest = min(1.0, max(highest, (len(ps) - rank) * p))
    return adjusted


def _jackknife(values: Floats, group: Ints, ids: Ints) -> tuple[float, int]:
    names, cluster = np.unique(ids, return_inverse=True)
    n = len(names)
    shifts = np.zeros(n)
    for at in range(group.max() + 1):
        own, mine = values[group == at], cluster[group == at]
        residuals = np.bincount(mine, own - own.mean(), n)
        shifts += (-1) ** at * residuals / (len(own) - np.bincount(mine, minlength=n))
    return float((n - 1) / n * (shifts**2).sum()), n


def _wald(value: float, n: int, spread: float, freedom: int, null: float) -> Estimate:
    if not freedom or spread <= _NO_VARIANCE:
        return Estimate(value, n)
    error = math.sqrt(spread)
    half = _critical(freedom) * error
    p = _two_sided((value - null) / error, freedom)
    return Estimate(value, n, (value - half, value + half), p)


def _critical(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + LEVEL) / 2))


def _two_sided(t: float, freedom: int) -> float:
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(t)))
