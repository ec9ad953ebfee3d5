"""MAIRE's problem, solved outright on a grid: the widest box around the row that meets its goal.

It needs only the model's predictions, so it applies to any model.
"""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.diagnostics import BoxDiagnostics, BoxFamily, Route
from explainers.core.progress import Progress, silent
from explainers.core.results import Finding, Rule
from explainers.game.unread import searched_rows
from explainers.maskers.boxes import (
    Box,
    Interval,
    evidence_inside,
    hits_needed,
    own_value,
    precision_bounds,
    search_counts,
    simplest_between,
)
from explainers.maskers.table import LARGEST, Row, Table, TableMasker
from explainers.theory.base import Options, Request

# A grid over a table's columns, and the conditions on it that the explained row meets.


@dataclass(frozen=True)
class Ranges:
    """One column's conditions: any of the lower ends with any of the upper ends, widest first."""

    column: int
    lows: list[float]
    highs: list[float]

    def __len__(self) -> int:
        return len(self.lows) * len(self.highs)

    def __getitem__(self, index: int) -> Interval:
        low, high = divmod(index, len(self.highs))
        return Interval(self.column, self.lows[low], self.highs[high])


@dataclass(frozen=True)
class Grid:
    """`is_complete` says that there is a cut between every two values, so no grid is finer."""

    columns: list[Ranges]
    is_complete: bool


def grid_around(row: Row, bins: int) -> Grid:
    """Each ordered column in at most `bins` bins. Any other column may equal the row's value.

    A grid has all the cuts of every grid with fewer bins.
    """
    columns, is_complete = [], True
    for j, own in enumerate(row.values.tolist()):
        if not row.has_range(j):
            _, low, high = own_value(row, j)
            columns.append(Ranges(j, [low], [high]))
            continue
        cuts = list(islice(_cuts(_values(row, j)), bins))
        is_complete &= len(cuts) < bins
        cuts = sorted(cuts[: bins - 1])
        lows, highs = [c for c in cuts if c < own], [c for c in reversed(cuts) if c >= own]
        columns.append(Ranges(j, [-np.inf, *lows], [LARGEST, *highs]))
    return Grid(columns, is_complete)


def with_short_ends(row: Row, box: Box) -> Box:
    """A box with the same search rows, whose ends have as few digits as possible."""

    def shortened(j: int, end: float) -> float:
        if not row.has_range(j) or abs(end) >= LARGEST:
            return end
        values = _values(row, j)
        return simplest_between(end, float(values[values.searchsorted(end, side="right")]))

    return Box.of(Interval(j, shortened(j, a), shortened(j, b)) for j, a, b in box.intervals)


def _values(row: Row, j: int) -> Floats:
    """The column's values in the search rows and in the explained row, ascending."""
    values = row.table.present(j)
    return np.insert(values, values.searchsorted(row.values[j]), row.values[j])


def _cuts(values: Floats) -> Iterator[float]:
    """Split the fullest bin at its median, again and again. A cut is the last value below it.

    Quantiles would waste their cuts on a column that is mostly one value, such as capital gains.
    """
    fullest = [(-len(values), 0, len(values))]
    while fullest:
        _, start, stop = heapq.heappop(fullest)
        if values[start] == values[stop - 1]:
            continue
        middle = (start + stop) // 2
        edges = (int(values.searchsorted(values[middle], side)) for side in ("left", "right"))
        split = min((at for at in edges if start < at < stop), key=lambda at: abs(at - middle))
        yield float(values[split - 1])
        heapq.heappush(fullest, (start - split, start, split))
        heapq.heappush(fullest, (split - stop, split, stop))


# Branch and bound for the widest box on one grid.
#
# A search row is *right* if the model gives it the explained row's class, and *wrong* otherwise.
# Each condition is a bitset over the rows. A node of the search is a box, and its children add one
# condition each. Adding a condition never adds a row, which gives these rules for pruning:
#
# - A box that meets the goal needs no children.
# - A condition is dropped if it leaves too few right rows to beat the best box so far, if it
#   removes no wrong row, or if a wider range of the same column removes the same wrong rows.
# - Conditions are tried in order of the wrong rows that they remove, and a child may add only those
#   after its own. It is skipped if these cannot remove enough wrong rows, either because there is
#   room for too few of them or because too many wrong rows meet them all.

