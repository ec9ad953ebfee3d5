"""Trees and forests, pruned to one text's words and run on 64 masks at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.models.bag_of_words import Layout
from explainers.models.heads import FastPath, Head
from explainers.models.outputs import Outputs

_BLOCK_CELLS = 1 << 17
_MAX_BITSET_WORDS = 1 << 21


@dataclass(frozen=True)
class Level:
    """The nodes at one depth of every pruned tree.

    The next level holds the low child of each split, and then the high child of each.
    """

    splits: Ints
    leaves: Ints
    tests: Ints


@dataclass(frozen=True)
class Pruned:
    """A test passes when feature `test_feature` of the layout exceeds `test_threshold`.

    Leaves are listed level by level, each as its node in the whole forest.
    """

    levels: list[Level]
    test_feature: Ints
    test_threshold: NDArray[np.float32]
    leaf_nodes: Ints


class ForestHead(Head):
    """Trees that average their leaves, as one array of nodes in depth-first order.

    A word that the text lacks always sends a sample to the next node in that order. So pruning
    is a search for the next node that is a leaf or tests one of the text's words.
    """

    def __init__(self, trees: Sequence[Any], n_features: int) -> None:
        sizes = [tree.node_count for tree in trees]
        self.roots: Ints = np.cumsum([0, *sizes[:-1]])
        self._n_features = n_features
        self._latest: tuple[Ints, Pruned, _Votes] | None = None
        feature = np.concatenate([tree.feature for tree in trees])
        self._feature = np.where(feature < 0, n_features, feature)
        self._high = np.concatenate([t.children_right for t in trees]) + self.roots.repeat(sizes)
        # scikit-learn compares single-precision features with double-precision thresholds.
        exact = np.concatenate([tree.threshold for tree in trees])
        near = exact.astype(np.float32)
        self._threshold = np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        self._outcomes, self._outcome_of = np.unique(
            values * (feature < 0)[:, None], axis=0, return_inverse=True
        )

    @staticmethod
    def reads(tree: Any) -> bool:
        splits = np.flatnonzero(tree.children_left >= 0)
        in_order = (tree.children_left[splits] == splits + 1).all()
        return bool(in_order and (tree.threshold[splits] >= 0).all())

    def leaf_values(self, nodes: Ints) -> Floats:
        """What each of these leaves adds to each class's probability."""
        return np.asarray(self._outcomes[self._outcome_of[nodes]] / len(self.roots))

    def pruned(self, layout: Layout) -> Pruned:
        return self._plan(layout)[0]

    def _prune(self, layout: Layout) -> Pruned:
        local = np.full(self._n_features + 1, -1)
        local[layout.columns] = np.arange(len(layout.columns))
        is_stop = local >= 0
        is_stop[-1] = True
        stops = np.flatnonzero(is_stop.take(self._feature))
        shapes, split_nodes, leaf_nodes = [], [], []
        nodes = self.roots
        while len(nodes):
            nodes = stops[stops.searchsorted(nodes)]
            is_leaf = self._feature[nodes] == self._n_features
            splits, leaves = (~is_leaf).nonzero()[0], is_leaf.nonzero()[0]
            shapes.append((splits, leaves))
            leaf_nodes.append(nodes[leaves])
            split_nodes.append(nodes := nodes[splits])
            nodes = np.concatenate([nodes + 1, self._high[nodes]])
        split = np.concatenate(split_nodes)
        codes = local[self._feature[split]] << 32 | self._threshold[split].view(np.uint32)
        tests, test_of = np.unique(codes, return_inverse=True)
        by_level = np.split(test_of, np.cumsum([len(nodes) for nodes in split_nodes[:-1]]))
        return Pruned(
            [Level(*shape, used) for shape, used in zip(shapes, by_level, strict=True)],
            tests >> 32,
            tests.astype(np.uint32).view(np.float32),
            np.concatenate(leaf_nodes),
        )

    def restrict(self, layout: Layout) -> FastPath:
        pruned, votes = self._plan(layout)
        block = 64 * max(1, _MAX_BITSET_WORDS // len(pruned.leaf_nodes))

        def run(masks: Masks) -> Outputs:
            features = layout.features(masks).astype(np.float32)
            sums = []
            for start in range(0, len(masks), block):
                some = features[:, start : start + block]
                sums.append(votes.add_up(_reach(pruned, len(self.roots), some), some.shape[1]))
            return Outputs.of(np.concatenate(sums).T / len(self.roots))

        return run

    def _plan(self, layout: Layout) -> "tuple[Pruned, _Votes]":
        """The views of one text hold the same words, so they share the latest pruning."""
        latest = self._latest
        if latest is None or not np.array_equal(latest[0], layout.columns):
            pruned = self._prune(layout)
            tree_of = self.roots.searchsorted(pruned.leaf_nodes, side="right") - 1
            votes = _Votes(tree_of, self._outcome_of[pruned.leaf_nodes], self._outcomes)
            latest = self._latest = layout.columns, pruned, votes
        return latest[1:]


def _reach(pruned: Pruned, n_trees: int, features: NDArray[np.float32]) -> Bits:
    """For each leaf, the set of samples that end in it, one bit a sample."""
    n = features.shape[1]
    width = -(-n // 64)
    passed = np.zeros((len(pruned.test_feature), 8 * width), dtype=np.uint8)
    block = max(1, _BLOCK_CELLS // n)
    for start in range(0, len(passed), block):
        some = slice(start, start + block)
        exceeds = features[pruned.test_feature[some]] > pruned.test_threshold[some, None]
        passed[some, : -(-n // 8)] = np.packbits(exceeds, axis=1)
    tests = passed.view(np.uint64)
    reaching = np.full((n_trees, width), ~np.uint64(0))
    at_leaves = []
    for level in pruned.levels:
        at_leaves.append(reaching.take(level.leaves, axis=0))
        parents = reaching.take(level.splits, axis=0)
        high = parents & tests.take(level.tests, axis=0)
        reaching = np.concatenate([parents ^ high, high])
    return np.concatenate(at_leaves)


class _Votes:
    """Turns the leaves' sets of samples into the sum of the trees' outcomes.

    Each tree numbers its distinct outcomes, and the sets are merged into one for each binary
    digit of that number. Only those few are unpacked, however many leaves there are.
    """

    def __init__(self, tree_of: Ints, outcome_of: Ints, outcomes: Floats) -> None:
        pairs, pair_of = np.unique(tree_of * len(outcomes) + outcome_of, return_inverse=True)
        self._values = outcomes[pairs % len(outcomes)]
        self._first = np.unique(pairs // len(outcomes), return_index=True)[1]
        number = pair_of - self._first[tree_of]
        by_tree = np.argsort(tree_of)
        self._digits = []
        for digit in range(int(number.max()).bit_length()):
            leaves = by_tree[number[by_tree] >> digit & 1 == 1]
            self._digits.append((leaves, *np.unique(tree_of[leaves], return_index=True)))

    def add_up(self, at_leaves: Bits, n: int) -> Floats:
        kind = np.min_scalar_type(len(self._values))
        chosen = self._first.astype(kind)[:, None].repeat(n, axis=1)
        for digit, (leaves, trees, starts) in enumerate(self._digits):
            merged = np.bitwise_or.reduceat(at_leaves.take(leaves, axis=0), starts)
            bits = np.unpackbits(merged.view(np.uint8), axis=1, count=n)
            chosen[trees] += bits * kind.type(1 << digit)
        total = np.zeros((n, self._values.shape[1]))
        block = max(1, _BLOCK_CELLS // (4 * n))
        for start in range(0, len(chosen), block):
            total += self._values.take(chosen[start : start + block], axis=0).sum(axis=0)
        return total
