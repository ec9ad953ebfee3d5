"""The nodes and splits of many trees in shared arrays, so that one operation handles a level."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.models.structure.ensembles.tree import Tree

# LightGBM takes any number this small for zero.
_ZERO = float(np.float32(1e-35))


class Splits:
    """Split i sends a row left if `encode(features)[code[i]] <= cut[i]`.

    A numeric feature has two codes. Both are its rank among its thresholds; a missing value is
    lowest in the first and highest in the second. Each distinct categorical split has a code of
    its own, which is 0 for the categories that go left. `features` names each code's feature.
    """

    def __init__(
        self,
        feature: Ints,
        threshold: Floats,
        missing_left: Masks,
        categories: Mapping[int, Sequence[int]],
        zero_is_missing: frozenset[int],
    ) -> None:
        self.code, self.cut = np.zeros((2, len(feature)), dtype=np.intp)
        self._zero_is_missing = zero_is_missing
        self._thresholds: dict[int, Floats] = {}
        self._goes_right: dict[int, Masks] = {}
        owners: list[int] = []
        is_categorical = np.isin(np.arange(len(feature)), list(categories))
        for used, splits in group_by(feature, ~is_categorical):
            self._thresholds[used], ranks = np.unique(threshold[splits], return_inverse=True)
            self.code[splits], self.cut[splits] = len(owners) + ~missing_left[splits], ranks
            owners += [used, used]
        for used, splits in group_by(feature, is_categorical):
            listed = [list(categories[split]) for split in splits.tolist()]
            # The last two entries are for any higher category, and for a missing one.
            table = np.ones((len(splits), max(max(c, default=0) for c in listed) + 3), dtype=bool)
            for goes_right, left in zip(table, listed, strict=True):
                goes_right[left] = False
            table[:, -1] = ~missing_left[splits]
            self._goes_right[used], which = np.unique(table, axis=0, return_inverse=True)
            self.code[splits] = len(owners) + which
            owners += [used] * len(self._goes_right[used])
        self.features = np.array(owners, dtype=np.intp)
        self.cut = self.cut.astype(np.min_scalar_type(self.cut.max(initial=0) + 1))

    def encode(self, features: Floats) -> Ints:
        """From a row of features for each input to a column of codes for each."""
        codes = np.empty((len(self.features), len(features)), dtype=self.cut.dtype)
        at = 0
        for used, thresholds in self._thresholds.items():
            values = features[:, used].astype(float)
            if used in self._zero_is_missing:
                values[np.abs(values) <= _ZERO] = np.nan
            codes[at : at + 2] = thresholds.searchsorted(values)
            codes[at, np.isnan(values)] = 0
            at += 2
        for used, table in self._goes_right.items():
            values = features[:, used]
            entries = np.where(values > -1, values.clip(max=table.shape[1] - 2), -1)
            codes[at : at + len(table)] = table.take(entries.astype(np.intp), axis=1)
            at += len(table)
        return codes


def group_by(keys: Ints, among: Masks) -> list[tuple[int, Ints]]:
    """Each distinct key at the chosen positions, with those of them that hold it."""
    chosen = np.flatnonzero(among)
    order = chosen[keys[chosen].argsort(kind="stable")]
    found, starts = np.unique(keys[order], return_index=True)
    return list(zip(found.tolist(), np.split(order, starts)[1:], strict=True))


class Nodes:
    """The nodes in order of depth, the roots first.

    Every other node stands for one condition: its parent's split went its way. `levels` slices
    these nodes by depth. Each level lists the left children and then, in the same order, the right
    ones. `code`, `cut` and `is_left` state a node's condition in the terms of `Splits`, and
    `column` is the column of the table that it tests. `previous` is the nearest ancestor that
    tests the same column, or -1.
    """

    def __init__(self, trees: Sequence[Tree], column_of_feature: Ints) -> None:
        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        is_split, shift = joined("left") >= 0, np.repeat(roots, sizes)
        left, right = joined("left") + shift, joined("right") + shift
        by_depth, parents, start = [roots], [np.full(len(trees), -1)], 0
        while len(inner := np.flatnonzero(is_split[by_depth[-1]])):
            parents.append(np.tile(start + inner, 2))
            start, splitting = start + len(by_depth[-1]), by_depth[-1][inner]
            by_depth.append(np.concatenate([left[splitting], right[splitting]]))
        order = np.concatenate(by_depth)
        self.n_trees, self.size = len(trees), len(order)
        self.parent = np.concatenate(parents)
        self.levels = [slice(*ends) for ends in pairwise(np.cumsum(list(map(len, by_depth))))]
        self.leaves = np.flatnonzero(~is_split[order])
        self.values: Floats = joined("values")[order[self.leaves]]

        rank = is_split.cumsum() - 1
        self.splits = Splits(
            joined("feature")[is_split],
            joined("threshold")[is_split],
            joined("missing_left")[is_split],
            {
                int(rank[root + node]): listed
                for root, tree in zip(roots, trees, strict=True)
                for node, listed in tree.categories.items()
                if tree.left[node] >= 0
            },
            frozenset().union(*(tree.zero_is_missing for tree in trees)),
        )
        self.column_of_code: Ints = column_of_feature[self.splits.features]
        above = order[self.parent[self.n_trees :]]
        code, for_roots = self.splits.code[rank[above]], (self.n_trees, 0)
        self.code = np.pad(code, for_roots)
        self.cut = np.pad(self.splits.cut[rank[above]], for_roots)
        self.is_left = np.pad(left[above] == order[self.n_trees :], for_roots)
        self.column = np.pad(self.column_of_code[code], for_roots, constant_values=-1)
        self.previous = self._previous()

    def total(self, codes: Ints, values: Floats) -> Floats:
        """For each encoded row, the sum of the leaves' `values` over those that it reaches."""
        children = np.full((2, self.size), -1)
        below = np.arange(self.n_trees, self.size)
        children[self.is_left[below] * 1, self.parent[below]] = below
        at = np.repeat(np.arange(self.n_trees), codes.shape[1])
        moving = np.arange(len(at))
        while len(moving := moving[children[0, at[moving]] >= 0]):
            child = children[0, at[moving]]
            goes_left = codes[self.code[child], moving % codes.shape[1]] <= self.cut[child]
            at[moving] = children[goes_left * 1, at[moving]]
        by_node = np.zeros(self.size)
        by_node[self.leaves] = values
        return np.asarray(by_node[at].reshape(self.n_trees, -1).sum(axis=0))

    def _previous(self) -> Ints:
        previous = np.full(self.size, -1)
        searching = np.arange(self.n_trees, self.size)
        ancestor = self.parent[searching]
        while len(searching):
            is_found = self.column[ancestor] == self.column[searching]
            previous[searching[is_found]] = ancestor[is_found]
            goes_on = ~is_found & (ancestor >= self.n_trees)
            searching, ancestor = searching[goes_on], self.parent[ancestor[goes_on]]
        return previous
