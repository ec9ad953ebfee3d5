"""Branch and bound for the widest box on one grid.

A search row is *right* if the model gives it the explained row's class, and *wrong* otherwise.
Each condition is a bitset over the rows. A node of the search is a box, and its children add one
condition each. Adding a condition never adds a row, which gives these rules for pruning:

- A box that meets the goal needs no children.
- A condition is dropped if it leaves too few right rows to beat the best box so far, if it removes
  no wrong row, or if a wider range of the same column removes the same wrong rows.
- Conditions are tried in order of the wrong rows that they remove, and a child may add only those
  after its own. It is skipped if these cannot remove enough wrong rows, either because there is
  room for too few of them or because too many wrong rows meet them all.
"""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.maskers.boxes import Box, Interval
from explainers.maskers.table import Table
from explainers.theory.boxes.grid import Grid, Ranges

# A node counts once, and once more for each so many 64-bit words that it reads. One limit on the
# nodes then bounds the time and the memory on a table of any size.
_WORDS_PER_NODE = 25_000
# Sorting and filtering a condition costs about as much as reading this many words.
_WORDS_PER_CONDITION = 12


class OutOfNodes(Exception):
    """The search reached its limit, so it has proved nothing."""


@dataclass
class Budget:
    nodes: float

    def spend(self, n_conditions: int, n_words: int) -> None:
        cost = 1 + n_conditions * (n_words + _WORDS_PER_CONDITION) / _WORDS_PER_NODE
        if cost > self.nodes:
            raise OutOfNodes
        self.nodes -= cost


@dataclass(frozen=True)
class Best:
    """The widest box so far that meets the goal, and its rows.

    While there is none, `rows` is 0, and `box` is the most precise one seen. Its `precision` is
    discounted for few rows.
    """

    box: Box
    rows: int
    precision: float = 0.0


class Goal:
    """`needed[n]` is how many of a box's n rows must be right."""

    def __init__(self, table: Table, same_class: Masks, needed: Floats) -> None:
        self.table = table
        self.right_rows, self.wrong_rows = np.flatnonzero(same_class), np.flatnonzero(~same_class)
        # A box meets the goal if it has at most `most_wrong[right]` wrong rows. The bounds rely on
        # `needed` rising by between 0 and 1 with each row, so that more right rows never hurt.
        right = np.arange(len(self.right_rows) + 1)
        self.most_rows = np.searchsorted(needed - 1e-9, right, side="right") - 1
        self.most_rows[0] = 0
        self.most_wrong = self.most_rows - right
        self.right_words = len(self.right_rows) // 64 + 1
        self.words = self.right_words + len(self.wrong_rows) // 64 + 1

    def without_conditions(self) -> Best:
        right, wrong = len(self.right_rows), len(self.wrong_rows)
        meets = wrong <= self.most_wrong[right]
        return Best(Box(), right + wrong if meets else 0, right / (right + wrong + 2))

    def pack(self, flags: Masks) -> Bits:
        """A bitset for each row of `flags`. The right rows come first, in words of their own."""
        bits = np.zeros((len(flags), 64 * self.words), dtype=bool)
        bits[:, : len(self.right_rows)] = flags[:, self.right_rows]
        bits[:, 64 * self.right_words :][:, : len(self.wrong_rows)] = flags[:, self.wrong_rows]
        return np.packbits(bits, axis=1).view(np.uint64)


