"""A beam search over boxes. Each condition is a bitset over the rows, so counts are fast."""

from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.maskers.boxes import Box, Interval, fine_cuts, intervals_around
from explainers.methods.maire.goal import BoxGoal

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
        groups = rows[:, same_class], rows[:, ~same_class]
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


def search(goal: BoxGoal) -> list[Box]:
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
