"""The paper's smooth approximations of coverage and precision, and its optimiser.

Rows are scaled to [0, 1] and given attribute by attribute. A box is its lower and its upper ends.
"""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks

_START = 0.01
_DECAYS = 0.9, 0.999


@dataclass(frozen=True)
class SmoothingConstants:
    c1: float = 0.4
    c2: float = 15.0
    c_l: float = 0.02
    c_h: float = 0.8

    def step(self, z: Floats) -> tuple[Floats, Floats]:
        """Gamma, a step with a logistic part, and its derivative."""
        tanh = np.tanh(z * (self.c2 / 2))
        value = 0.5 + self.c1 / 2 * tanh + (1 - self.c1) / 2 * np.sign(z)
        return value, self.c1 * self.c2 / 4 * (1 - tanh * tanh)


PAPER = SmoothingConstants()


@dataclass(frozen=True)
class Measures:
    """Exact and smooth measures of a box. The gradients are shaped like the box."""

    coverage: float
    precision: float
    smooth_coverage: float
    smooth_precision: float
    coverage_gradient: Floats
    precision_gradient: Floats


def measure(
    box: Floats, rows: Floats, same_class: Masks, constants: SmoothingConstants = PAPER
) -> Measures:
    """An empty box has precision 0."""
    lower, upper = box.astype(rows.dtype)[:, :, None]
    over, under = rows - lower, upper - rows
    inside = ((over > 0) & (under >= 0)).all(axis=0)
    (low_step, low_slope), (high_step, high_slope) = map(
        constants.step, (over, under + constants.c_l)
    )
    soft, slope = constants.step((low_step + high_step).mean(axis=0) / 2 - constants.c_h)
    total, n_inside = float(soft.sum()), int(inside.sum())
    smooth_precision = float(soft[same_class].sum()) / total
    pulls = np.array(
        [slope / len(soft), slope * (same_class - smooth_precision) / total], dtype=rows.dtype
    )
    gradients = np.stack([-pulls @ low_slope.T, pulls @ high_slope.T], axis=1) / (2 * len(rows))
    precision = int(same_class[inside].sum()) / max(n_inside, 1)
    return Measures(
        n_inside / len(soft), precision, total / len(soft), smooth_precision, *gradients
    )


@dataclass(frozen=True)
class Run:
    """Every iterate. `best` is the widest that is precise and holds the query, if any is."""

    boxes: list[Floats]
    measures: list[Measures]
    best: int | None


def optimise(
    query: Floats,
    rows: Floats,
    same_class: Masks,
    threshold: float,
    *,
    steps: int = 2500,
    rate: float = 0.01,
    lambda1: float = 10.0,
    lambda2: float = 5.0,
    constants: SmoothingConstants = PAPER,
) -> Run:
    """Adam on smooth coverage, plus smooth precision while the exact one is short of the threshold,
    minus lambda2 times how far the query lies outside. With lambda2 = 0 it may be left behind.
    """
    box = np.clip([query - _START, query + _START], 0, 1)
    first, second = np.zeros((2, *box.shape))
    boxes: list[Floats] = []
    measures = []
    best, widest = None, 0.0
    for step in range(1, steps + 1):
        now = measure(box, rows, same_class, constants)
        outside = np.array([box[0] >= query, box[1] < query])
        is_allowed = now.precision >= threshold and not (lambda2 and outside.any())
        if is_allowed and now.coverage > widest:
            best, widest = len(boxes), now.coverage
        boxes.append(box)
        measures.append(now)
        # An empty box has no precision. Following the smooth one would make its ends cross.
        shortfall = 1 + np.sign(threshold - now.precision) if now.coverage else 0
        gradient = (
            now.coverage_gradient
            + lambda1 * shortfall * now.precision_gradient
            + lambda2 * outside * [[-1], [1]]
        )
        first += (1 - _DECAYS[0]) * (gradient - first)
        second += (1 - _DECAYS[1]) * (gradient**2 - second)
        move = (
            first / (1 - _DECAYS[0] ** step) / (np.sqrt(second / (1 - _DECAYS[1] ** step)) + 1e-8)
        )
        box = np.clip(box + rate * move, 0, 1)
    return Run(boxes, measures, best)
