"""Improving a box by exact counts: dropping conditions, and moving and rounding their ends."""

import dataclasses

import numpy as np

from explainers.maskers.boxes import Box, Interval, roundings
from explainers.maskers.table import LARGEST, MISSING
from explainers.methods.maire.goal import BoxGoal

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
