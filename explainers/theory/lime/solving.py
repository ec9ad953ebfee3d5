"""From moments to coefficients: in the limit, and on average at a given sample size.

The normal equations treat all words alike, so they fall apart into three directions: the
intercept, the mean coefficient, and the coefficients' differences from their mean.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats, Masks
from explainers.core.errors import NoTheory
from explainers.game.samplers import DELETIONS
from explainers.theory.lime.moments import Moments

# The constants of LIME's limit for text (Mardaoui and Garreau 2021, section 3).

_LEAST_WEIGHT_RATIO = 1e-10


def psi(deleted_share: ArrayLike, bandwidth: float) -> Floats:
    """The weight of a sample that lacks this share of the words."""
    distance = 1 - np.sqrt(1 - np.asarray(deleted_share, dtype=float))
    return np.asarray(np.exp(-0.5 * (distance / bandwidth) ** 2))


def size_weights(d: int, bandwidth: float, law: Floats | None = None) -> Floats:
    """E[pi; k parts are kept], for k from 0 to d."""
    return psi(1 - np.arange(d + 1) / d, bandwidth) * (
        DELETIONS.size_probabilities(d) if law is None else law
    )


def is_well_conditioned(d: int, bandwidth: float) -> bool:
    one, two = psi([1 / d, 2 / d], bandwidth)
    return bool(two > _LEAST_WEIGHT_RATIO * one)


def check_bandwidth(d: int, bandwidth: float, unit: str) -> None:
    if not is_well_conditioned(d, bandwidth):
        raise NoTheory(
            f"No theory covers a bandwidth of {bandwidth:g} on {d} {unit}s, because nearly all the "
            "weight falls on single deletions, which cannot fix the fit. Widen the bandwidth."
        )


@dataclass(frozen=True)
class LimitConstants:
    """alpha[p] is E[pi z_1 ... z_p]. The inverse of E[pi Z Z'] is made of sigma / c_d."""

    alpha: tuple[float, ...]
    sigma: tuple[float, ...]
    c_d: float


def constants(d: int, bandwidth: float) -> LimitConstants:
    weights, kept = size_weights(d, bandwidth), np.arange(d + 1)
    alpha = []
    for p in range(5):
        alpha.append(float(weights.sum()))
        weights = weights * np.maximum(kept - p, 0) / max(d - p, 1)
    a0, a1, a2 = alpha[:3]
    gap = a1 - a2 or math.inf
    sigma = (
        (d - 1) * a2 + a1,
        -a1,
        ((d - 2) * a0 * a2 - (d - 1) * a1**2 + a0 * a1) / gap,
        (a1**2 - a0 * a2) / gap,
    )
    return LimitConstants(tuple(alpha), sigma, (d - 1) * a0 * a2 - d * a1**2 + a0 * a1)


def kappa(bandwidth: float) -> float:
    """Our constant in place of the paper's 1.36, for many words of which none dominates."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    root = (nodes + 1) / 2
    common = weights * psi(1 - root**2, bandwidth) * (1 - root**2) * root
    return float(common @ root / (common @ root**2))


# Solving for the coefficients.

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
