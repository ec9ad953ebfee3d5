"""Exhaustive p-Anchors: of the anchors that pass, the shortest, and of those the best."""

import math
from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.diagnostics import Diagnostics, Route
from explainers.core.prose import quoted
from explainers.core.results import Part
from explainers.core.subsets import best_smallest
from explainers.theory.anchors import answer, gaussian
from explainers.theory.anchors.answer import BestRule
from explainers.theory.enumeration import MOST_TIES, Groups, SubsetMeans, total_of

MAX_GAUSSIAN_CANDIDATES = 2**18


def precisions_of(groups: Groups, same_class: Floats) -> SubsetMeans:
    """Every anchor's exact precision. One copy holds a whole group, so a second adds nothing."""
    return SubsetMeans.of(groups, same_class, [[1 - 0.5 ** len(group), 1.0] for group in groups])


def exact(choices: SubsetMeans, threshold: float, longest: int, route: Route) -> BestRule:
    anchor, precision, ties = _best(choices, choices.means, threshold, longest)
    return BestRule(
        anchor, precision, (precision, precision), "exact", route, Diagnostics(ties=ties)
    )


def empirical(choices: SubsetMeans, threshold: float, longest: int, n: int, seed: int) -> BestRule:
    """The successes in n independent samples are binomial, so they are drawn as such."""
    rates = np.random.default_rng(seed).binomial(n, choices.means.clip(0, 1)) / n
    anchor, rate, ties = _best(choices, rates, threshold, longest)
    diagnostics = Diagnostics(
        ties=ties, exact_precision=float(choices.means[choices.index(anchor)])
    )
    return BestRule(anchor, rate, None, "estimated", answer.EMPIRICAL, diagnostics)


def by_gaussian(
    weights: Floats, words: Ints, intercept: float, threshold: float, longest: int
) -> BestRule | None:
    """Over every count of each word's copies; None if those are too many."""
    copies: dict[tuple[int, float], list[int]] = {}
    for position in np.flatnonzero(weights).tolist():
        copies.setdefault((words[position], weights[position]), []).append(position)
    groups = list(copies.values())
    shape = tuple(len(group) + 1 for group in groups)
    if math.prod(shape) > MAX_GAUSSIAN_CANDIDATES:
        return None
    each = [float(weights[group[0]]) for group in groups]
    means = intercept + (weights.sum() + total_of(shape, each)) / 2
    squares = total_of(shape, [weight**2 for weight in each])
    values = gaussian.precision_of(means, (squares[-1] - squares) / 4)
    choices = SubsetMeans(groups, shape, values, total_of(shape, [1] * len(shape)))
    anchor, value, ties = _best(choices, values, threshold, longest)
    return BestRule(anchor, value, None, "approximate", answer.GAUSSIAN, Diagnostics(ties=ties))


def breakpoint_of(threshold: float) -> int | None:
    """From how many copies on a required word can be left out of the anchor."""
    return math.ceil(-math.log2(1 - threshold) - 1e-12) if threshold < 1 else None


def vanished_words(
    parts: Sequence[Part], groups: Groups, same_class: Floats, anchor: list[int]
) -> tuple[str, ...]:
    """A note on the words that the model cannot do without and that the anchor leaves out."""
    vanished = [
        parts[group[0]].label
        for bit, group in enumerate(groups)
        if set(group).isdisjoint(anchor) and not same_class.reshape(-1, 2, 1 << bit)[:, 0].any()
    ]
    if not vanished:
        return ()
    return (
        f"The model needs {quoted(vanished)}, yet nothing needs to hold it fixed, because "
        "a sample seldom loses every copy.",
    )


def _best(
    choices: SubsetMeans, values: Floats, threshold: float, longest: int
) -> tuple[list[int], float, list[list[int]]]:
    allowed = choices.lengths <= longest
    reachable = min(threshold, float(values[allowed].max()))
    best = best_smallest(values, choices.lengths, allowed & (values >= reachable))
    ties = [choices.parts(choice) for choice in best[:MOST_TIES].tolist()]
    return ties[0], float(values[best[0]]), ties
