"""Confidence bounds on a success rate."""

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats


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
    edge = 1e-12
    p = np.clip(rate, edge, 1 - edge)
    slack = level - p * np.log(p) - (1 - p) * np.log1p(-p)
    # By Pinsker's inequality the bound lies within sqrt(level / 2) of the rate.
    inside = p
    step = np.clip(p + np.multiply(side, np.sqrt(level / 2)), edge, 1 - edge) - p
    for _ in range(16):
        step = step / 2
        q = inside + step
        inside = np.where(-p * np.log(q) - (1 - p) * np.log1p(-q) <= slack, q, inside)
    return np.asarray(inside + step)
