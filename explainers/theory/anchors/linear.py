"""Anchors of a binary linear classifier, from its weights alone."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.bounds import without_rounding_error
from explainers.core.diagnostics import AnchorDiagnostics, Diagnostics, Prefixes
from explainers.core.prose import interval
from explainers.theory.anchors import answer, gaussian
from explainers.theory.anchors.answer import BestRule, RuleGoal
from explainers.theory.structure import Linear

# The precision of every prefix of a linear model's ranked words, with guaranteed bounds.
#
# A prefix keeps the class when the intercept, plus its own weights, plus each later weight with
# probability `keep`, is positive. Under exact precision the best anchor of each length is the
# prefix of that length: swapping a word in the anchor for a heavier one outside never lowers the
# score.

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


# From the model's ranked words to its anchor.

_CURVE_BEYOND_ANCHOR = 8
_TIE = 1e-11


@dataclass(frozen=True)
class RankedWeights:
    """The class is kept when `intercept` plus the intact positions' `weights` is positive."""

    weights: Floats
    intercept: float
    wins_ties: bool

    @cached_property
    def order(self) -> Ints:
        return np.argsort(-self.weights, kind="stable")

    @cached_property
    def n_positive(self) -> int:
        return int((self.weights > 0).sum())

    @property
    def adjusted_intercept(self) -> float:
        """The intercept, shifted slightly so that rounding cannot decide a score of 0."""
        score = self.intercept + float(self.weights.sum())
        return self.intercept + (_TIE if self.wins_ties else -min(_TIE, score / 2))


def ranked_of(linear: Linear | None, *, wins_ties: bool) -> RankedWeights | None:
    """None unless the sign of a sum over positions decides the class."""
    weights = linear.part_weights() if linear and linear.is_binary else None
    if linear is None or weights is None or (linear.is_normalised and linear.intercept):
        return None
    return RankedWeights(weights[0], weights[1] + linear.intercept, wins_ties)


def by_prefix(ranked: RankedWeights, goal: RuleGoal) -> BestRule:
    weights = ranked.weights[ranked.order]
    precisions = prefix_precisions(weights, ranked.adjusted_intercept, goal.threshold, goal.keep)
    may, must = precisions.shortest(goal.threshold)
    length = min(must, goal.longest)
    lower, upper = float(precisions.lower[length]), float(precisions.upper[length])
    notes = []
    if may < length:
        notes.append(
            f"The precision of {may} words is too near the threshold to settle, "
            f"so {may} to {must} words are needed."
        )
    if upper - lower >= 0.001:
        notes.append(f"Its precision is sure to lie from {interval(lower, upper)}.")
    shown = _shown(length, ranked.n_positive)
    curve: Prefixes = {
        **_gaussian_curve(ranked, ranked.intercept, shown, goal.keep),
        "exact": precisions.middle[:shown].tolist(),
        "bound": gaussian.classical_bounds(weights, goal.keep)[:shown].tolist(),
    }
    return BestRule(
        ranked.order[:length].tolist(),
        float(precisions.middle[length]),
        (lower, upper),
        "exact" if may >= length else "approximate",
        answer.PREFIX,
        AnchorDiagnostics(prefixes=curve, shortest_possible=min(may, length)),
        tuple(notes),
    )


def by_gaussian_prefix(ranked: RankedWeights, goal: RuleGoal) -> BestRule:
    anchor, value, diagnostics = _first_passing(ranked, ranked.intercept, goal)
    return BestRule(anchor, value, None, "approximate", answer.GAUSSIAN_PREFIX, diagnostics)


def by_mean_length(linear: Linear, goal: RuleGoal) -> BestRule | None:
    """The normalised approximation; None where it does not apply."""
    vectoriser, weights = linear.feature_map.vectoriser, linear.part_weights()
    if not (linear.is_binary and vectoriser.norm == "l2" and vectoriser.is_additive and weights):
        return None
    ranked = RankedWeights(*weights, wins_ties=False)
    intercepts = weights[1] + linear.intercept * gaussian.mean_lengths(
        linear.feature_map, ranked.order, goal.keep
    )
    anchor, value, diagnostics = _first_passing(ranked, intercepts, goal)
    return BestRule(anchor, value, None, "approximate", answer.NORMALISED, diagnostics)


def _first_passing(
    ranked: RankedWeights, intercepts: float | Floats, goal: RuleGoal
) -> tuple[list[int], float, Diagnostics]:
    moments = gaussian.prefix_moments(ranked.weights[ranked.order], intercepts, goal.keep)
    values = gaussian.precision_of(*moments)[: min(ranked.n_positive, goal.longest) + 1]
    length = int((values >= min(goal.threshold, float(values.max()))).argmax())
    curve = _gaussian_curve(ranked, intercepts, _shown(length, ranked.n_positive), goal.keep)
    return ranked.order[:length].tolist(), float(values[length]), AnchorDiagnostics(prefixes=curve)


def _shown(length: int, n_positive: int) -> int:
    return min(length + _CURVE_BEYOND_ANCHOR, n_positive) + 1


def _gaussian_curve(
    ranked: RankedWeights, intercepts: float | Floats, shown: int, keep: float
) -> Prefixes:
    """`positions` and `weights` describe the words; the other lists start at the empty prefix."""
    weights = ranked.weights[ranked.order]
    values = gaussian.precision_of(*gaussian.prefix_moments(weights, intercepts, keep))
    return {
        "positions": ranked.order[: shown - 1].tolist(),
        "weights": weights[: shown - 1].tolist(),
        "gaussian": values[:shown].tolist(),
    }
