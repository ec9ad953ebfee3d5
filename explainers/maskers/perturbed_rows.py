"""Anchors' samples on a table: reference rows, changed to meet a rule.

A sample starts as a random row. Each of its values that breaks the rule is replaced by that
column's value in another random row that meets the condition, or by the explained row's value if
none does. A search draws from the search rows, and every reported precision from the unseen rows.
"""

from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints
from explainers.maskers.boxes import Box, Interval
from explainers.maskers.sampling import scramble
from explainers.maskers.table import Row


class PerturbedRows(NamedTuple):
    """Encoded samples, and the unseen rows that they were built from.

    `sources` has a column for the row that each sample started as, and one for each condition that
    allows several values. `n_rows` is the fewest distinct rows in any of those columns, and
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
        column, ascending = interval.column, table.ascending[interval.column]
        breaking = np.flatnonzero(~interval.holds(rows[:, column]))
        start, stop = ascending.searchsorted(interval[1:], side="right")
        allowed = ascending[start:stop] if stop > start else row.values[[column]]
        rows[breaking, column] = allowed[_picks(draws[breaking], column, len(allowed))]
    return rows


def perturb_unseen_rows(row: Row, box: Box, draws: Bits) -> PerturbedRows:
    """One sample for each draw."""
    unseen = row.table.unseen
    starts = (draws % np.uint64(len(unseen))).astype(np.intp)
    rows, sources = unseen[starts], [starts]
    n_rows, scarcest = len(np.unique(starts)), None
    for interval in box.intervals:
        column, source = interval.column, starts.copy()
        is_allowed = interval.holds(unseen[:, column])
        allowed, breaking = np.flatnonzero(is_allowed), np.flatnonzero(~is_allowed[starts])
        if len(allowed):
            source[breaking] = allowed[_picks(draws[breaking], column, len(allowed))]
        rows[:, column] = unseen[source, column] if len(allowed) else row.values[column]
        if not allows_one_value(row, interval):
            sources.append(source)
            n_distinct = len(np.unique(source)) if len(allowed) else 0
            if n_distinct < n_rows:
                n_rows, scarcest = n_distinct, column
    return PerturbedRows(rows, np.column_stack(sources), n_rows, scarcest)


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
