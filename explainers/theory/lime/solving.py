"""From moments to coefficients: in the limit, and on average at a given sample size.

The normal equations treat all words alike, so they fall apart into three directions: the
intercept, the mean coefficient, and the coefficients' differences from their mean.
"""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.errors import NoTheory
from explainers.game.samplers import DELETIONS
from explainers.theory.lime.constants import psi, size_weights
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


class FiniteSystem(System):
    """The instance, and n samples whose sizes follow `law`. Each of size k weighs `kernel[k]`."""

    def __init__(self, n: int, law: Floats, kernel: Floats, ridge: float) -> None:
        self.n, self.law, self.kernel = n, law, kernel
        weights = n * law * kernel
        weights[-1] += 1
        super().__init__(weights, ridge)


def limit_system(d: int, bandwidth: float, law: Floats | None = None) -> System:
    """`law` is the chance of keeping each number of parts: that for text by default."""
    return System(size_weights(d, bandwidth, law), 0.0)


def finite_system(
    d: int, bandwidth: float, n_samples: int, ridge: float, law: Floats | None = None
) -> FiniteSystem:
    """The system whose solution is the mean fit over many runs.

    Its weights count n - 1 samples and the instance. A sample also helps to fit itself, which
    biases the fit by about d / n. Shrinking each weight by its leverage, self-consistently, takes
    that into account: it is the deterministic equivalent of random matrix theory.
    """
    law = DELETIONS.size_probabilities(d) if law is None else law
    kernel = psi(1 - np.arange(d + 1) / d, bandwidth)
    leverage: Floats = np.zeros(d + 1)
    for _ in range(_ROUNDS):
        system = FiniteSystem(n_samples - 1, law, kernel / (1 + kernel * leverage), ridge)
        if min(system.along, system.across) < 1e-9:
            break
        before, leverage = leverage, system.leverage()
        if np.allclose(before, leverage, rtol=1e-10, atol=0):
            return system
    raise NoTheory("No theory covers this run, because its samples are too few to fix the fit.")


def sampling_errors(
    system: FiniteSystem, mean: Solution, masks: Masks, shares: Floats, outputs: Floats
) -> Floats:
    """The standard deviation of each coefficient over runs, from masks that follow LIME's law.

    `shares` are the masks' probabilities, or equal if the masks were drawn.
    """
    d, n, kernel = system.d, system.n, system.kernel
    kept = masks.sum(axis=1)
    design = masks.astype(float)
    forces = kernel[kept] * (outputs - mean.intercept - design @ mean.values)
    lacking, extra = system.pull()[kept], 1 / system.across
    first = shares @ (forces * lacking) + extra * (shares * forces) @ design
    energy = shares * forces**2
    second = energy @ lacking**2 + (energy * extra * (2 * lacking + extra)) @ design
    crowding = n * system.law @ (kernel * system.leverage()) ** 2 / (d + 1)
    return np.asarray(np.sqrt(n * np.maximum(second - first**2, 0) / max(1 - crowding, 1e-3)))
