"""Confidence bounds on a success rate, and exact rates that can be compared with a threshold."""

import math

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats

_EDGE = 1e-12
_BISECTIONS = 16


def without_rounding_error(probabilities: ArrayLike) -> Floats:
    """Turn 0.8999999999999999 into 0.9, so that an exact precision meets an equal threshold."""
    values = np.asarray(probabilities, dtype=float)
    rounded = values.round(6)
    return np.where(np.abs(values - rounded) < 1e-14, rounded, values)


def clopper_pearson(successes: int, trials: int, error: float) -> tuple[float, float]:
    """Exact binomial bounds. Each of the two is wrong with probability at most `error`."""
    from scipy.special import betaincinv

    failures = trials - successes
    lower = betaincinv(successes, failures + 1, error) if successes else 0.0
    upper = betaincinv(successes + 1, failures, 1 - error) if failures else 1.0
    return float(lower), float(upper)


def kl_bound(rate: ArrayLike, level: ArrayLike, side: ArrayLike) -> Floats:
    """The furthest q with KL(rate, q) <= level: above the rate for side +1, below it for -1.

    These are the bounds of KL-LUCB (Kaufmann and Kalyanakrishnan 2013), by 16 bisections.
    """
    rate, level = np.asarray(rate, dtype=float), np.asarray(level, dtype=float)
    p = np.clip(rate, _EDGE, 1 - _EDGE)
    slack = level - p * np.log(p) - (1 - p) * np.log1p(-p)
    # By Pinsker's inequality the bound lies within sqrt(level / 2) of the rate.
    inside = p
    step = np.clip(p + np.multiply(side, np.sqrt(level / 2)), _EDGE, 1 - _EDGE) - p
    for _ in range(_BISECTIONS):
        step = step / 2
        q = inside + step
        inside = np.where(-p * np.log(q) - (1 - p) * np.log1p(-q) <= slack, q, inside)
    return np.asarray(inside + step)


def kl_bounds(rate: float, level: float) -> tuple[float, float]:
    """Both of one rate's `kl_bound`s, without the cost of arrays."""
    p = min(max(rate, _EDGE), 1 - _EDGE)
    slack = level - p * math.log(p) - (1 - p) * math.log1p(-p)
    bounds = []
    for end in (max(p - math.sqrt(level / 2), _EDGE), min(p + math.sqrt(level / 2), 1 - _EDGE)):
        inside, step = p, end - p
        for _ in range(_BISECTIONS):
            step /= 2
            q = inside + step
            if -p * math.log(q) - (1 - p) * math.log1p(-q) <= slack:
                inside = q
        bounds.append(inside + step)
    return bounds[0], bounds[1]
