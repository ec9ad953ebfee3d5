"""The constants of LIME's limit for text (Mardaoui and Garreau 2021, section 3)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats
from explainers.core.errors import NoTheory
from explainers.game.samplers import DELETIONS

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
