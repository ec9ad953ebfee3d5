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

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.models.structure.ensembles.nodes import Nodes
from explainers.models.structure.pipelines import Unreadable

# Limits on the work: leaves times reference rows, distinct patterns kept, and columns on a path.
_MOST_PAIRS = 400_000_000
_MOST_PATTERNS = 12_000_000
_LONGEST_PATH = 32

_BATCH_CELLS = 1 << 24
_TABLE_CELLS = 1 << 23
_LONGEST_TABULATED = 9
_TOO_LARGE = "its trees have too many leaves to compare with every reference row"


class Paths:
    """The distinct columns on the way to each leaf. Bit s of a pattern is `columns[leaf, s]`."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        slots, lengths = np.zeros((2, nodes.size), dtype=np.intp)
        for level in nodes.levels:
            previous, before = nodes.previous[level], lengths[nodes.parent[level]]
            slots[level] = np.where(previous < 0, before, slots[previous])
            lengths[level] = before + (previous < 0)
        self.lengths = lengths[nodes.leaves]
        longest = int(self.lengths.max())
        if longest > _LONGEST_PATH:
            raise Unreadable(f"a path in its trees tests more than {_LONGEST_PATH} columns")
        self._bits = (1 << slots).astype(np.min_scalar_type((1 << longest) - 1))
        self.columns = np.zeros((len(nodes.leaves), longest), dtype=np.intp)
        leaves, at = np.arange(len(nodes.leaves)), nodes.leaves
        while (is_below := at >= nodes.n_trees).any():
            leaves, at = leaves[is_below], at[is_below]
            self.columns[leaves, slots[at]] = nodes.column[at]
            at = nodes.parent[at]

    def patterns(self, codes: Ints) -> Iterator[Ints]:
        """Batches of patterns, each with a row for each leaf and a column for each encoded row."""
        nodes = self._nodes
        size = max(1, _BATCH_CELLS // (nodes.size * self._bits.itemsize))
        for start in range(0, codes.shape[1], size):
            some = np.ascontiguousarray(codes[:, start : start + size])
            found = np.zeros((nodes.size, some.shape[1]), dtype=self._bits.dtype)
            for level in nodes.levels:
                middle = (level.start + level.stop) // 2
                left, right = slice(level.start, middle), slice(middle, level.stop)
                bits, above = self._bits[left, None], found[nodes.parent[left]]
                goes_left = bits * (some[nodes.code[left]] <= nodes.cut[left, None])
                found[left], found[right] = above | (goes_left ^ bits), above | goes_left
            yield found[nodes.leaves]


class TreeShapley:
    """`reference` gives the `n_rows` reference rows in batches, as `nodes.splits` encodes them."""

    def __init__(self, nodes: Nodes, reference: Iterable[Ints], n_rows: int, d: int) -> None:
        if len(nodes.leaves) * n_rows > _MOST_PAIRS:
            raise Unreadable(_TOO_LARGE)
        self._paths, self._d = Paths(nodes), d
        patterns = (batch for codes in reference for batch in self._paths.patterns(codes))
        leaves, seen, counts = _count(patterns)
        shares = counts / n_rows
        self.reach = np.bincount(leaves[seen == 0], shares[seen == 0], len(nodes.leaves))

        # For short paths, the answer to every pattern of the instance is tabulated.
        lengths, cells = self._paths.lengths, 0
        self._tables: list[tuple[Ints, Floats]] = []
        is_listed = lengths > 0
        for length in range(1, _LONGEST_TABULATED + 1):
            group = np.flatnonzero(lengths == length)
            cells += len(group) * length << length
            if len(group) and cells <= _TABLE_CELLS:
                among = lengths[leaves] == length
                frequencies = np.zeros((len(group), 1 << length))
                frequencies[group.searchsorted(leaves[among]), seen[among]] = shares[among]
                self._tables.append((group, frequencies @ _leaf_games(length)))
                is_listed[group] = False
        among = is_listed[leaves]
        self._leaves, self._seen, self._shares = leaves[among], seen[among], shares[among]

    def values(self, codes: Ints, leaf_values: Floats) -> Floats:
        """The Shapley values of these encoded rows, with a row for each."""
        batches = []
        for patterns in self._paths.patterns(codes):
            found = self._from_tables(patterns, leaf_values)
            if len(self._leaves):
                found += [self._from_list(own, leaf_values) for own in patterns.T.copy()]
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

    def _from_list(self, own: Ints, leaf_values: Floats) -> Floats:
        """What the leaves with long paths add, for one row's patterns."""
        apart = np.flatnonzero(self._seen & own.take(self._leaves) == 0)
        leaves, seen = self._leaves.take(apart).astype(np.intp), self._seen.take(apart)
        needed, barred = np.bitwise_count(seen), np.bitwise_count(own).take(leaves)
        shares, weights = self._shares.take(apart), _shapley_weights()
        gains = shares * weights[needed, barred]
        losses = np.bincount(leaves, shares * weights[barred, needed], len(own))
        found = np.zeros(self._d)
        for slot, columns in enumerate(self._paths.columns.T):
            net = np.bincount(leaves, gains * (seen >> slot & 1), len(own))
            found += np.bincount(columns, (net - losses * (own >> slot & 1)) * leaf_values, self._d)
        return found


def _count(batches: Iterable[Ints]) -> tuple[Ints, Ints, Floats]:
    """Each distinct pair of a leaf and a pattern, and how many rows have it."""
    keys: list[np.ndarray] = []
    counts: list[np.ndarray] = []

    def merge() -> None:
        joined = np.concatenate(keys)
        # Each batch is sorted already, and a stable sort makes use of that.
        order = joined.argsort(kind="stable")
        joined = joined[order]
        starts = np.flatnonzero(np.append(True, joined[1:] != joined[:-1]))
        if len(starts) > _MOST_PATTERNS:
            raise Unreadable(_TOO_LARGE)
        keys[:], counts[:] = (
            [joined[starts]],
            [np.add.reduceat(np.concatenate(counts)[order], starts)],
        )

    for patterns in batches:
        # For one or two bytes, the stable sort is a radix sort.
        patterns.sort(axis=1, kind="stable" if patterns.itemsize <= 2 else None)
        is_first = np.ones(patterns.shape, dtype=bool)
        np.not_equal(patterns[:, 1:], patterns[:, :-1], out=is_first[:, 1:])
        starts = np.flatnonzero(is_first)
        keys.append(starts // patterns.shape[1] << _LONGEST_PATH | patterns.take(starts))
        counts.append(np.diff(starts, append=patterns.size).astype(np.int32))
        if sum(map(len, keys[1:])) > _MOST_PATTERNS // 3:
            merge()
    merge()
    return (keys[0] >> _LONGEST_PATH).astype(np.int32), keys[0].astype(patterns.dtype), counts[0]


@cache
def _shapley_weights() -> Floats:
    """Entry [a, b] is (a - 1)! b! / (a + b)!.

    It is the Shapley value of each of a players who are all needed, where any of b others spoils
    the game. Each of those others gets minus entry [b, a].
    """
    sizes = range(_LONGEST_PATH + 1)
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
