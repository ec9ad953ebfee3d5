"""MAIRE's default search on a table: the goal, a beam search over boxes, and polishing."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Bits, Floats, Masks
from explainers.maskers.boxes import (
    Box,
    Interval,
    fine_cuts,
    hits_needed,
    intervals_around,
    roundings,
)
from explainers.maskers.table import LARGEST, MISSING, Row


@dataclass(frozen=True)
class BoxGoal:
    """`same_class` says which search rows have the instance's class.

    The precision must pass the threshold by `margin` standard errors of its gap to the precision
    on the unseen rows. A box that is tuned to the threshold itself falls short there half the time.
    """

    row: Row
    same_class: Masks
    threshold: float
    margin: float
    longest: int

    def merit(self, n_inside: ArrayLike, n_same_class: ArrayLike) -> Floats:
        """A precise box scores its number of rows. Any other scores just under its precision."""
        n, k = np.asarray(n_inside, dtype=float), np.asarray(n_same_class, dtype=float)
        needed = hits_needed(n, self.threshold, self.margin, self.row.table)
        return np.where((k >= needed - 1e-9) & (n > 0), n, k / (n + 2))

    def merit_of(self, box: Box) -> float:
        inside = box.holds(self.row.table.by_column)
        return float(
            self.merit(np.count_nonzero(inside), np.count_nonzero(inside & self.same_class))
        )


# A beam search over boxes. Each condition is a bitset over the rows, so counts are fast.

_CUTS = 24
_MOST_ROWS = 40_000
_DEEPEST = 8
# A box that is not precise yet scores its same-class rows minus a penalty for each other row. Low
# penalties favour wide boxes and high ones pure boxes, and the beam keeps some of each.
_PENALTIES = (1.5, 3, 6, 12, 25)
_KEPT_PER_PENALTY = 5
_FINALISTS = 3


class _Node(NamedTuple):
    box: Box
    inside: Bits


class _Bitsets:
    """The rows that meet each condition. Same-class rows come first, so one pass counts both."""

    def __init__(self, goal: BoxGoal, intervals: list[Interval]) -> None:
        self.intervals = intervals
        rows, same_class = goal.row.table.by_column[:, :_MOST_ROWS], goal.same_class[:_MOST_ROWS]
        groups = rows.compress(same_class, axis=1), rows.compress(~same_class, axis=1)
        packed = [
            np.array([_pack(f.holds(group[f.column])) for f in intervals]) for group in groups
        ]
        self.sets = np.hstack(packed)
        self.root = _Node(Box(), np.hstack([_pack(np.ones(g.shape[1], bool)) for g in groups]))
        self._split = packed[0].shape[1]
        self._weight = len(goal.same_class) / len(same_class)

    def count(self, sets: Bits) -> Floats:
        """The same-class rows and the other rows in each set, scaled up to all the search rows."""
        counts = np.add.reduceat(np.bitwise_count(sets), [0, self._split], axis=1, dtype=np.int32)
        return np.asarray(counts.T * self._weight)

    def child(self, beam: list[_Node], index: int) -> _Node:
        """`index` runs over the beam's nodes, and for each over the conditions."""
        parent, interval = divmod(index, len(self.intervals))
        box, inside = beam[parent]
        return _Node(
            Box.of([*box.intervals, self.intervals[interval]]), inside & self.sets[interval]
        )


def beam_search(goal: BoxGoal) -> list[Box]:
    """The few best boxes that the search finds."""
    row = goal.row
    intervals = [
        f for j in range(row.size) for f in intervals_around(row, j, fine_cuts(row, j, _CUTS))
    ]
    if not intervals:
        return [Box()]
    bitsets, columns = _Bitsets(goal, intervals), [interval.column for interval in intervals]
    beam, found = [bitsets.root], {Box(): goal.merit_of(Box())}
    for _ in range(min(goal.longest + 2, _DEEPEST)):
        same_class, misses = np.hstack([bitsets.count(bitsets.sets & node.inside) for node in beam])
        misses_before = bitsets.count(np.array([node.inside for node in beam]))[1]
        fits = [
            np.isin(columns, box.columns) | (len(box.intervals) < goal.longest) for box, _ in beam
        ]
        is_useful = np.concatenate(fits) & (misses < misses_before.repeat(len(intervals)))
        merit = np.where(is_useful, goal.merit(same_class + misses, same_class), -1)
        for index in _top(merit, _FINALISTS):
            if is_useful[index]:
                found[bitsets.child(beam, index).box] = float(merit[index])
        is_hopeful = is_useful & (merit < 1) & (same_class > goal.threshold * max(found.values()))
        beam = [bitsets.child(beam, index) for index in _next_beam(same_class, misses, is_hopeful)]
        if not beam:
            break
    return sorted(found, key=lambda box: -found[box])[:_FINALISTS]


