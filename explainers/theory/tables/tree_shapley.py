"""Shapley values of a sum over leaves, against every reference row (Lundberg et al. 2020).

A row's pattern at a leaf is the set of the path's columns on which it fails the leaf's conditions.
Take the instance's pattern B and a reference row's pattern A. If they overlap, no mixture of the
two rows reaches the leaf. Otherwise a coalition reaches it by holding all of A and none of B, a
game whose Shapley values have a closed form. So the reference rows matter only through how often
each pattern occurs, which is counted once (the idea of Wettenstein's woodelf).
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.models.structure.ensembles.nodes import Nodes, group_by
from explainers.models.structure.pipelines import Unreadable

# A row's pattern at a leaf: the columns on the leaf's path whose conditions the row fails.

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


# From the patterns to Shapley values.

# Limits on the work: leaves times reference rows, and distinct patterns kept.
_MOST_PAIRS = 500_000_000
_MOST_PATTERNS = 40_000_000

_TABLE_CELLS = 1 << 23
_LONGEST_TABULATED = 9
_SHORT_LIST = 20_000
_TOO_LARGE = "its trees have too many leaves to compare with every reference row"


class TreeShapley:
    """`reference` holds the codes of the reference rows, which have `d` columns.

    `reach` is the share of them that reaches each leaf.
    """

    def __init__(self, nodes: Nodes, reference: Ints, d: int) -> None:
        self._paths, self._d, self._n_rows = Paths(nodes), d, reference.shape[1]
        self.reach = np.zeros(len(nodes.leaves))
        # For short paths, the answer to every pattern of the instance goes into a table. The
        # reference rows' patterns at the other leaves are listed.
        lengths = self._paths.lengths
        cells = np.bincount(lengths) * (sizes := np.arange(lengths.max() + 1)) << sizes
        tabulated = sizes[(cells.cumsum() <= _TABLE_CELLS) & (sizes <= _LONGEST_TABULATED)]
        groups = {k: np.flatnonzero(lengths == k) for k in tabulated.tolist() if cells[k]}
        frequencies = {k: np.zeros((len(group), 1 << k)) for k, group in groups.items()}
        self._listed: list[Counted] = []
        n_leaves = n_patterns = 0
        for found in self._paths.counted(reference):
            n_leaves, n_patterns = n_leaves + len(found.leaves), n_patterns + len(found.patterns)
            # The first trees predict the rest, so that too large a forest is refused at once.
            if n_patterns / n_leaves * len(lengths) > _MOST_PATTERNS:
                raise Unreadable(_TOO_LARGE)
            firsts = found.sizes.cumsum() - found.sizes
            is_reached = found.patterns[firsts] == 0
            self.reach[found.leaves] = is_reached * found.counts[firsts] / self._n_rows
            for k, group in groups.items():
                some = found.of(lengths[found.leaves] == k)
                places = group.searchsorted(some.leaves).repeat(some.sizes)
                frequencies[k][places, some.patterns] = some.counts / self._n_rows
            if (is_listed := lengths[found.leaves] > tabulated.max()).any():
                self._listed.append(found.of(is_listed))
        self._listed = _joined(self._listed)
        self._tables = [(group, frequencies[k] @ _leaf_games(k)) for k, group in groups.items()]

    def values(self, codes: Ints, leaf_values: Floats) -> Floats:
        """The Shapley values of these encoded rows, with a row for each."""
        batches = []
        for patterns in self._paths.patterns(codes):
            found = self._from_tables(patterns, leaf_values)
            for listed in self._listed:
                by_row = np.ascontiguousarray(patterns[listed.leaves].T)
                found += [self._from_list(listed, own, leaf_values) for own in by_row]
            batches.append(found)
        return np.concatenate(batches)

    def _from_tables(self, patterns: Ints, leaf_values: Floats) -> Floats:
        from scipy.sparse import csc_array

        found = np.zeros((self._d, patterns.shape[1]))
        for group, tables in self._tables:
            entries = patterns[group] + tables.shape[2] * np.arange(len(group))[:, None]
            for slot, table in enumerate(tables):
                cells = leaf_values[group], self._paths.columns[group, slot]
                to_columns = csc_array((*cells, np.arange(len(group) + 1)), (self._d, len(group)))
                found += to_columns @ table.take(entries)
        return found.T

    def _from_list(self, listed: Counted, own: Ints, leaf_values: Floats) -> Floats:
        """What these leaves add, for one row's patterns at them."""
        apart = np.flatnonzero(listed.patterns & own.repeat(listed.sizes) == 0)
        n_apart = np.diff(apart.searchsorted(listed.sizes.cumsum()), prepend=0)
        is_used = n_apart > 0
        leaves, own, n_apart = listed.leaves[is_used], own[is_used], n_apart[is_used]
        seen, counts = listed.patterns.take(apart), listed.counts.take(apart)
        needed, barred = np.bitwise_count(seen), np.bitwise_count(own).repeat(n_apart)
        firsts, weights = n_apart.cumsum() - n_apart, _shapley_weights()
        gains = counts * weights[needed, barred]
        losses = np.add.reduceat(counts * weights[barred, needed], firsts)
        found, values = np.zeros(self._d), leaf_values[leaves] / self._n_rows
        for slot, columns in enumerate(self._paths.columns[leaves].T):
            net = np.add.reduceat(gains * (seen >> slot & 1), firsts) - losses * (own >> slot & 1)
            found += np.bincount(columns, net * values, self._d)
        return found


def check_size(nodes: Nodes, n_rows: int) -> None:
    if len(nodes.leaves) * n_rows > _MOST_PAIRS:
        raise Unreadable(_TOO_LARGE)


def _joined(lists: list[Counted]) -> list[Counted]:
    """One list in place of many short ones, which would each cost a round of array operations."""
    if sum(len(listed.patterns) for listed in lists) >= _SHORT_LIST * len(lists):
        return lists
    return [Counted(*map(np.concatenate, zip(*lists, strict=True)))]


@cache
def _shapley_weights() -> Floats:
    """Entry [a, b] is (a - 1)! b! / (a + b)!.

    It is the Shapley value of each of a players who are all needed, where any of b others spoils
    the game. Each of those others gets minus entry [b, a].
    """
    sizes = range(LONGEST_PATH + 1)
    return np.array([[1 / (a * math.comb(a + b, a)) if a else 0.0 for b in sizes] for a in sizes])


def _leaf_games(length: int) -> Floats:
    """Shapley values at a leaf of value 1, by column, reference pattern and instance's pattern."""
    own = np.arange(1 << length)
    seen, slots = own[:, None], np.arange(length)[:, None, None]
    needed, barred, weights = np.bitwise_count(seen), np.bitwise_count(own), _shapley_weights()
    gains, losses = weights[needed, barred], weights[barred, needed]
    return np.asarray(
        (seen & own == 0) * ((seen >> slots & 1) * gains - (own >> slots & 1) * losses)
    )
