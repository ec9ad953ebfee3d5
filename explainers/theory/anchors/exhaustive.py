"""Exhaustive p-Anchors: the most precise among the shortest anchors that reach the threshold."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.bounds import without_rounding_error
from explainers.core.diagnostics import AnchorDiagnostics, Route
from explainers.core.prose import quoted
from explainers.core.results import Part
from explainers.core.subsets import best_smallest
from explainers.theory.anchors import answer, gaussian
from explainers.theory.anchors.answer import BestRule, RuleGoal
from explainers.theory.enumeration import MOST_TIES, Groups, SubsetMeans, total_of

MAX_GAUSSIAN_CANDIDATES = 2**18


def precisions_of(groups: Groups, same_class: Floats, keep: float) -> SubsetMeans:
    """Every anchor's exact precision. One copy holds a whole group, so a second adds nothing."""
    present = [[1 - (1 - keep) ** len(group), 1.0] for group in groups]
    choices = SubsetMeans.of(groups, same_class, present)
    return dataclasses.replace(choices, means=without_rounding_error(choices.means))


def exact(choices: SubsetMeans, goal: RuleGoal, route: Route) -> BestRule:
    anchor, precision, ties = _best(choices, choices.means, goal)
    return BestRule(
        anchor, precision, (precision, precision), "exact", route, AnchorDiagnostics(ties=ties)
    )


def empirical(choices: SubsetMeans, goal: RuleGoal, n: int, seed: int) -> BestRule:
    """The successes in n independent samples are binomial, so they are drawn as such."""
    rates = np.random.default_rng(seed).binomial(n, choices.means.clip(0, 1)) / n
    anchor, rate, ties = _best(choices, rates, goal)
    diagnostics = AnchorDiagnostics(
        ties=ties, exact_precision=float(choices.means[choices.index(anchor)])
    )
    return BestRule(anchor, rate, None, "estimated", answer.EMPIRICAL, diagnostics)


def by_gaussian(weights: Floats, words: Ints, intercept: float, goal: RuleGoal) -> BestRule | None:
    """Try every number of copies of each word. None if there are too many such anchors."""
    copies: dict[tuple[int, float], list[int]] = {}
    for position in np.flatnonzero(weights).tolist():
        copies.setdefault((words[position], weights[position]), []).append(position)
    groups = list(copies.values())
    shape = tuple(len(group) + 1 for group in groups)
    if math.prod(shape) > MAX_GAUSSIAN_CANDIDATES:
        return None
    each = [float(weights[group[0]]) for group in groups]
    means = intercept + (goal.keep * weights.sum() + (1 - goal.keep) * total_of(shape, each))
    squares = total_of(shape, [weight**2 for weight in each])
    values = gaussian.precision_of(means, (squares[-1] - squares) * goal.keep * (1 - goal.keep))
    choices = SubsetMeans(groups, shape, values, total_of(shape, [1] * len(shape)))
    anchor, value, ties = _best(choices, values, goal)
    return BestRule(
        anchor, value, None, "approximate", answer.GAUSSIAN, AnchorDiagnostics(ties=ties)
    )


def breakpoint_of(threshold: float, keep: float = answer.PUBLISHED_KEEP) -> int | None:
    """The number of copies at which a required word can first be left out of the anchor."""
    return math.ceil(math.log(1 - threshold, 1 - keep) - 1e-12) if threshold < 1 else None


def needed_but_free(
    parts: Sequence[Part], groups: Groups, same_class: Floats, anchor: list[int]
) -> tuple[str, ...]:
    """A note on the words that the model cannot do without and that the anchor leaves out."""
    needed = [
        parts[group[0]].label
        for bit, group in enumerate(groups)
        if set(group).isdisjoint(anchor) and not same_class.reshape(-1, 2, 1 << bit)[:, 0].any()
    ]
    if not needed:
        return ()
    return (
        f"The model needs {quoted(needed)}, which the rule leaves free: enough samples keep a "
        "copy by chance to reach the threshold.",
    )


def _best(
    choices: SubsetMeans, values: Floats, goal: RuleGoal
) -> tuple[list[int], float, list[list[int]]]:
    allowed = choices.lengths <= goal.longest
    reachable = min(goal.threshold, float(values[allowed].max()))
    best = best_smallest(values, choices.lengths, allowed & (values >= reachable))
    ties = [choices.parts(choice) for choice in best[:MOST_TIES].tolist()]
    return ties[0], float(values[best[0]]), ties