# A node counts once, and once more for each so many 64-bit words that it reads. One limit on the
# nodes then bounds the time and the memory on a table of any size.
_WORDS_PER_NODE = 25_000
# Sorting and filtering a condition costs about as much as reading this many words.
_WORDS_PER_CONDITION = 12


class OutOfNodes(Exception):
    """The search reached its limit, so it has proved nothing."""


@dataclass
class NodeLimit:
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

    def in_bit_order(self, values: Floats) -> Floats:
        """The rows' values, one for each bit of a bitset, and NaN where a bit stands for no row.

        The right rows come first, in words of their own.
        """
        ordered = np.full(64 * self.words, np.nan)
        ordered[: len(self.right_rows)] = values[self.right_rows]
        ordered[64 * self.right_words :][: len(self.wrong_rows)] = values[self.wrong_rows]
        return ordered


class Search:
    """The boxes of one grid. Building its bitsets and searching are both charged to `budget`."""

    def __init__(self, goal: Goal, grid: Grid, budget: NodeLimit) -> None:
        self._goal, self._grid, self._budget = goal, grid, budget
        sizes = [len(ranges) for ranges in grid.columns]
        budget.spend(2 * sum(sizes), goal.words)
        self._columns = np.repeat(np.arange(len(sizes)), sizes)
        self._sets = np.concatenate([self._bitsets(ranges) for ranges in grid.columns])
        self._everything = _packed(goal.in_bit_order(np.zeros(goal.table.n_search)) == 0)
        self._wider = _wider_neighbours(grid)

    def widest(self, n_conditions: int, start: Best) -> Best:
        """The widest box with at most `n_conditions`, or `start` if none is wider."""
        self._best = start
        candidates = np.arange(len(self._columns))
        self._visit((), self._everything, len(self._goal.wrong_rows), candidates, n_conditions)
        return self._best

    def _interval(self, condition: int) -> Interval:
        column = int(self._columns[condition])
        return self._grid.columns[column][condition - int(self._columns.searchsorted(column))]

    def _bitsets(self, ranges: Ranges) -> Bits:
        values = self._goal.in_bit_order(self._goal.table.by_column[ranges.column])
        above = _packed(values > np.array(ranges.lows)[:, None])
        below = _packed(values <= np.array(ranges.highs)[:, None])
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


def _packed(flags: Masks) -> Bits:
    return np.packbits(flags, axis=-1).view(np.uint64)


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


# The proof: ever finer grids, until the work limit.

WIDEST_BOX = Route(
    "The widest box on a grid",
    "proof",
    "Branch and bound rules out every wider box on the grid, under MAIRE's own threshold and "
    "margin, on the rows that MAIRE searched. A condition is a range between two cuts around the "
    "row, or the row's own category. The cuts come from splitting a column's fullest bin at its "
    "median, repeatedly. Precision and coverage are then measured on the unseen rows.",
    r"\max_{B \ni \xi} n_B :\; k_B \ge \min\Big(n_B,\; P n_B + z \sqrt{P (1 - P)\, n_B\,"
    r" N / N_{\text{unseen}}}\Big)",
)

# The bins per column and the node limit of the two grids that are always tried.
_GRIDS = ((4, 2500), (8, 3500))
# Finer grids share these nodes, less those already spent. Each is likely to need a few times as
# many as the last, and is not started if those are not left.
_REFINING_NODES, _GROWTH = 1500, 3
# Beyond this many conditions, the search goes straight to the most that the method allows.
_STEPWISE_CONDITIONS = 8
_INTERVAL_ERROR = 0.05


class Settings(Protocol):
    @property
    def threshold(self) -> float: ...
    @property
    def max_conditions(self) -> int: ...
    @property
    def search(self) -> str: ...
    @property
    def margin(self) -> float: ...
    @property
    def n_samples(self) -> int: ...


class Proof(NamedTuple):
    """No box of the `family` that meets the goal has more rows than `best`."""

    best: Best
    family: BoxFamily


