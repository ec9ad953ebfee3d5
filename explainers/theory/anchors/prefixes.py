"""The precision of every prefix of a linear model's ranked words, with guaranteed bounds.

A prefix keeps the class when the intercept, plus its own weights, plus each later weight with
probability `keep`, is positive. Under exact precision the best anchor of each length is the prefix
of that length: swapping a word in the anchor for a heavier one outside never lowers the score.
"""

import math
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.bounds import without_rounding_error

_ALWAYS_EXACT = 30
_EXACT_IF_UNDECIDED = 42
_FIRST_CELLS = 1 << 16
_MAX_CELLS = 1 << 22
_MAX_WORK = 4e8
_RISK = 1e-7


@dataclass(frozen=True)
class Precisions:
    """Entry n is for the first n words. The last is for all the words with a positive weight."""

    lower: Floats
    middle: Floats
    upper: Floats

    def shortest(self, threshold: float) -> tuple[int, int]:
        """The first length that may pass, and the first that surely does."""
        return int((self.upper >= threshold).argmax()), int((self.lower >= threshold).argmax())


def prefix_precisions(ranked: Floats, offset: float, threshold: float, keep: float) -> Precisions:
    """`ranked` descends. The bounds are narrowed until they decide the length, if affordable."""
    ranked = ranked[ranked != 0]
    n_positive = int((ranked > 0).sum())
    offsets = offset + np.concatenate([[0], ranked[:n_positive].cumsum()])
    if len(ranked) <= _ALWAYS_EXACT:
        table = np.tile(
            [exact_precision(ranked[n:], t, keep) for n, t in enumerate(offsets)], (3, 1)
        )
    else:
        cells = _FIRST_CELLS
        while True:
            table = _by_convolution(ranked, offsets, cells, keep)
            may, must = Precisions(*table).shortest(threshold)
            cells *= 8
            if may == must or cells > _MAX_CELLS or cells * len(ranked) > _MAX_WORK:
                break
        for n in range(max(may, len(ranked) - _EXACT_IF_UNDECIDED), must):
            table[:, n] = exact_precision(ranked[n:], offsets[n], keep)
    # With every positive word held, the score is at least the instance's own.
    table[:, -1] = 1
    return Precisions(*without_rounding_error(table))


def exact_precision(free: Floats, offset: float, keep: float = 0.5) -> float:
    """Meet in the middle: add up the pairs of the two halves' subset sums that lose the class."""
    left, left_probabilities = _subset_sums(free[::2], keep)
    right, right_probabilities = _subset_sums(free[1::2], keep)
    at_most = np.concatenate([[0], right_probabilities.cumsum()])
    n_failing = np.searchsorted(right, -offset - left[::-1], side="right")
    return max(0.0, float(1 - left_probabilities[::-1] @ at_most[n_failing]))


def _subset_sums(weights: Floats, keep: float) -> tuple[Floats, Floats]:
    """The sum of every subset, ascending, and the probability that a sample keeps that subset."""
    sums, probabilities = np.zeros(1), np.ones(1)
    for weight in weights:
        sums = np.concatenate([sums, sums + weight])
        probabilities = np.concatenate([probabilities * (1 - keep), probabilities * keep])
        # A stable sort merges the two sorted halves in linear time.
        order = sums.argsort(kind="stable")
        sums, probabilities = sums[order], probabilities[order]
    return sums, probabilities


def _by_convolution(ranked: Floats, offsets: Floats, cells: int, keep: float) -> Floats:
    """Round the weights to a grid, and build the distribution of their sum from the last word up.

    The bounds allow for the rounding errors that a sample picks up: see `_rounding_error`.
    """
    # On such a step, weights that people write (1, 0.25, 0.1) are not rounded at all.
    step = 2.0 ** math.ceil(math.log2(1000 * np.abs(ranked).sum() / cells)) / 1000
    n_positive = len(offsets) - 1
    order = np.concatenate([ranked[n_positive:], ranked[:n_positive][::-1]])
    shifts = np.rint(order / step).astype(np.intp)
    errors = order - shifts * step
    mass = np.zeros(np.abs(shifts).sum() + 1)
    mass[0], size, lowest = 1.0, 1, 0
    table = np.ones((3, len(offsets)))
    for added, shift in enumerate(shifts.tolist(), start=1):
        # The sum is higher if a positive word is kept, or a negative word is hidden.
        rises = keep if shift > 0 else 1 - keep
        higher = mass[:size] * rises
        mass[:size] *= 1 - rises
        mass[abs(shift) : abs(shift) + size] += higher
        size, lowest = size + abs(shift), lowest + min(shift, 0)
        n = len(order) - added
        if n < n_positive:
            centre, slack, risk = _rounding_error(errors[:added], keep)
            cuts = (np.array([slack, 0, -slack]) - offsets[n] - centre) / step - lowest
            high, middle, low = np.clip(np.floor(cuts) + 1, 0, size).astype(np.intp)
            between = [mass[low:high].sum(), mass[low:middle].sum(), 0]
            failing = mass[:low].sum() + np.array(between)
            table[:, n] = np.clip(1 - failing + [-risk, 0, risk], 0, 1)
    table[:, offsets + ranked[n_positive:].sum() > 0] = 1
    return table


def _rounding_error(errors: Floats, keep: float) -> tuple[float, float, float]:
    """The kept words' errors add up to within a slack of a centre, except with some risk.

    Returns the centre, slack and risk of the whole range, or of Hoeffding's bound if narrower.
    """
    whole_range = float(np.abs(errors).sum()) / 2
    hoeffding = math.sqrt(errors @ errors * -math.log(_RISK) / 2)
    if whole_range <= hoeffding:
        return float(errors.sum()) / 2, whole_range, 0.0
    return float(errors.sum()) * keep, hoeffding, _RISK