class Search:
    """The boxes of one grid. Building its bitsets and searching are both charged to `budget`."""

    def __init__(self, goal: Goal, grid: Grid, budget: Budget) -> None:
        self._goal, self._grid, self._budget = goal, grid, budget
        sizes = [len(ranges) for ranges in grid.columns]
        budget.spend(2 * sum(sizes), goal.words)
        self._columns = np.repeat(np.arange(len(sizes)), sizes)
        self._sets = np.concatenate([self._bitsets(ranges) for ranges in grid.columns])
        self._wider = _wider_neighbours(grid)

    def widest(self, n_conditions: int, start: Best) -> Best:
        """The widest box with at most `n_conditions`, or `start` if none is wider."""
        self._best = start
        everything = self._goal.pack(np.ones((1, self._goal.table.n_search), dtype=bool))[0]
        candidates = np.arange(len(self._columns))
        self._visit((), everything, len(self._goal.wrong_rows), candidates, n_conditions)
        return self._best

    def _interval(self, condition: int) -> Interval:
        column = int(self._columns[condition])
        return self._grid.columns[column][condition - int(self._columns.searchsorted(column))]

    def _bitsets(self, ranges: Ranges) -> Bits:
        values = self._goal.table.by_column[ranges.column]
        above = self._goal.pack(values > np.array(ranges.lows)[:, None])
        below = self._goal.pack(values <= np.array(ranges.highs)[:, None])
        return (above[:, None] & below).reshape(len(ranges), -1)

    def _visit(
        self, chosen: tuple[int, ...], inside: Bits, n_wrong: int, candidates: Ints, room: int
    ) -> None:
        """Search the boxes that add up to `room` of the `candidates` to the `chosen` conditions."""
        goal = self._goal
        self._budget.spend(len(candidates), goal.words)
        sets = self._sets[candidates]
        sets &= inside
        counts = np.add.reduceat(np.bitwise_count(sets), [0, goal.right_words], 1, dtype=np.int32)
        right, wrong = counts.T
        allowed = goal.most_wrong[right]
        self._record(chosen, candidates, right, wrong, wrong <= allowed)
        if room == 1:
            return
        is_useful = (wrong > allowed) & (wrong < n_wrong) & (right + allowed > self._best.rows)
        wrong_of = np.full(len(self._columns) + 1, -1)
        wrong_of[candidates] = wrong
        is_useful &= (wrong_of[self._wider[:, candidates]] != wrong).all(axis=0)
        order = np.flatnonzero(is_useful)
        if len(order) < 2:
            return
        order = order[np.argsort(wrong[order], kind="stable")]
        candidates, right, wrong = candidates[order], right[order], wrong[order]
        columns = self._columns[candidates]
        fewest_wrong = np.maximum(
            n_wrong - _most_removed(n_wrong - wrong, columns, room),
            _in_all_later(sets[order, goal.right_words :]),
        )
        del sets
        most_rows = goal.most_rows[right]
        for i in np.flatnonzero(fewest_wrong <= allowed[order]).tolist():
            is_open = (columns[i:] != columns[i]) & (most_rows[i:] > self._best.rows)
            if most_rows[i] > self._best.rows and is_open.any():
                added = int(candidates[i])
                narrowed = inside & self._sets[added]
                self._visit(
                    (*chosen, added), narrowed, int(wrong[i]), candidates[i:][is_open], room - 1
                )

    def _record(
        self, chosen: tuple[int, ...], candidates: Ints, right: Ints, wrong: Ints, meets: Masks
    ) -> None:
        """Keep the best of a node's children, if it is better than the best so far."""

        def box(child: np.intp) -> Box:
            return Box.of(self._interval(i) for i in (*chosen, candidates[child]))

        rows = (right + wrong) * meets
        if rows[widest := rows.argmax()] > self._best.rows:
            self._best = Best(box(widest), int(rows[widest]))
        elif not self._best.rows:
            precision = right / (right + wrong + 2)
            if precision.max() > self._best.precision:
                self._best = Best(box(precision.argmax()), 0, float(precision.max()))


def _most_removed(removed: Ints, columns: Ints, room: int) -> Ints:
    """For each condition, the most wrong rows that it and `room - 1` later ones can remove.

    `removed` is in descending order. Each column has at most one condition in a box.
    """
    firsts = np.sort(np.unique(columns, return_index=True)[1])[:room]
    return np.asarray(np.minimum(removed[:, None], removed[firsts]).sum(axis=1))


def _in_all_later(sets: Bits) -> Ints:
    """For each set, how many rows are in it and in every later one."""
    shared = np.bitwise_and.accumulate(sets[::-1], axis=0)[::-1]
    return np.asarray(np.bitwise_count(shared).sum(axis=1, dtype=np.int32))


def _wider_neighbours(grid: Grid) -> Ints:
    """For each condition, the two that are one bin wider, below and above; -1 if there is none."""
    neighbours, first = [], 0
    for ranges in grid.columns:
        index = first + np.arange(len(ranges)).reshape(len(ranges.lows), -1)
        wider = np.full((2, *index.shape), -1)
        wider[0, 1:], wider[1, :, 1:] = index[:-1], index[:, :-1]
        neighbours.append(wider.reshape(2, -1))
        first += len(ranges)
    return np.concatenate(neighbours, axis=1)
