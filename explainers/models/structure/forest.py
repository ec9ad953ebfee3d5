"""Trees and forests, pruned to one text's words and evaluated on bitsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.models.predictions import Predictions
from explainers.models.structure.feature_map import FeatureMap, as_columns
from explainers.models.structure.heads import FastPath, Head

# Running a pruned forest on sets of samples, with one bit for each sample.

Octets = NDArray[np.uint8]

_BLOCK_CELLS = 1 << 17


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


class Tests:
    """Which samples pass each test of a pruned forest.

    A switched feature is its value over the sample's length. So it passes when its part is kept
    and the length is under a limit, and with samples in order of length those are the first few.
    """

    def __init__(self, pruned: Pruned, feature_map: FeatureMap) -> None:
        self._feature_map, own = feature_map, feature_map.switched
        parts, rows = np.zeros((2, len(feature_map.columns)), dtype=np.intp)
        values = np.zeros(len(feature_map.columns))
        parts[own.features], values[own.features] = own.parts, own.values
        rows[feature_map.shared] = 1 + np.arange(len(feature_map.shared))
        features, thresholds = pruned.test_feature, pruned.test_threshold
        # In single precision, a feature exceeds a threshold from half-way to the next number.
        half_way = (thresholds.astype(float) + np.nextafter(thresholds, np.float32(np.inf))) / 2
        self._parts, self._longest = parts[features], values[features] / half_way
        self._shared = rows[features].nonzero()[0]
        self._shared_rows = rows[features[self._shared]] - 1
        self._shared_thresholds = thresholds[self._shared, None]

    def __call__(self, masks: Masks) -> tuple[Bits, Ints]:
        """A set for each test, and the samples' order in those sets."""
        shared, lengths = self._measured(masks)
        # Padding to whole words with copies of the last sample keeps every array rectangular.
        order = lengths.argsort()
        padded = order.take(np.arange(-(-len(order) // 64) * 64), mode="clip")
        lengths = lengths.take(padded)
        by_part = np.packbits(np.ascontiguousarray(masks.take(padded, axis=0).T), axis=1)
        passed = _firsts(lengths.searchsorted(self._longest), by_part.shape[1]).view(np.uint64)
        passed &= by_part.view(np.uint64).take(self._parts, axis=0)
        if not len(self._shared):
            return passed, order
        features = (shared.take(padded, axis=1) / lengths).astype(np.float32)
        block = max(1, _BLOCK_CELLS // len(padded))
        for start in range(0, len(self._shared), block):
            some = slice(start, start + block)
            exceeds = features.take(self._shared_rows[some], 0) > self._shared_thresholds[some]
            passed[self._shared[some]] = np.packbits(exceeds, axis=1).view(np.uint64)
        return passed, order

    def _measured(self, masks: Masks) -> tuple[Floats, Floats]:
        """The shared features and the lengths, worked out in blocks that stay in the cache."""
        block, shared, lengths = max(64, _BLOCK_CELLS // (4 * masks.shape[1])), [], []
        for start in range(0, len(masks), block):
            kept = as_columns(masks[start : start + block])
            shared.append(self._feature_map.shared_features(kept))
            lengths.append(self._feature_map.lengths(kept, shared[-1]))
        return np.concatenate(shared, axis=1), np.concatenate(lengths)


def _firsts(counts: Ints, width: int) -> Octets:
    """For each count, the set of that many first samples: a window on a row of ones, then zeros."""
    edges = np.zeros((8, 2 * width + 1), dtype=np.uint8)
    edges[:, :width] = 255
    edges[:, width] = 0xFF00 >> np.arange(8) & 255
    windows = as_strided(edges, (8, width + 1, width), (2 * width + 1, 1, 1))
    return np.ascontiguousarray(windows[counts & 7, width - (counts >> 3)])


def reach(pruned: Pruned, n_trees: int, passed: Bits) -> Bits:
    """For each leaf, the set of samples that end in it."""
    reaching = np.full((n_trees, passed.shape[1]), ~np.uint64(0))
    at_leaves = []
    for level in pruned.levels:
        at_leaves.append(reaching.take(level.leaves, axis=0))
        parents = reaching.take(level.splits, axis=0)
        high = parents & passed.take(level.tests, axis=0)
        reaching = np.concatenate([parents ^ high, high])
    return np.concatenate(at_leaves)


class Votes:
    """Turns the leaves' sets of samples into the sum of the trees' outcomes.

    Each tree numbers its distinct outcomes, and the sets are merged into one for each binary
    digit of that number. Only those few are unpacked, however many leaves there are.
    """

    def __init__(self, tree_of: Ints, outcome_of: Ints, outcomes: Floats) -> None:
        pairs, pair_of = np.unique(tree_of * len(outcomes) + outcome_of, return_inverse=True)
        self._values = outcomes[pairs % len(outcomes)]
        self._first = _starts(pairs // len(outcomes))
        number = pair_of - self._first[tree_of]
        by_tree = np.argsort(tree_of)
        self._digits = []
        for digit in range(int(number.max()).bit_length()):
            leaves = by_tree[number[by_tree] >> digit & 1 == 1]
            starts = _starts(tree_of[leaves])
            self._digits.append((leaves, tree_of[leaves[starts]], starts))
        self._change = self._common_change()

    def add_up(self, at_leaves: Bits, n: int) -> Floats:
        """A row for each class, and a column for each of the first n samples."""
        if self._change is not None:
            bits = self._bits(0, at_leaves, n)
            changed = bits.sum(axis=0, dtype=np.min_scalar_type(len(bits)))
            start = self._values[self._first].sum(axis=0)
            return np.asarray(start[:, None] + self._change[:, None] * changed)
        kind = np.min_scalar_type(len(self._values))
        chosen = self._first.astype(kind)[:, None].repeat(n, axis=1)
        for digit, (_, trees, _) in enumerate(self._digits):
            chosen[trees] += self._bits(digit, at_leaves, n) * kind.type(1 << digit)
        total = np.zeros((n, self._values.shape[1]))
        block = max(1, _BLOCK_CELLS // (4 * n))
        for start in range(0, len(chosen), block):
            total += self._values.take(chosen[start : start + block], axis=0).sum(axis=0)
        return total.T

    def _common_change(self) -> Floats | None:
        """Between two classes, full-grown trees all move one whole vote, and need only counting."""
        if len(self._digits) != 1:
            return None
        first = self._first[self._digits[0][1]]
        changes: Floats = self._values[first + 1] - self._values[first]
        return changes[0] if (changes == changes[0]).all() else None

    def _bits(self, digit: int, at_leaves: Bits, n: int) -> Octets:
        leaves, _, starts = self._digits[digit]
        merged = np.bitwise_or.reduceat(at_leaves.take(leaves, axis=0), starts)
        return np.unpackbits(merged.view(np.uint8), axis=1, count=n)


def _starts(ordered: Ints) -> Ints:
    """Where each run of equal numbers begins."""
    return np.concatenate([[0], 1 + (ordered[1:] != ordered[:-1]).nonzero()[0]])


# Pruning.

_MAX_BITSET_WORDS = 1 << 21


class ForestHead(Head):
    """Trees that average their leaves, as one array of nodes in depth-first order.

    A word that the text lacks always sends a sample to the next node in that order. So pruning
    is a search for the next node that is a leaf or tests one of the text's words.
    """

    def __init__(self, trees: Sequence[Any], n_features: int) -> None:
        sizes = [tree.node_count for tree in trees]
        self.roots: Ints = np.cumsum([0, *sizes[:-1]])
        self._n_features = n_features
        self._latest: tuple[Ints, Pruned, Votes] | None = None
        feature = np.concatenate([tree.feature for tree in trees])
        self._feature = np.where(feature < 0, n_features, feature)
        self._by_feature = self._feature.argsort()
        self._starts = self._feature[self._by_feature].searchsorted(np.arange(n_features + 1))
        leaves = np.flatnonzero(feature < 0)
        self._next_leaf = leaves.repeat(np.diff(leaves, prepend=-1))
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

    def pruned(self, feature_map: FeatureMap) -> Pruned:
        return self._plan(feature_map)[0]

    def _prune(self, feature_map: FeatureMap) -> Pruned:
        local = np.empty(self._n_features, dtype=np.intp)
        local[feature_map.columns] = np.arange(len(feature_map.columns))
        starts, ends = self._starts[feature_map.columns], self._starts[feature_map.columns + 1]
        tested = (
            self._by_feature[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)
        )
        stops = np.sort(np.concatenate([*tested, [len(self._feature)]]))
        shapes, split_nodes, leaf_nodes = [], [], []
        nodes = self.roots
        while len(nodes):
            next_test, next_leaf = (
                stops.take(stops.searchsorted(nodes)),
                self._next_leaf.take(nodes),
            )
            nodes, is_leaf = np.minimum(next_test, next_leaf), next_leaf < next_test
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

    def restrict(self, feature_map: FeatureMap) -> FastPath:
        pruned, votes = self._plan(feature_map)
        block = 64 * max(1, _MAX_BITSET_WORDS // len(pruned.leaf_nodes))
        tests = Tests(pruned, feature_map)

        def run(masks: Masks) -> Predictions:
            shares = []
            for start in range(0, len(masks), block):
                passed, order = tests(masks[start : start + block])
                place = np.empty_like(order)
                place[order] = np.arange(len(order))
                sums = votes.add_up(reach(pruned, len(self.roots), passed), len(order))
                shares.append(sums.take(place, axis=1) / len(self.roots))
            return Predictions.of(np.concatenate(shares, axis=1))

        return run

    def _plan(self, feature_map: FeatureMap) -> tuple[Pruned, Votes]:
        """The views of one text hold the same words, so they share the latest pruning."""
        latest = self._latest
        if latest is None or not np.array_equal(latest[0], feature_map.columns):
            pruned = self._prune(feature_map)
            tree_of = self.roots.searchsorted(pruned.leaf_nodes, side="right") - 1
            votes = Votes(tree_of, self._outcome_of[pruned.leaf_nodes], self._outcomes)
            latest = self._latest = feature_map.columns, pruned, votes
        return latest[1:]
