"""Rules over a table as boxes, `low < value <= high` in every column, and cuts worth printing."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.bounds import clopper_pearson, clustered_bounds, effective_count
from explainers.core.conditions import Condition
from explainers.core.diagnostics import SearchCounts
from explainers.maskers.sampling import scramble
from explainers.maskers.table import LARGEST, MISSING, Row, Table


class Interval(NamedTuple):
    """One interval of one column."""

    column: int
    low: float
    high: float

    def holds(self, values: Floats) -> Masks:
        """Which of these values of the column lie in the interval."""
        return (values > self.low) & (values <= self.high)


def above(column: int, cut: float) -> Interval:
    return Interval(column, cut, LARGEST)


def up_to(column: int, cut: float) -> Interval:
    return Interval(column, -math.inf, cut)


def own_value(row: Row, column: int) -> Interval:
    """The column equals the row's category, or is missing as it is in the row."""
    value = float(row.values[column])
    return (
        Interval(column, LARGEST, MISSING)
        if value == MISSING
        else Interval(column, value - 1, value)
    )


def intervals_around(row: Row, column: int, cuts: Iterable[float]) -> list[Interval]:
    """The one-sided conditions at these cuts that the row meets."""
    if not row.has_range(column):
        return [own_value(row, column)]
    value = row.values[column]
    intervals = [above(column, cut) if value > cut else up_to(column, cut) for cut in cuts]
    has_missing = row.table.ascending[column, -1] == MISSING
    return [*intervals, above(column, -math.inf)] if has_missing else intervals


@dataclass(frozen=True)
class Box:
    """At most one interval for each column, in the order in which they are to be read."""

    intervals: tuple[Interval, ...] = ()

    @staticmethod
    def of(intervals: Iterable[Interval]) -> "Box":
        merged: dict[int, Interval] = {}
        for interval in intervals:
            _, low, high = merged.get(interval.column, interval)
            merged[interval.column] = Interval(
                interval.column, max(low, interval.low), min(high, interval.high)
            )
        return Box(tuple(merged.values()))

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(interval.column for interval in self.intervals)

    def without(self, column: int) -> "Box":
        return Box(tuple(interval for interval in self.intervals if interval.column != column))

    def replacing(self, new: Interval) -> "Box":
        if new.column not in self.columns:
            return Box((*self.intervals, new))
        return Box(
            tuple(new if interval.column == new.column else interval for interval in self.intervals)
        )

    def holds(self, by_column: Floats) -> Masks:
        """For rows that are given column by column."""
        inside = np.ones(by_column.shape[1], dtype=bool)
        for interval in self.intervals:
            inside &= interval.holds(by_column[interval.column])
        return inside

    def conditions(self, row: Row) -> tuple[Condition, ...]:
        return tuple(condition_of(row, interval) for interval in self.intervals)


def condition_of(row: Row, interval: Interval) -> Condition:
    column = row.columns[interval.column]
    if interval.low == LARGEST:
        return Condition(column.name, values=(), missing=True)
    if column.kind == "number":
        low, high = (None if abs(end) >= LARGEST else float(end) for end in interval[1:])
        return Condition(column.name, low, high, unit=column.unit)
    codes = np.flatnonzero(interval.holds(np.arange(len(column.levels), dtype=float)))
    labels = (column.label(float(code)) for code in codes)
    return Condition(column.name, values=tuple(label for label in labels if label is not None))


def interval_of(row: Row, column: int, condition: Condition) -> Interval:
    """The interval of codes that holds the same values as a printed condition."""
    import pandas as pd

    codes = np.union1d(row.table.values[:, column], row.values[[column]])
    values = pd.DataFrame({condition.column: row.columns[column].decode(codes)})
    inside = np.flatnonzero(condition.holds(values))
    low = float(codes[inside[0] - 1]) if inside[0] else -math.inf
    return Interval(column, low, float(codes[inside[-1]]))


def hits_needed(n_inside: ArrayLike, threshold: float, margin: float, table: Table) -> Floats:
    """How many of these search rows need the class to clear the threshold by `margin` errors."""
    n = np.asarray(n_inside, dtype=float)
    spread = threshold * (1 - threshold) * len(table.values) / len(table.unseen)
    spread *= table.rows_per_group
    return np.asarray(np.minimum(threshold * n + margin * np.sqrt(spread * n), n))


def search_counts(
    box: Box, same_class: Masks, threshold: float, margin: float, table: Table
) -> SearchCounts:
    """How a box stands against MAIRE's goal. `same_class` has a flag for each search row."""
    inside = box.holds(table.by_column)
    n = int(np.count_nonzero(inside))
    needed = float(hits_needed(n, threshold, margin, table))
    return {"inside": n, "same_class": int(np.count_nonzero(inside & same_class)), "needed": needed}


