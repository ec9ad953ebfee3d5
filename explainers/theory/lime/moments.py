"""The moments G of a model, from which LIME's limit follows.

LIME's law and kernel see only how many words a sample keeps. So a route has to give, for any
weights over that number, G_0 = E[weight f] and G_j = E[weight z_j f].
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.subsets import sizes
from explainers.models.glass_box import RuleHead
from explainers.models.glass_box.rules import Expression
from explainers.models.structure.feature_map import FeatureMap
from explainers.models.structure.forest import ForestHead, Pruned


class Moments(Protocol):
    def weigh(self, weights: Floats) -> tuple[Floats, Floats]:
        """G_1..G_d and last G_0; and a bound on the error that comes from each size."""


@dataclass(frozen=True)
class Affine:
    slopes: Floats
    offset: float

    def weigh(self, weights: Floats) -> tuple[Floats, Floats]:
        d = len(self.slopes)
        kept = np.arange(d + 1)
        a0, a1 = weights.sum(), weights @ kept / d
        a2 = weights @ (kept * (kept - 1)) / (d * (d - 1))
        total = self.slopes.sum()
        each = a1 * self.offset + a2 * total + (a1 - a2) * self.slopes
        return np.append(each, a0 * self.offset + a1 * total), np.zeros(d + 1)


@dataclass(frozen=True)
class Leaves:
    """A sum of terms "these p words are present and those q absent", gathered by p and q.

    For each such class, `total` sums the terms' values; `present` and `absent` (classes by
    words) sum those of the terms that name the word.
    """

    p: Ints
    q: Ints
    total: Floats
    present: Floats
    absent: Floats

    def weigh(self, weights: Floats) -> tuple[Floats, Floats]:
        d = len(weights) - 1
        whole = _chances(d, self.p, self.q) @ weights
        with_another = _chances(d, self.p + 1, self.q) @ weights
        unnamed = self.total[:, None] - self.present - self.absent
        each = whole @ self.present + with_another @ unnamed
        return np.append(each, whole @ self.total), np.zeros(d + 1)


def from_table(d: int, words: list[int], values: Floats) -> Leaves:
    """From the output for every subset of `words`, when no other word matters."""
    n = len(words)
    kept = sizes(n)
    total = np.bincount(kept, values)
    present, absent = np.zeros((2, n + 1, d))
    for bit, word in enumerate(words):
        halves = (-1, 2, 1 << bit)
        with_word = kept.reshape(halves)[:, 1].ravel(), values.reshape(halves)[:, 1].ravel()
        present[:, word] = np.bincount(*with_word, n + 1)
        absent[:, word] = total - present[:, word]
    return Leaves(np.arange(n + 1), n - np.arange(n + 1), total * 1.0, present, absent)


def _chances(d: int, p: Ints, q: Ints) -> Floats:
    """The chance that k kept words (a column each) include p given ones and miss q others."""
    from scipy.special import gammaln

    log_factorial = gammaln(np.arange(d + 1) + 1.0)
    kept = np.arange(d + 1)
    free, others = (d - p - q)[:, None], kept - p[:, None]
    possible = (others >= 0) & (others <= free)
    free, others = free * possible, others * possible
    ways = log_factorial[free] - log_factorial[others] - log_factorial[free - others]
    all_ways = log_factorial[d] - log_factorial[kept] - log_factorial[d - kept]
    return np.asarray(np.exp(ways - all_ways) * possible)


# Trees, forests and rules on word presence, as sums over their leaves.
#
# A state has one entry a word: +1 if the path needs it present, -1 if absent, 0 if it is free.

States = NDArray[np.int8]

_MAX_STATE_CELLS = 1 << 28
_TREES_AT_ONCE = 25


class TooManyLeaves(Exception):
    """The model's paths through this text do not fit in memory."""


def forest_leaves(head: ForestHead, feature_map: FeatureMap, target: int) -> Leaves:
    pruned = head.pruned(feature_map)
    values = head.leaf_values(pruned.leaf_nodes)[:, target]
    n_trees = len(head.roots)
    batches = (
        np.arange(n_trees)[i : i + _TREES_AT_ONCE] for i in range(0, n_trees, _TREES_AT_ONCE)
    )
    paths = (found for roots in batches for found in _walk(pruned, feature_map, roots))
    return _gather(feature_map.n_parts, ((states, values[leaves]) for states, leaves in paths))


