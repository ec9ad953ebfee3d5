"""From moments to coefficients: in the limit, and on average at a given sample size.

The normal equations treat all words alike, so they fall apart into three directions: the
intercept, the mean coefficient, and the coefficients' differences from their mean.
"""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.errors import NoTheory
from explainers.theory.lime.constants import size_weights
from explainers.theory.lime.moments import Moments

_ROUNDS = 500
_ROUNDING = 4e-15


@dataclass(frozen=True)
class Solution:
    values: Floats
    intercept: float
    error: float


class System:
    """The normal equations when samples that keep k words have `weights[k]` in all."""

    def __init__(self, weights: Floats, ridge: float) -> None:
        self.weights = weights
        self.d = d = len(weights) - 1
        self.kept = np.arange(d + 1)
        self.total = weights.sum()
        self.mean_kept = weights @ self.kept / self.total
        self.along = weights @ (self.kept - self.mean_kept) ** 2 + ridge * d
        self.across = weights @ (self.kept * (d - self.kept)) / (d * (d - 1)) + ridge

    def solve(self, moments: Moments) -> Solution:
        weighted, errors = moments.weigh(self.weights)
        each, overall = weighted[:-1], weighted[-1]
        mean = (each.sum() - self.mean_kept * overall) / self.along
        values = mean + (each - each.mean()) / self.across
        intercept = overall / self.total - self.mean_kept * mean
        lacking = self.pull()
        worst = np.maximum(np.abs(lacking), np.abs(lacking + 1 / self.across))
        size = max(abs(intercept), np.abs(values).max())
        rounding = _ROUNDING * self.d * (1 + self.total / self.along) * size
        values[np.abs(values) < rounding] = 0
        return Solution(values, float(intercept), float(errors @ worst + rounding))

    def pull(self) -> Floats:
        """How a sample of each size moves the coefficient of a word that it lacks.

        For a word that it keeps, add 1 / across.
        """
        return np.asarray(
            (self.kept - self.mean_kept) / self.along - self.kept / self.d / self.across
        )

    def leverage(self) -> Floats:
        along = (self.kept - self.mean_kept) ** 2 / self.along
        return np.asarray(
            1 / self.total + along + self.kept * (1 - self.kept / self.d) / self.across
        )


def limit_system(d: int, bandwidth: float) -> System:
    return System(size_weights(d, bandwidth), 0.0)


def finite_system(d: int, bandwidth: float, n_samples: int, ridge: float) -> System:
    """The system whose solution is the mean fit over many runs.

    Its weights count n - 1 samples and the instance. A sample also helps to fit itself, which
    biases the fit by about d / n. Shrinking each weight by its leverage, self-consistently, takes
    that into account: it is the deterministic equivalent of random matrix theory.
    """
    kernel = size_weights(d, bandwidth) * d
    leverage: Floats = np.zeros(d + 1)
    for _ in range(_ROUNDS):
        weights = (n_samples - 1) / d * kernel / (1 + kernel * leverage)
        weights[d] = 1
        system = System(weights, ridge)
        if min(system.along, system.across) < 1e-9:
            break
        before, leverage = leverage, system.leverage()
        if np.allclose(before, leverage, rtol=1e-10, atol=0):
            return system
    raise NoTheory("No theory covers this run, because its samples are too few to fix the fit.")


def sampling_errors(
    system: System, mean: Solution, n_samples: int, masks: Masks, shares: Floats, outputs: Floats
) -> Floats:
    """The standard deviation of each coefficient over runs, from masks that follow LIME's law.

    `shares` are the masks' probabilities, or equal if the masks were drawn.
    """
    d, n = system.d, n_samples - 1
    kernel = system.weights * d / n
    kernel[d] = 0
    kept = masks.sum(axis=1)
    design = masks.astype(float)
    forces = kernel[kept] * (outputs - mean.intercept - design @ mean.values)
    lacking, extra = system.pull()[kept], 1 / system.across
    first = shares @ (forces * lacking) + extra * (shares * forces) @ design
    energy = shares * forces**2
    second = energy @ lacking**2 + (energy * extra * (2 * lacking + extra)) @ design
    crowding = n / d * ((kernel * system.leverage()) ** 2).sum() / (d + 1)
    return np.asarray(np.sqrt(n * np.maximum(second - first**2, 0) / max(1 - crowding, 1e-3)))