def evidence_inside(box: Box, table: Table) -> Ints:
    """Indices into the unseen rows of those inside the box that can test it."""
    return table.evidence[box.holds(table.unseen.T)[table.evidence]]


def precision_bounds(
    row: Row, inside: Ints, same_class: Masks, error: float
) -> tuple[float, float]:
    """From these unseen rows, of which each group is one piece of evidence."""
    groups = row.table.unseen_groups[inside]
    # The explained row is in its own rule and has its own class, so it is no evidence.
    own = groups[(row.table.unseen[inside] == row.values).all(axis=1)][:1]
    is_other = ~np.isin(groups, own)
    groups, same_class = groups[is_other], same_class[is_other]
    if (n := effective_count(groups)) == len(groups):
        return clopper_pearson(int(same_class.sum()), len(groups), error)
    return clustered_bounds(same_class, groups[:, None], n, error)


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
    """Cuts that split the search rows as these quantiles do, with as few digits as possible."""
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


# Anchors' samples on a table: reference rows, changed to meet a rule.
#
# A sample starts as a random row. Each of its values that breaks the rule is replaced by that
# column's value in another random row that meets the condition, or by the explained row's value if
# none does. A search draws from the search rows, and every reported precision from the unseen rows.


class PerturbedRows(NamedTuple):
    """Encoded samples, and the groups of the unseen rows that they were built from.

    `sources` has a column for the row that each sample started as, and one for each condition that
    allows several values. `n_rows` is the fewest independent rows in any of those columns, and
    `scarcest` is the table's column whose condition has that few, if it is a condition.
    """

    rows: Floats
    sources: Ints
    n_rows: int
    scarcest: int | None


def perturb_search_rows(row: Row, box: Box, draws: Bits) -> Floats:
    """One sample for each draw."""
    table = row.table
    rows = table.search[(draws % np.uint64(table.n_search)).astype(np.intp)]
    for interval in box.intervals:
        breaking = np.flatnonzero(~interval.holds(rows[:, interval.column]))
        rows[breaking, interval.column] = _from_search_rows(row, interval, draws[breaking])
    return rows


def _from_search_rows(row: Row, interval: Interval, draws: Bits) -> Floats:
    """For each draw, a value that meets the condition."""
    column, ascending = interval.column, row.table.ascending[interval.column]
    start, stop = ascending.searchsorted(interval[1:], side="right")
    allowed = ascending[start:stop] if stop > start else row.values[[column]]
    return np.asarray(allowed[_picks(draws, column, len(allowed))])


def perturb_unseen_rows(row: Row, box: Box, draws: Bits) -> PerturbedRows:
    """One sample for each draw."""
    table = row.table
    unseen, groups = table.unseen, table.unseen_groups
    # If the search has seen a copy of every row, they still give a precision, but prove nothing.
    pool = table.evidence if len(table.evidence) else np.arange(len(unseen))

    def n_independent(used: Ints) -> int:
        return round(effective_count(groups[np.unique(used)])) if len(table.evidence) else 0

    starts = pool[(draws % np.uint64(len(pool))).astype(np.intp)]
    rows, sources = unseen[starts], [starts]
    n_rows, scarcest = n_independent(starts), None
    for interval in box.intervals:
        column, source = interval.column, starts.copy()
        is_allowed = interval.holds(unseen[:, column])
        allowed, breaking = pool[is_allowed[pool]], np.flatnonzero(~is_allowed[starts])
        if len(allowed):
            source[breaking] = allowed[_picks(draws[breaking], column, len(allowed))]
            rows[:, column] = unseen[source, column]
        else:
            # These prove nothing, but the row's own value would make any range look precise.
            rows[:, column] = _from_search_rows(row, interval, draws)
        if not allows_one_value(row, interval):
            sources.append(source)
            n_distinct = n_independent(source) if len(allowed) else 0
            if n_distinct < n_rows:
                n_rows, scarcest = n_distinct, column
    return PerturbedRows(rows, groups[np.column_stack(sources)], n_rows, scarcest)


def allows_one_value(row: Row, interval: Interval) -> bool:
    """Whether the condition fixes its column, so that no data is needed to tell its values."""
    column, table = row.columns[interval.column], row.table
    if not row.has_range(interval.column):
        return True
    if not column.is_whole:
        return False
    lowest, highest = (0, len(column.levels) - 1) if column.levels else (-np.inf, np.inf)
    values = table.present(interval.column)
    if not column.levels and len(values) and (values[0], values[-1]) == (0, 1):
        # A column of zeros and ones is a flag.
        lowest, highest = 0, 1
    return bool(max(lowest, np.floor(interval.low) + 1) == min(highest, np.floor(interval.high)))


def _picks(draws: Bits, column: int, n: int) -> Ints:
    return (scramble(draws + np.uint64(column + 1)) % np.uint64(n)).astype(np.intp)
