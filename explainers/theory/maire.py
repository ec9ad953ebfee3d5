"""Bounds on MAIRE's smooth approximations of coverage and precision (Sharma et al. 2021).

The paper's lemma prints c_h > 1 - c1/2 where its proof needs the opposite, which is used here.
"""

from typing import Protocol

import numpy as np

from explainers.core.arrays import Floats


class HasSmoothingConstants(Protocol):
    @property
    def c1(self) -> float: ...
    @property
    def c_l(self) -> float: ...
    @property
    def c_h(self) -> float: ...


def conditions(constants: HasSmoothingConstants, d: int) -> dict[str, bool]:
    """What the bounds assume in d dimensions, and whether each holds."""
    c1, c_l, c_h = constants.c1, constants.c_l, constants.c_h
    return {
        f"c₁ = {c1:g} is under 1/(2D) = {1 / (2 * d):.3g}": c1 < 1 / (2 * d),
        f"cₕ = {c_h:g} is over 1 − 1/(4D) = {1 - 1 / (4 * d):.3g}": c_h > 1 - 1 / (4 * d),
        f"cₕ = {c_h:g} is under 1 − c₁/2 = {1 - c1 / 2:.3g}": c_h < 1 - c1 / 2,
        f"cₗ = {c_l:g} is 0": c_l == 0,
    }


def coverage_bounds(coverage: Floats, d: int) -> tuple[Floats, Floats]:
    ratio = 1 - 1 / (4 * d)
    return ratio * coverage, 1 / (4 * d) + ratio * coverage


def precision_bound(coverage: Floats, precision: Floats, base_rate: float, d: int) -> Floats:
    """An upper bound on smooth precision. It is just 1 where precision is under `base_rate`."""
    ratio = 1 - 1 / (4 * d)
    bound = precision * (1 + 1 / (ratio * np.maximum(coverage, 1e-12)))
    return np.where((precision >= base_rate) & (coverage > 0), np.minimum(bound, 1), 1.0)
