"""Trees, forests and rules on word presence, as sums over their leaves.

A state has one entry a word: +1 if the path needs it present, -1 if absent, 0 if it is free.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Ints, Masks
from explainers.models.glass_box import RuleHead
from explainers.models.glass_box.rules import Expression
from explainers.models.structure.feature_map import FeatureMap
from explainers.models.structure.forest import ForestHead
from explainers.models.structure.forest_bits import Pruned
from explainers.theory.lime.moments import Leaves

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
