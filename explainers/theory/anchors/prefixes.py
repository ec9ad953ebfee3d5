"""The precision of every prefix of a linear model's ranked words, with guaranteed bounds.

A prefix keeps the class when `lead`, plus its own weights, plus each later weight with chance
1/2, is positive. Under exact precision the best anchor of each length is the prefix of that
length: swapping a lighter word in the anchor for a heavier one outside never lowers the score.
"""

import math
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats

_ALWAYS_EXACT = 30
_EXACT_IF_UNDECIDED = 42
_FIRST_CELLS = 1 << 16
_MAX_CELLS = 1 << 22
_MAX_WORK = 4e8
_RISK = 1e-7


@dataclass(frozen=True)
class Precisions:
    """Entry n belongs to the first n words. The last entry has all the positive ones."""

    lower: Floats
    middle: Floats
    upper: Floats

    def shortest(self, threshold: float) -> tuple[int, int]:
        """The first length that may pass, and the first that surely does."""
        return int((self.upper >= threshold).argmax()), int((self.lower >= threshold).argmax())


def prefix_precisions(ranked: Floats, lead: float, threshold: float) -> Precisions:
    """`ranked` descends. Bounds are narrowed until they settle the length, if work allows."""
    ranked = ranked[ranked != 0]
    n_positive = int((ranked > 0).sum())
    leads = lead + np.concatenate([[0], ranked[:n_positive].cumsum()])
    if len(ranked) <= _ALWAYS_EXACT:
        table = np.tile([exact_precision(ranked[n:], t) for n, t in enumerate(leads)], (3, 1))
    else:
        cells = _FIRST_CELLS
        while True:
            table = _by_convolution(ranked, leads, cells)
            may, must = Precisions(*table).shortest(threshold)
            cells *= 8
            if may == must or cells > _MAX_CELLS or cells * len(ranked) > _MAX_WORK:
                break
        for n in range(max(may, len(ranked) - _EXACT_IF_UNDECIDED), must):
            table[:, n] = exact_precision(ranked[n:], leads[n])
    # With every positive word held, the score is at least the instance's own.
    table[:, -1] = 1
    return Precisions(*table)


def exact_precision(free: Floats, lead: float) -> float:
    """Meet in the middle: count the pairs of the two halves' subset sums that pass."""
    left, right = _subset_sums(free[::2]), _subset_sums(free[1::2])
    failing = np.searchsorted(right, -lead - left[::-1], side="right").sum()
    return float(1 - failing / (len(left) * len(right)))


def _subset_sums(weights: Floats) -> Floats:
    sums = np.zeros(1)
    for weight in weights:
        sums = np.concatenate([sums, sums + weight])
    return np.sort(sums)


def _by_convolution(ranked: Floats, leads: Floats, cells: int) -> Floats:
    """Round the weights to a grid and build the law of their sum, from the last word backwards.

    The rounding errors that a sample picks up lie within half their total of their mean, and by
    Hoeffding's inequality almost always within far less. That slack gives the two bounds.
    """
    # On such a step, weights that people write (1, 0.25, 0.1) are not rounded at all.
    step = 2.0 ** math.ceil(math.log2(1000 * np.abs(ranked).sum() / cells)) / 1000
    n_positive = len(leads) - 1
    order = np.concatenate([ranked[n_positive:], ranked[:n_positive][::-1]])
    shifts = np.rint(order / step).astype(np.intp)
    errors = order - shifts * step
    law = np.zeros(np.abs(shifts).sum() + 1)
    law[0], size, lowest = 1.0, 1, 0
    table = np.ones((3, len(leads)))
    for added, shift in enumerate(shifts.tolist(), start=1):
        half = law[:size] = law[:size] / 2
        law[abs(shift) : abs(shift) + size] += half
        size, lowest = size + abs(shift), lowest + min(shift, 0)
        n = len(order) - added
        if n < n_positive:
            free = errors[:added]
            surely, likely = np.abs(free).sum() / 2, math.sqrt(free @ free * -math.log(_RISK) / 2)
            slack, risk = (surely, 0.0) if surely <= likely else (likely, _RISK)
            cuts = (np.array([slack, 0, -slack]) - leads[n] - free.sum() / 2) / step - lowest
            high, middle, low = np.clip(np.floor(cuts) + 1, 0, size).astype(np.intp)
            failing = law[:low].sum() + np.array([law[low:high].sum(), law[low:middle].sum(), 0])
            table[:, n] = np.clip(1 - failing + [-risk, 0, risk], 0, 1)
    table[:, leads + ranked[n_positive:].sum() > 0] = 1
    return table
