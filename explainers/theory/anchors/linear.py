"""Anchors of a binary linear classifier, from its weights alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.diagnostics import AnchorDiagnostics, Diagnostics, Prefixes
from explainers.core.prose import interval
from explainers.theory.anchors import answer, gaussian
from explainers.theory.anchors.answer import BestRule, RuleGoal
from explainers.theory.anchors.prefixes import prefix_precisions
from explainers.theory.structure import Linear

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
