"""The paper's smooth approximations of coverage and precision, and its gradient ascent."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.maskers.boxes import Box, Interval, above, cuts_after, own_value, up_to
from explainers.maskers.table import MISSING, Row
from explainers.methods.maire.search import BoxGoal

# Rows are scaled to [0, 1] and given attribute by attribute. A box is its lower and its upper ends.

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


# The paper's optimiser on a real table: attributes scaled to [0, 1], and the box scaled back.

NO, YES = 1 / 3, 2 / 3
# A box is open below, so the least value must lie above 0. Missing values lie outside every box.
_LEAST, _OUTSIDE = 0.001, -1.0


class AscentPlan(NamedTuple):
    n_rows: int
    steps: int
    rate: float


def run_adam(goal: BoxGoal, budget: AscentPlan, lambda1: float, lambda2: float) -> Run:
    row, (n_rows, steps, rate) = goal.row, budget
    rows = np.vstack([row.values, row.table.search[:n_rows]]).T
    scaled = np.array([_scaled(row, j, values) for j, values in enumerate(rows)], dtype=np.float32)
    return optimise(
        scaled[:, 0].astype(float),
        np.ascontiguousarray(scaled[:, 1:]),
        goal.same_class[:n_rows],
        goal.threshold,
        steps=steps,
        rate=rate,
        lambda1=lambda1,
        lambda2=lambda2,
    )


def box_of(row: Row, run: Run) -> Box:
    """The best iterate, or the first if none is precise. Its ends move to cuts in the data."""
    lower, upper = run.boxes[run.best or 0]
    intervals: list[Interval] = []
    for j in range(row.size):
        if not row.has_range(j):
            intervals += [own_value(row, j)] if lower[j] >= NO else []
            continue
        values, own = row.table.present(j), row.values[j]
        scaled = _scaled(row, j, values)
        below = values[(scaled <= lower[j]) & (values < own)][-1:]
        kept = values[(scaled <= upper[j]) | (values <= own)][-1:]
        intervals += [
            above(j, cut if cut < own else float(below[0]))
            for cut in cuts_after(row.table, j, below)
        ]
        intervals += [up_to(j, max(cut, float(own))) for cut in cuts_after(row.table, j, kept)]
        if len(values) < row.table.n_search:
            intervals.append(above(j, -np.inf))
    return Box.of(intervals)


def _scaled(row: Row, j: int, values: Floats) -> Floats:
    if not row.has_range(j):
        return np.where(values == row.values[j], YES, NO)
    present = row.table.present(j)
    ends = [row.values[j], *present[:1], *present[-1:]]
    unit = (values - min(ends)) / ((max(ends) - min(ends)) or 1)
    return np.where(values == MISSING, _OUTSIDE, _LEAST + (1 - _LEAST) * unit)
