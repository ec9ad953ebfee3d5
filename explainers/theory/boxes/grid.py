"""A grid over a table's columns, and the conditions on it that the explained row meets."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from explainers.core.arrays import Floats
from explainers.maskers.boxes import Box, Interval, own_value, simplest_between
from explainers.maskers.table import LARGEST, Row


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