def rule_leaves(head: RuleHead, feature_map: FeatureMap, target: int) -> Leaves:
    """Split on one word after another until the rule's truth is settled."""
    feeders, _ = _feeders(feature_map)
    row_of = {head.words[column]: row for row, column in enumerate(feature_map.columns)}
    d = feature_map.n_parts

    def settled(expression: Expression, states: States) -> tuple[Masks, Masks]:
        """Where the expression surely holds, and where it surely fails."""
        if isinstance(expression, str):
            if expression not in row_of:
                return np.zeros(len(states), bool), np.ones(len(states), bool)
            row = row_of[expression]
            holds = (states[:, feeders[row]] > 0).any(axis=1) | (feature_map.fixed[row] > 0)
            return holds, (states[:, feeders[row]] < 0).all(axis=1) & ~holds
        true, false = np.array([settled(e, states) for e in expression.operands]).swapaxes(0, 1)
        if expression.operator == "not":
            return false[0], true[0]
        if expression.operator == "and":
            return true.all(axis=0), false.any(axis=0)
        return true.any(axis=0), false.all(axis=0)

    def paths() -> Iterator[tuple[States, Floats]]:
        states = _root_states(1, d)
        words = iter(dict.fromkeys(feeders[np.argsort(feature_map.columns)].ravel().tolist()))
        while len(states):
            true, false = settled(head.expression, states)
            reached = states[true if target else false]
            yield reached, np.ones(len(reached))
            states = states[~(true | false)]
            if len(states):
                word = next(word for word in words if word < d)
                states = _split(states, np.full(len(states), word))

    return _gather(d, paths())


def _walk(pruned: Pruned, feature_map: FeatureMap, roots: Ints) -> Iterator[tuple[States, Ints]]:
    """The states that reach each leaf, level by level.

    A test on a feature that several words feed splits on those words until its outcome is sure.
    That also merges repeated tests and drops contradictory paths.
    """
    feeders, amounts = _feeders(feature_map)
    nodes, states = roots, _root_states(len(roots), feature_map.n_parts)
    first_leaf = 0
    for level in pruned.levels:
        rank = np.empty(len(level.splits) + len(level.leaves), dtype=np.intp)
        rank[level.splits] = np.arange(len(level.splits))
        rank[level.leaves] = -1 - np.arange(len(level.leaves))
        splits = rank[nodes]
        yield states[splits < 0], first_leaf - 1 - splits[splits < 0]
        first_leaf += len(level.leaves)
        states, splits = states[splits >= 0], splits[splits >= 0]
        next_nodes, next_states = [splits[:0]], [states[:0]]
        while len(splits):
            tests = level.tests[splits]
            features = pruned.test_feature[tests]
            known = np.take_along_axis(states, feeders[features], axis=1)
            least, most = (
                feature_map.vectoriser.weigh(
                    feature_map.fixed[features] + (amounts[features] * there).sum(axis=1),
                    feature_map.columns[features],
                ).astype(np.float32)
                > pruned.test_threshold[tests]
                for there in (known > 0, known >= 0)
            )
            sure = least == most
            next_nodes.append(splits[sure] + len(level.splits) * least[sure])
            next_states.append(states[sure])
            undecided = feeders[features[~sure], (known[~sure] == 0).argmax(axis=1)]
            states, splits = _split(states[~sure], undecided), np.tile(splits[~sure], 2)
        nodes, states = np.concatenate(next_nodes), np.concatenate(next_states)
        if not len(nodes):
            return


def _root_states(n: int, d: int) -> States:
    """A last, extra word is always absent. It pads the lists of feeders."""
    states = np.zeros((n, d + 1), dtype=np.int8)
    states[:, d] = -1
    return states


def _split(states: States, words: Ints) -> States:
    if 2 * states.size > _MAX_STATE_CELLS:
        raise TooManyLeaves
    both = np.concatenate([states, states])
    both[np.arange(len(both)), np.tile(words, 2)] = np.repeat([-1, 1], len(states))
    return both


def _feeders(feature_map: FeatureMap) -> tuple[Ints, Floats]:
    """For each feature, the words that feed it and their counts, padded to one width."""
    counts = feature_map.counts
    lengths = np.diff(counts.indptr)
    filled = np.arange(lengths.max(initial=1)) < lengths[:, None]
    words, amounts = np.full(filled.shape, counts.shape[1]), np.zeros(filled.shape)
    words[filled], amounts[filled] = counts.indices, counts.data
    return words, amounts


def _gather(d: int, paths: Iterable[tuple[States, Floats]]) -> Leaves:
    sums: dict[int, Floats] = {0: np.zeros(2 * d + 1)}
    for states, values in paths:
        states, values = states[values != 0, :d], values[values != 0]
        # Columns: the words present, the words absent, and one that every leaf has.
        named = np.concatenate([states > 0, states < 0, np.ones((len(states), 1), bool)], axis=1)
        leaves, columns = np.divmod(np.flatnonzero(named), 2 * d + 1)
        steps = np.repeat([d + 1, 1, 0], [d, d, 1])
        codes = np.bincount(leaves, steps[columns], len(states)).astype(np.intp)
        classes, class_of = np.unique(codes, return_inverse=True)
        cells = class_of[leaves] * (2 * d + 1) + columns
        added = np.bincount(cells, values[leaves], len(classes) * (2 * d + 1)) * 1.0
        for code, row in zip(classes.tolist(), added.reshape(-1, 2 * d + 1), strict=True):
            sums[code] = sums.get(code, 0) + row
    p, q = np.divmod(np.array(list(sums)), d + 1)
    table = np.array(list(sums.values()))
    return Leaves(p, q, table[:, -1], table[:, :d], table[:, d:-1])
