"""What many explanations say about a model as a whole."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.bounds import clopper_pearson
from explainers.core.conditions import Label
from explainers.core.results import Explanation
from explainers.maskers.table import MISSING, Column

_Z = 1.96
_MOST_GROUPS, _QUARTILES = 4, (0.25, 0.5, 0.75)
# Weights are cited if they are among the strongest, and so many standard errors from zero.
_STRONGEST, _CLEAR = 3, 2


@dataclass(frozen=True, eq=False)
class Importance:
    """For each column, a mean over the rows and its 95% interval."""

    values: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class WordCount:
    """How many texts have the word, and in how many it is cited with this sign."""

    word: str
    is_for: bool
    occurs: int
    cited: int

    @property
    def interval(self) -> tuple[float, float]:
        return clopper_pearson(self.cited, self.occurs, 0.025)


def weight_matrix(explanations: Sequence[Explanation]) -> Floats:
    return np.array([each.attribution.values for each in explanations if each.attribution])


def importance(explanations: Sequence[Explanation]) -> Importance:
    """The mean absolute weight, or the share of rules that name the column."""
    n = len(explanations)
    if explanations[0].rule:
        named = Counter(part for each in explanations if each.rule for part in each.rule.parts)
        counts = [named[j] for j in range(len(explanations[0].parts))]
        low, high = np.array([clopper_pearson(k, n, 0.025) for k in counts]).T
        return Importance(np.array(counts) / n, low, high)
    sizes = np.abs(weight_matrix(explanations))
    margin = _Z * sizes.std(axis=0, ddof=min(1, n - 1)) / math.sqrt(n)
    means = sizes.mean(axis=0)
    values = np.where(_is_noise(explanations, sizes), 0, means)
    return Importance(values, (values - margin).clip(0), means + margin)


def _is_noise(explanations: Sequence[Explanation], sizes: Floats) -> Masks:
    """Whether a column's weights are no larger than their errors would make them by chance.

    A mean of absolute values is never zero, so without this an unread column would seem to matter.
    """
    errors = np.array([each.attribution.errors for each in explanations if each.attribution])
    chance = 1.2 + 4 * math.sqrt(2 / len(sizes))
    return np.asarray((sizes**2).sum(axis=0) <= chance * (errors**2).sum(axis=0))


def groups_of(column: Column, codes: Floats) -> dict[str, Masks]:
    """The rows by a column's commonest categories, or by its quartiles."""
    levels, counts = np.unique(codes, return_counts=True)
    if column.kind == "category" or len(levels) <= _MOST_GROUPS:
        is_cut = len(levels) > _MOST_GROUPS
        kept = np.sort(levels[np.argsort(-counts, kind="stable")[: _MOST_GROUPS - is_cut]])
        groups = {column.written(level): codes == level for level in kept.tolist()}
        return groups | ({"all others": ~np.isin(codes, kept)} if is_cut else {})
    known = codes[codes != MISSING]
    cuts = np.unique(np.quantile(known, _QUARTILES, method="lower")).tolist()
    groups = {}
    for low, high in pairwise([-math.inf, *cuts, math.inf]):
        if (holds := (codes > low) & (codes <= high) & (codes != MISSING)).any():
            ends = dict.fromkeys(
                map(column.written, (codes[holds].min().item(), codes[holds].max().item()))
            )
            groups[" to ".join(ends)] = holds
    return groups | ({"missing": codes == MISSING} if len(known) < len(codes) else {})


def words_by_class(explanations: Sequence[Explanation]) -> dict[Label, list[WordCount]]:
    """For each explained class, the words that are most surely cited when they occur.

    A count of citations alone would favour words that are merely common, so words are ranked by the
    lower end of their rate's interval.
    """
    found = {}
    for target in dict.fromkeys(each.target for each in explanations):
        own = [each for each in explanations if each.target == target]
        occurs = Counter(word for each in own for word in {p.label.lower() for p in each.parts})
        cited = Counter(pair for each in own for pair in _cited(each))
        counts = [WordCount(word, is_for, occurs[word], n) for (word, is_for), n in cited.items()]
        found[target] = sorted(counts, key=lambda each: (-each.interval[0], each.word))
    return found


def _cited(found: Explanation) -> set[tuple[str, bool]]:
    """The words that an explanation cites, and whether each is for its class."""
    if found.rule:
        return {(found.parts[part].label.lower(), True) for part in found.rule.parts}
    assert found.attribution
    values, errors = np.array(found.attribution.values), np.array(found.attribution.errors)
    strongest = np.argsort(-np.abs(values), kind="stable")[:_STRONGEST].tolist()
    return {
        (found.parts[j].label.lower(), bool(values[j] > 0))
        for j in strongest
        if abs(values[j]) > _CLEAR * errors[j] + 1e-12
    }