def _next_beam(same_class: Floats, misses: Floats, is_hopeful: Masks) -> list[int]:
    # Boxes with equal counts are nearly always the same rows, reached in another order.
    chosen: dict[tuple[float, float], int] = {}
    for penalty in _PENALTIES:
        best = _top(
            np.where(is_hopeful, same_class - penalty * misses, -np.inf), 8 * _KEPT_PER_PENALTY
        )
        by_counts = {(same_class[i], misses[i]): i for i in best if is_hopeful[i]}
        new = [(counts, index) for counts, index in by_counts.items() if counts not in chosen]
        chosen.update(new[:_KEPT_PER_PENALTY])
    return list(chosen.values())


def _pack(flags: Masks) -> Bits:
    return np.packbits(np.append(flags, np.zeros(64 - len(flags) % 64, dtype=bool))).view(np.uint64)


def _top(values: Floats, n: int) -> list[int]:
    return list(np.argsort(-values, kind="stable")[:n].tolist())


# Improving a box by exact counts: dropping conditions, and moving and rounding their ends.

_SWEEPS = 4
# A rounder number may cost this share of the rows.
_ROUNDING_COST = 0.02
# It may also use up this share of the margin.
_ROUNDING_SLACK = 0.1


def eliminate(goal: BoxGoal, box: Box) -> Box:
    """The paper's greedy elimination: drop what is not needed, and then what costs least."""
    rows = goal.row.table.by_column
    breaks = {interval.column: ~interval.holds(rows[interval.column]) for interval in box.intervals}
    broken = sum(breaks.values(), np.zeros(rows.shape[1], dtype=np.int16))
    while breaks:
        widened = [broken == flags for flags in breaks.values()]
        n, k = np.array(
            [(np.count_nonzero(w), np.count_nonzero(w & goal.same_class)) for w in widened]
        ).T
        merit = goal.merit(n, k)
        is_free = n == np.count_nonzero(broken == 0)
        if merit.max() < 1 and len(breaks) <= goal.longest and not is_free.any():
            break
        column = list(breaks)[
            int(merit.argmax() if merit.max() >= 1 or not is_free.any() else is_free.argmax())
        ]
        broken, box = broken - breaks.pop(column), box.without(column)
    return box


def move_ends(goal: BoxGoal, box: Box) -> Box:
    """Move each condition's ends to their best place, or add a condition, while that helps."""
    row, merit = goal.row, goal.merit_of(box)
    for _ in range(_SWEEPS):
        before = merit
        for j in range(row.size):
            if row.has_range(j) and (j in box.columns or len(box.intervals) < goal.longest):
                interval, reached = _best_interval(goal, box, j)
                if reached > merit:
                    box, merit = box.replacing(interval), reached
        if merit <= before * 1.001:
            break
    return box


def round_ends(goal: BoxGoal, box: Box) -> Box:
    """Give each end as few digits as it can have while the box stays about as good."""
    goal = dataclasses.replace(goal, margin=goal.margin * (1 - _ROUNDING_SLACK))
    for j in box.columns:
        if goal.row.columns[j].kind != "number":
            continue
        for side in ("low", "high"):
            interval = box.intervals[box.columns.index(j)]
            if abs(getattr(interval, side)) < LARGEST:
                box = _rounded(goal, box, interval, side)
    return box


def _rounded(goal: BoxGoal, box: Box, interval: Interval, side: str) -> Box:
    merit, own = goal.merit_of(box), goal.row.values[interval.column]
    enough = max(merit * (1 - _ROUNDING_COST), min(merit, 1))
    for ends in roundings(getattr(interval, side)):
        intervals = (interval._replace(**{side: end}) for end in ends)  # type: ignore[arg-type]
        boxes = [box.replacing(moved) for moved in intervals if moved.low < own <= moved.high]
        best = max(boxes, key=goal.merit_of, default=None)
        if best is not None and goal.merit_of(best) >= enough:
            return best
    return box


def _best_interval(goal: BoxGoal, box: Box, j: int) -> tuple[Interval, float]:
    """Holding the other columns, the best lower end, and then the best upper end for it."""
    table, own = goal.row.table, goal.row.values[j]
    chosen = box.without(j).holds(table.by_column)[table.order[j]] & (table.ascending[j] != MISSING)
    values = table.ascending[j][chosen]
    same_class = np.concatenate([[0], goal.same_class[table.order[j][chosen]].cumsum()])
    # An interval is a run of the sorted values. It may end only between two different ones.
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    starts, stops = (
        edges[edges <= values.searchsorted(own)],
        edges[edges >= values.searchsorted(own, "right")],
    )
    high = next((interval.high for interval in box.intervals if interval.column == j), LARGEST)
    stop = int(values.searchsorted(high, side="right"))
    start = starts[goal.merit(stop - starts, same_class[stop] - same_class[starts]).argmax()]
    merits = goal.merit(stops - start, same_class[stops] - same_class[start])
    stop = stops[merits.argmax()]
    low = float(values[start - 1]) if start else -np.inf
    high = float(max(values[stop - 1] if stop else own, own)) if stop < len(values) else LARGEST
    return Interval(j, low, high), float(merits.max())
