"""Running a pruned forest on sets of samples, with one bit for each sample."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.models.structure.feature_map import FeatureMap, as_columns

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
