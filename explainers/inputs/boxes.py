"""Rules over a table as boxes, `low < value <= high` in every column, and cuts worth printing."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.conditions import Condition
from explainers.inputs.masks import scramble
from explainers.inputs.table import LARGEST, MISSING, Row, Table


class Face(NamedTuple):
    """One interval of one column."""

    column: int
    low: float
    high: float

    def holds(self, values: Floats) -> Masks:
        """For the column's own values."""
        return (values > self.low) & (values <= self.high)


def above(column: int, cut: float) -> Face:
    return Face(column, cut, LARGEST)


def up_to(column: int, cut: float) -> Face:
    return Face(column, -math.inf, cut)


def own_value(row: Row, column: int) -> Face:
    """The column equals the row's category, or is missing as it is in the row."""
    value = float(row.values[column])
    return Face(column, LARGEST, MISSING) if value == MISSING else Face(column, value - 1, value)


def faces_around(row: Row, column: int, cuts: Iterable[float]) -> list[Face]:
    """The one-sided conditions at these cuts that the row meets."""
    if not row.has_range(column):
        return [own_value(row, column)]
    value = row.values[column]
    faces = [above(column, cut) if value > cut else up_to(column, cut) for cut in cuts]
    has_missing = row.table.ascending[column, -1] == MISSING
    return faces + [above(column, -math.inf)] * bool(has_missing)


@dataclass(frozen=True)
class Box:
    """At most one face for each column, in the order in which they are to be read."""

    faces: tuple[Face, ...] = ()

    @staticmethod
    def of(faces: Iterable[Face]) -> "Box":
        merged: dict[int, Face] = {}
        for face in faces:
            _, low, high = merged.get(face.column, face)
            merged[face.column] = Face(face.column, max(low, face.low), min(high, face.high))
        return Box(tuple(merged.values()))

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(face.column for face in self.faces)

    def without(self, column: int) -> "Box":
        return Box(tuple(face for face in self.faces if face.column != column))

    def replacing(self, new: Face) -> "Box":
        if new.column not in self.columns:
            return Box((*self.faces, new))
        return Box(tuple(new if face.column == new.column else face for face in self.faces))

    def holds(self, by_column: Floats) -> Masks:
        """For rows that are given column by column."""
        inside = np.ones(by_column.shape[1], dtype=bool)
        for face in self.faces:
            inside &= face.holds(by_column[face.column])
        return inside

    def conditions(self, row: Row) -> tuple[Condition, ...]:
        return tuple(condition_of(row, face) for face in self.faces)


def condition_of(row: Row, face: Face) -> Condition:
    column = row.columns[face.column]
    if face.low == LARGEST:
        return Condition(column.name, values=(), missing=True)
    if column.kind == "number":
        low, high = (None if abs(end) >= LARGEST else float(end) for end in face[1:])
        return Condition(column.name, low, high)
    codes = np.flatnonzero(face.holds(np.arange(len(column.levels), dtype=float)))
    labels = (column.label(float(code)) for code in codes)
    return Condition(column.name, values=tuple(label for label in labels if label is not None))


def perturbed_rows(row: Row, box: Box, draws: Bits) -> Floats:
    """Anchors' law: search rows, with each value that breaks the rule drawn again inside it."""
    table = row.table
    rows = table.search[(draws % np.uint64(table.n_search)).astype(np.intp)]
    for face in box.faces:
        breaking = np.flatnonzero(~face.holds(rows[:, face.column]))
        start, stop = table.ascending[face.column].searchsorted(face[1:], side="right")
        allowed = (
            table.ascending[face.column, start:stop] if stop > start else row.values[[face.column]]
        )
        picks = scramble(draws[breaking] + np.uint64(face.column + 1)) % np.uint64(len(allowed))
        rows[breaking, face.column] = allowed[picks.astype(np.intp)]
    return rows


def roundings(value: float) -> Iterator[tuple[float, float]]:
    """The round numbers just below and above a value, from one digit to ever more."""
    first = -math.floor(math.log10(abs(value))) if value else 0
    for decimals in range(first, first + 15):
        nearest, step = round(value, decimals), 10.0**-decimals
        below = nearest if nearest <= value else round(nearest - step, decimals)
        yield below, below if below == value else round(below + step, decimals)


def simplest_between(low: float, high: float) -> float:
    """The number with the fewest digits that is at least `low` and under `high`."""
    if low <= 0 < high:
        return 0.0
    return next((up for _, up in roundings(low) if up < high), low)


def quantile_cuts(table: Table, column: int, shares: ArrayLike) -> list[float]:
    """Cuts that part the search rows as their quantiles do, each with as few digits as can be."""
    values = table.present(column)
    if not len(values):
        return []
    at = values[(np.asarray(shares) * (len(values) - 1)).astype(np.intp)]
    return cuts_after(table, column, np.unique(at))


def cuts_after(table: Table, column: int, kept: Floats) -> list[float]:
    """For each of these values, a cut between it and the next larger one, if there is one."""
    values = table.present(column)
    following = values.searchsorted(kept, side="right")
    pairs = zip(kept.tolist(), following.tolist(), strict=True)
    return [simplest_between(low, float(values[at])) for low, at in pairs if at < len(values)]


def fine_cuts(row: Row, column: int, n: int) -> list[float]:
    """Evenly spread quantiles, and more at growing distances from the row's own value."""
    values = row.table.present(column)
    if not row.has_range(column) or not len(values):
        return []
    steps = 4 ** np.arange(max(1, int(math.log(len(values), 4))))
    below, after = (values.searchsorted(row.values[column], side) for side in ("left", "right"))
    ranks = np.concatenate([below - steps, after + steps - 2, np.arange(1, n) * len(values) // n])
    return cuts_after(
        row.table, column, np.unique(values[ranks[(ranks >= 0) & (ranks < len(values))]])
    )
