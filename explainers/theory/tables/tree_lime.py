"""LIME's limit for a sum over leaves (Garreau and von Luxburg 2020).

LIME samples the columns independently, and its kernel keeps them so. The probability of reaching a
leaf is then a product over the columns, and a column's weight is the mean output given the
instance's bin, minus the mean given another bin.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.results import Attribution
from explainers.game.bins import Bins
from explainers.models.structure.ensembles.nodes import Nodes
from explainers.models.structure.ensembles.splits import group_by
from explainers.models.structure.pipelines import Unreadable
from explainers.theory.tables.cells import Cells

_MOST_LISTED_CELLS = 60_000_000
# At a very narrow bandwidth, the probability of the instance's bin would round to 1.
_NEARLY_ONE = 1 - 1e-12


class _CellSets(Protocol):
    """For each node that tests a column, the cells that pass all its path's tests of it."""

    def probabilities(self, masses: Floats) -> Floats:
        """From rows with a probability for each cell, to rows with one for each node."""


class _Ranges:
    """Each set is a range of cells, with or without the last cell, which may be "missing"."""

    def __init__(self, nodes: Nodes, members: Ints, codes: Ints, code: Ints) -> None:
        n = codes.shape[1] - 1
        cut, is_left = nodes.cut[members].astype(np.intp), nodes.is_left[members]
        self._starts, self._stops = np.zeros((2, len(members)), dtype=np.intp)
        for index, among in group_by(code, np.ones(len(code), dtype=bool)):
            ranks = codes[index, :-1].astype(np.intp)
            rises = ranks[0] <= ranks[-1]
            n_left = np.sort(ranks).searchsorted(cut[among], side="right")
            border, is_first = n_left if rises else n - n_left, is_left[among] == rises
            self._starts[among] = np.where(is_first, 0, border)
            self._stops[among] = np.where(is_first, border, n)
        self._has_last = (codes[code, -1] <= cut) == is_left
        for below, above in _ancestor_pairs(nodes, members):
            self._starts[below] = np.maximum(self._starts[below], self._starts[above])
            self._stops[below] = np.minimum(self._stops[below], self._stops[above])
            self._has_last[below] &= self._has_last[above]
        self._stops = np.maximum(self._starts, self._stops)

    def probabilities(self, masses: Floats) -> Floats:
        below = np.pad(masses.cumsum(axis=1), ((0, 0), (1, 0)))
        within = below.take(self._stops, axis=1) - below.take(self._starts, axis=1)
        return np.asarray(within + masses[:, -1:] * self._has_last)


class _Subsets:
    """Any sets of cells, as categories and one-hot encodings need."""

    def __init__(self, nodes: Nodes, members: Ints, codes: Ints, code: Ints) -> None:
        goes_left = codes[code] <= nodes.cut[members, None]
        self._holds: Masks = goes_left == nodes.is_left[members, None]
        for below, above in _ancestor_pairs(nodes, members):
            self._holds[below] &= self._holds[above]

    def probabilities(self, masses: Floats) -> Floats:
        # Unlike a matrix product, this makes no copy of the sets in floating point.
        return np.array([np.einsum("nc,c->n", self._holds, side) for side in masses])


class TreeLime:
    def __init__(self, nodes: Nodes, cells: dict[int, Cells]) -> None:
        self._nodes, self._cells = nodes, cells
        self._sets: dict[int, tuple[Ints, _CellSets]] = {}
        listed = 0
        for j, members in group_by(nodes.column, nodes.column >= 0):
            codes = cells[j].codes
            code = np.flatnonzero(nodes.column_of_code == j).searchsorted(nodes.code[members])
            steps = np.diff(codes[:, :-1].astype(np.intp))
            if steps.size and ((steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)).all():
                self._sets[j] = members, _Ranges(nodes, members, codes, code)
                continue
            listed += len(members) * codes.shape[1]
            if listed > _MOST_LISTED_CELLS:
                raise Unreadable("its trees have too many splits on columns with many categories")
            self._sets[j] = members, _Subsets(nodes, members, codes, code)

    def limit(self, bins: list[Bins], shares: Floats, own: Ints, values: Floats) -> Attribution:
        """`shares` are the probabilities of the instance's bins under the kernel.

        `own` holds the instance's codes, and `values` the leaves' values.
        """
        nodes, shares = self._nodes, shares.clip(max=_NEARLY_ONE)
        inside, outside = self._probabilities(bins, own)
        share = np.append(shares[nodes.column], 1)
        passes = share * inside + (1 - share) * outside
        # Each node's mean output: the sum of the leaves below it, each times its probability.
        step, reach = _ratio(passes[:-1], passes[nodes.previous]), np.ones(nodes.size)
        for level in nodes.levels:
            reach[level] = reach[nodes.parent[level]] * step[level]
        totals = np.zeros(nodes.size)
        totals[nodes.leaves] = reach[nodes.leaves] * values
        for level in reversed(nodes.levels):
            parents = nodes.parent[level]
            totals[parents[: len(parents) // 2]] = totals[level].reshape(2, -1).sum(axis=0)
        # Only the last test of a column on a path counts, so each test undoes the one before it.
        effect = _ratio(inside - outside, passes)
        added = totals * (effect[:-1] - effect[nodes.previous])
        weights = np.bincount(nodes.column + 1, added, len(bins) + 1)[1:]
        doubt = sum(cells.doubtful_mass(bins[j]) for j, cells in self._cells.items())
        error = 2 * doubt * nodes.n_trees * float(np.ptp(values))
        intercept = float(totals[: nodes.n_trees].sum() - shares @ weights)
        return Attribution(tuple(weights.tolist()), (error,) * len(bins), intercept)

    def _probabilities(self, bins: list[Bins], own: Ints) -> Floats:
        """How likely each node's column is to pass its tests, inside and outside the own bin.

        One more entry, equal to 1, answers for the index -1, which means "no earlier test".
        """
        nodes = self._nodes
        found = np.ones((2, nodes.size + 1))
        own_passes = np.ones(nodes.size + 1, dtype=bool)
        for level in nodes.levels:
            is_met = (own[nodes.code[level]] <= nodes.cut[level]) == nodes.is_left[level]
            own_passes[level] = is_met & own_passes[nodes.previous[level]]
        for j, (members, sets) in self._sets.items():
            found[:, members] = sets.probabilities(bins[j].masses(self._cells[j].edges))
            if bins[j].is_unseen:
                found[0, members] = own_passes[members]
        return found


def _ancestor_pairs(nodes: Nodes, members: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Pairs each of a column's nodes with its earlier tests 1, 2, 4, ... steps up the path.

    Both are positions in `members`. Combining the pairs in turn covers all the earlier tests.
    """
    previous = nodes.previous[members]
    above = np.where(previous < 0, -1, members.searchsorted(previous))
    while len(below := np.flatnonzero(above >= 0)):
        yield below, above[below]
        above[below] = above[above[below]]


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or 0 for a node that is never reached."""
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)
