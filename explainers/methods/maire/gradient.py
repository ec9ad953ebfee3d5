"""The paper's optimiser on a real table: attributes scaled to [0, 1], and the box scaled back."""

from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats
from explainers.maskers.boxes import Box, Interval, above, cuts_after, own_value, up_to
from explainers.maskers.table import MISSING, Row
from explainers.methods.maire import smooth
from explainers.methods.maire.goal import BoxGoal

NO, YES = 1 / 3, 2 / 3
# A box is open below, so the least value must lie above 0. Missing values lie outside every box.
_LEAST, _OUTSIDE = 0.001, -1.0


class Budget(NamedTuple):
    n_rows: int
    steps: int
    rate: float


def run_adam(goal: BoxGoal, budget: Budget, lambda1: float, lambda2: float) -> smooth.Run:
    row, (n_rows, steps, rate) = goal.row, budget
    rows = np.vstack([row.values, row.table.search[:n_rows]]).T
    scaled = np.array([_scaled(row, j, values) for j, values in enumerate(rows)], dtype=np.float32)
    return smooth.optimise(
        scaled[:, 0].astype(float),
        np.ascontiguousarray(scaled[:, 1:]),
        goal.same_class[:n_rows],
        goal.threshold,
        steps=steps,
        rate=rate,
        lambda1=lambda1,
        lambda2=lambda2,
    )


def box_of(row: Row, run: smooth.Run) -> Box:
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
