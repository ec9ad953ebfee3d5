"""A row's pattern at a leaf: the columns on the leaf's path whose conditions the row fails."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Ints, Masks
from explainers.models.structure.ensembles.nodes import Nodes
from explainers.models.structure.ensembles.splits import group_by
from explainers.models.structure.pipelines import Unreadable

LONGEST_PATH = 32
_BATCH_CELLS, _CACHED_CELLS = 1 << 22, 1 << 16


class Counted(NamedTuple):
    """The distinct `patterns` at some `leaves`, leaf after leaf, and how many rows have each.

    `sizes` says how many patterns each leaf has.
    """

    leaves: Ints
    sizes: Ints
    patterns: Ints
    counts: Ints

    def of(self, is_kept: Masks) -> "Counted":
        """The same for the leaves that are kept."""
        among = is_kept.repeat(self.sizes)
        return Counted(
            self.leaves[is_kept], self.sizes[is_kept], self.patterns[among], self.counts[among]
        )


class Paths:
    """The distinct columns on the way to each leaf. Bit s of a pattern is `columns[leaf, s]`."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        slots, lengths = np.zeros((2, nodes.size), dtype=np.intp)
        self._tree = np.arange(nodes.size)
        for level in nodes.levels:
            previous, before = nodes.previous[level], lengths[nodes.parent[level]]
            slots[level] = np.where(previous < 0, before, slots[previous])
            lengths[level] = before + (previous < 0)
            self._tree[level] = self._tree[nodes.parent[level]]
        self.lengths = lengths[nodes.leaves]
        longest = int(self.lengths.max())
        if longest > LONGEST_PATH:
            raise Unreadable(f"a path in its trees tests more than {LONGEST_PATH} columns")
        self._bits = (1 << slots).astype(np.min_scalar_type((1 << longest) - 1))
        self.columns = np.zeros((len(nodes.leaves), longest), dtype=np.intp)
        leaves, at = np.arange(len(nodes.leaves)), nodes.leaves
        while (is_below := at >= nodes.n_trees).any():
            leaves, at = leaves[is_below], at[is_below]
            self.columns[leaves, slots[at]] = nodes.column[at]
            at = nodes.parent[at]

    def patterns(self, codes: Ints) -> Iterator[Ints]:
        """Batches of patterns, each with a row for each leaf and a column for each encoded row."""
        return self._patterns(codes, np.arange(self._nodes.size), self._nodes.leaves)

    def counted(self, codes: Ints) -> Iterator[Counted]:
        """The patterns of these encoded rows, a few trees at a time."""
        nodes = self._nodes
        block_of_tree = np.bincount(self._tree).cumsum() * codes.shape[1] // _BATCH_CELLS
        block, everywhere = block_of_tree[self._tree], np.ones(nodes.size, dtype=bool)
        members = group_by(block, everywhere)
        leaves = group_by(block[nodes.leaves], everywhere[nodes.leaves])
        for (_, some_nodes), (_, some_leaves) in zip(members, leaves, strict=True):
            batches = self._patterns(codes, some_nodes, nodes.leaves[some_leaves])
            # Numbering each leaf's possible patterns after the last leaf's gives one set of keys.
            starts = np.append(0, np.cumsum(1 << self.lengths[some_leaves]))
            is_dense = starts[-1] <= min(len(some_leaves) * codes.shape[1], 2 * _BATCH_CELLS)
            keys, counts = (_by_histogram if is_dense else _by_sorting)(batches, starts)
            sizes = np.diff(keys.searchsorted(starts))
            yield Counted(
                some_leaves,
                sizes,
                (keys - starts[:-1].repeat(sizes)).astype(self._bits.dtype),
                counts.astype(np.min_scalar_type(codes.shape[1])),
            )

    def _patterns(self, codes: Ints, members: Ints, leaves: Ints) -> Iterator[Ints]:
        """The patterns at these leaves. `members` are all the nodes of their trees."""
        nodes = self._nodes
        parent, code, cut = (
            members.searchsorted(nodes.parent[members]),
            nodes.code[members],
            nodes.cut[members, None],
        )
        bits = self._bits[members, None]
        starts = members.searchsorted([*(level.start for level in nodes.levels), nodes.size])
        size = max(1, 2 * _BATCH_CELLS // len(members))
        for first in range(0, codes.shape[1], size):
            some = codes[:, first : first + size]
            found = np.zeros((len(members), some.shape[1]), dtype=bits.dtype)
            for start, stop in pairwise(np.unique(starts).tolist()):
                left, right = slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)
                above, goes_left = found[parent[left]], bits[left] * (some[code[left]] <= cut[left])
                found[left], found[right] = above | (goes_left ^ bits[left]), above | goes_left
            yield found[members.searchsorted(leaves)]


def _by_histogram(batches: Iterable[Ints], starts: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in ascending order, and how often each occurs."""
    counts = np.zeros(starts[-1], dtype=np.intp)
    for patterns in batches:
        # A few leaves at a time keep the keys and their counts in the processor's cache.
        step = max(1, _CACHED_CELLS // patterns.shape[1])
        for first in range(0, len(patterns), step):
            ends = starts[first : first + step + 1]
            keys = patterns[first : first + step] + (ends[:-1] - ends[0])[:, None]
            counts[ends[0] : ends[-1]] += np.bincount(keys.ravel(), minlength=ends[-1] - ends[0])
    keys = np.flatnonzero(counts > 0)
    return keys, counts[keys]


def _by_sorting(batches: Iterable[Ints], starts: Ints) -> tuple[Ints, Ints]:
    """The same, for paths so long that most of their patterns never occur."""
    keys, counts = [], []
    for patterns in batches:
        # For one or two bytes, the stable sort is a radix sort.
        patterns.sort(axis=1, kind="stable" if patterns.itemsize <= 2 else None)
        is_first = np.ones(patterns.shape, dtype=bool)
        np.not_equal(patterns[:, 1:], patterns[:, :-1], out=is_first[:, 1:])
        firsts = np.flatnonzero(is_first)
        keys.append(starts[firsts // patterns.shape[1]] + patterns.take(firsts))
        counts.append(np.diff(firsts, append=patterns.size))
    if len(keys) == 1:
        return keys[0], counts[0]
    merged, which = np.unique(np.concatenate(keys), return_inverse=True)
    return merged, np.bincount(which, np.concatenate(counts)).astype(np.intp)
