"""A fast path from encoded rows to a pipeline's features, which builds no DataFrames.

Where a pipeline only rescales, fills and encodes each column by itself, one trial batch shows what
every value becomes. The same batch holds whole rows, on which the result is checked.

A smooth model's numbers are interpolated between the trials. A tree's split may sit exactly on a
value, where a rounding error would decide it, so other models' numbers are looked up instead.
Dates are always looked up, since a model sees only those that occur in the data.
"""

import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.errors import ModelError
from explainers.maskers.table import MISSING, Row, Table
from explainers.models.structure.pipelines import (
    LINEAR,
    LINEAR_REGRESSORS,
    leaves_of,
    own_name,
    treats_columns_apart,
)

_SMOOTH = LINEAR | LINEAR_REGRESSORS | {"MLPClassifier", "MLPRegressor"}
_MOST_TRIALS, _MOST_DATES = 1000, 5000
_CHECKED_ROWS = 64
_MOST_LOOKUP_CELLS = 1 << 23


class _Column(NamedTuple):
    """`table` has a row for each of the column's `features`, and a column for each of `codes`."""

    is_number: bool
    codes: Floats
    features: Ints
    table: Floats

    def encode(self, values: Floats) -> Floats | None:
        """None if a category, or a missing value, was not among the trials."""
        places = self.codes.searchsorted(values).clip(max=len(self.codes) - 1)
        is_new = self.codes[places] != values
        encoded = self.table.take(places, axis=1)
        if not is_new.any():
            return encoded
        last = int(np.count_nonzero(self.codes != MISSING)) - 1
        if not self.is_number or last < 1 or (values[is_new] == MISSING).any():
            return None
        return np.where(is_new, self._on_line(np.where(is_new, values, 0), last), encoded)

    def joined_with(self, other: "_Column") -> "_Column":
        """A column that knows the values of both, and interpolates none."""
        codes, firsts = np.unique(np.append(self.codes, other.codes), return_index=True)
        return _Column(False, codes, self.features, np.hstack([self.table, other.table])[:, firsts])

    @property
    def is_readable(self) -> bool:
        """False for a numeric column whose features are not linear in its value."""
        n = int(np.count_nonzero(self.codes != MISSING))
        is_line = self.is_number and n > 2
        return not is_line or _close(self._on_line(self.codes[:n], n - 1), self.table[:, :n])

    def _on_line(self, values: Floats, last: int) -> Floats:
        shares = (values - self.codes[0]) / (self.codes[last] - self.codes[0])
        return np.asarray(
            self.table[:, :1] + (self.table[:, last, None] - self.table[:, :1]) * shares
        )


class TableFeatures:
    def __init__(self, row: Row, own: Floats, columns: list[_Column]) -> None:
        self._row, self._own, self._columns = row, own, columns

    def encode(self, rows: Floats) -> Floats | None:
        features = np.repeat(self._own[:, None], len(rows), axis=1)
        by_column = np.ascontiguousarray(rows.T)
        for column, raw, values in zip(self._columns, self._row.columns, by_column, strict=True):
            if (encoded := column.encode(raw.nearest(values) if raw.unit else values)) is None:
                return None
            features[column.features] = encoded
        return features.T


def read(steps: list[Any], transform: Callable[[Any], Any], row: Row) -> TableFeatures | None:
    """A faster equivalent of `transform`, which runs all steps but the last, if there is one."""
    n_dates = sum(len(column.level_codes) for column in row.columns)
    if not _is_plain(steps) or n_dates > _MOST_DATES:
        return None
    codes = [_trial_codes(row, j) for j in range(row.size)]
    if sum(map(len, codes)) > _MOST_TRIALS + n_dates:
        return None
    trials = [
        np.where(np.arange(row.size) == j, c[:, None], row.values) for j, c in enumerate(codes)
    ]
    checked = row.table.values[:_CHECKED_ROWS]
    try:
        seen = transform(row.frame(np.vstack([row.values, *trials, checked])))
    except ModelError:
        return None
    if not (isinstance(seen, np.ndarray) and seen.dtype == float and np.isfinite(seen).all()):
        return None
    *tables, real = np.split(seen[1:], np.cumsum([len(each) for each in codes]))
    columns = []
    for column, own_codes, table in zip(row.columns, codes, tables, strict=True):
        moved = np.flatnonzero((table != seen[0]).any(axis=0))
        is_number = column.kind == "number" and not column.unit
        columns.append(_Column(is_number, own_codes, moved, table.T[moved]))
    found = TableFeatures(row, seen[0], columns)
    ours = found.encode(checked) if all(column.is_readable for column in columns) else None
    if ours is None or not _close(ours, real):
        return None
    if own_name(steps[-1]) in _SMOOTH:
        return found
    if len(row.table.values) * len(seen[0]) > _MOST_LOOKUP_CELLS:
        return None
    for lookups in _lookups(steps[0], transform, row, columns):
        found = TableFeatures(row, seen[0], list(map(_Column.joined_with, lookups, columns)))
        if np.array_equal(found.encode(checked), real):  # type: ignore[arg-type]
            return found
    return None


# For a pipeline's first step, the last table that it was used with, and that table's lookups.
_known: "weakref.WeakKeyDictionary[Any, tuple[weakref.ref[Table], list[_Column]]]" = (
    weakref.WeakKeyDictionary()
)


def _lookups(
    first_step: Any, transform: Callable[[Any], Any], row: Row, columns: list[_Column]
) -> Iterator[list[_Column]]:
    """What each number in the table becomes: as it was last time, and then as it is now."""
    table, earlier = _known.get(first_step, (lambda: None, []))
    features = [[column.features.tolist() for column in each] for each in (earlier, columns)]
    if table() is row.table and features[0] == features[1]:
        yield earlier
    codes = [
        np.unique(values) if column.is_number else np.empty(0)
        for column, values in zip(columns, row.table.values.T, strict=True)
    ]
    # Each feature depends on one column, so one batch tries the values of all columns at once.
    rows = np.tile(row.values, (max(1, *map(len, codes)), 1))
    for j, own in enumerate(codes):
        rows[: len(own), j] = own
    try:
        seen = transform(row.frame(rows))
    except ModelError:
        return
    lookups = [
        column._replace(codes=own, table=seen[: len(own), column.features].T)
        for column, own in zip(columns, codes, strict=True)
    ]
    _known[first_step] = weakref.ref(row.table), lookups
    yield lookups


def _is_plain(pipeline: list[Any]) -> bool:
    steps = pipeline[:-1]
    if not (steps and all(map(treats_columns_apart, steps))):
        return False
    # An imputer that takes some number for missing makes its feature non-linear at that number.
    marks = (getattr(leaf, "missing_values", None) for step in steps for leaf in leaves_of(step))
    return not any(isinstance(mark, int | float | np.number) and mark == mark for mark in marks)


def _trial_codes(row: Row, j: int) -> Floats:
    """The values to try: each category or date, or a number's ends, own value and one more."""
    values = np.append(row.table.values[:, j], row.values[j])
    is_missing = values == MISSING
    known, column = values[~is_missing], row.columns[j]
    if column.unit:
        known = column.level_codes
    elif column.kind != "number":
        known = np.bincount(known.astype(np.intp)).nonzero()[0]
    elif len(known):
        low, high = known.min(), known.max()
        between = min(low + 1, high) if column.is_whole else low + (high - low) / np.e
        known = np.unique([low, between, high, known[-1]])
    return np.append(known, [MISSING] * bool(is_missing.any()))


def _close(ours: Floats, real: Floats) -> bool:
    return bool(np.allclose(ours, real, rtol=1e-11, atol=1e-12))