def widest_box(request: Request[TableMasker], settings: Settings, options: Options) -> Finding:
    # MAIRE may not use a column that the model ignores, so neither may the proof.
    row, holds = searched_rows(request.game, settings.n_samples)
    if request.run:
        row = row.ignoring(BoxDiagnostics.of(request.explanation()).unread)
    table = row.table
    same_class, on_unseen = np.split(holds, [table.n_search])
    margin = 0.0 if settings.search == "published" else settings.margin
    needed = hits_needed(np.arange(table.n_search + 1), settings.threshold, margin, table)
    most = min(settings.max_conditions or row.size, row.size)
    best, family = prove(row, Goal(table, same_class, needed), most, request.game.report)
    box = with_short_ends(row, best.box)
    diagnostics = BoxDiagnostics(
        route=WIDEST_BOX,
        is_floor=True,
        proved_for=family,
        on_search_rows=search_counts(box, same_class, settings.threshold, margin, table),
        unseen_rows=len(table.unseen),
    )
    rule = _measured(row, box, on_unseen, settings.threshold)
    notes = (
        ()
        if best.rows
        else (
            "No box on the grid meets the goal, so the proof shows the most precise that it saw.",
        )
    )
    return Finding(row.parts, "exact", rule=rule, notes=notes, diagnostics=diagnostics)


def prove(row: Row, goal: Goal, most_conditions: int, progress: Progress = silent) -> Proof:
    """The strongest proof that fits in the node limits, on grids of 4, 8, 16, ... bins.

    A search that runs out of nodes proves nothing, and its box is discarded.
    """
    # One condition on the coarsest grid takes one pass over the table, so there is always a proof.
    bins, spent = _GRIDS[0][0], 0.0
    proof = next(_proofs_on(row, goal, bins, most_conditions, None, NodeLimit(np.inf)))
    for step, (bins, nodes) in enumerate(_GRIDS):
        progress(step / len(_GRIDS))
        budget = NodeLimit(nodes)
        for found in _proofs_on(row, goal, bins, most_conditions, proof, budget):
            is_wider = found.best.rows > proof.best.rows
            if is_wider or found.family["conditions"] >= proof.family["conditions"]:
                proof = found
        last = nodes - budget.nodes
        spent += last
        if proof.family["bins"] is None and not proof.family["cut_short"]:
            return proof
    budget = NodeLimit(_REFINING_NODES - spent)
    while proof.family["bins"] == bins and _GROWTH * last < budget.nodes:
        bins, before = 2 * bins, budget.nodes
        for found in _proofs_on(row, goal, bins, most_conditions, proof, budget):
            if not found.family["cut_short"]:
                proof = found
        last = before - budget.nodes
    return proof


def _proofs_on(
    row: Row, goal: Goal, bins: int, most_conditions: int, known: Proof | None, budget: NodeLimit
) -> Iterator[Proof]:
    """A proof for one condition, then for two, and so on while the budget lasts.

    Each starts from the best box so far, which may be the `known` one from a coarser grid.
    """
    grid = grid_around(row, bins)
    best = known.best if known else goal.without_conditions()
    with suppress(OutOfNodes):
        search = Search(goal, grid, budget)
        for n in (*range(1, min(most_conditions, _STEPWISE_CONDITIONS + 1)), most_conditions):
            best = search.widest(n, best)
            family: BoxFamily = {
                "conditions": n,
                "bins": None if grid.is_complete else bins,
                "cut_short": n < most_conditions,
            }
            yield Proof(best, family)


def _measured(row: Row, box: Box, same_class: Masks, threshold: float) -> Rule:
    """The box as a rule, with its precision and coverage on the unseen rows."""
    inside = evidence_inside(box, row.table)
    precision = int(same_class[inside].sum()) / max(len(inside), 1)
    interval = precision_bounds(row, inside, same_class[inside], _INTERVAL_ERROR)
    conditions = box.conditions(row)
    return Rule(
        box.columns,
        tuple(map(str, conditions)),
        precision,
        interval,
        float(box.holds(row.table.unseen.T).mean()),
        precision >= threshold,
        interval[0] >= threshold,
        conditions,
    )
