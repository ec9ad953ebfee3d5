"""Reference rows and one instance as a matrix of numbers, and back as the model's DataFrames.

A category is stored as the number of its level. A missing value is +infinity: it then sorts last,
and "is missing" is an interval like every other condition.
"""

import dataclasses
import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Bits, Floats, Ints
from explainers.core.capabilities import Capability
from explainers.core.conditions import as_label
from explainers.core.errors import InputError, SettingsError
from explainers.core.results import Label, Part
from explainers.maskers.base import Masker
from explainers.maskers.sampling import scramble

if TYPE_CHECKING:
    import pandas as pd

MISSING = math.inf
LARGEST = float(np.finfo(float).max)

_UNSEEN_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Column:
    key: Hashable
    kind: Literal["number", "ordered", "category"]
    dtype: Any
    levels: tuple[Any, ...] = ()
    is_whole: bool = False

    @property
    def name(self) -> str:
        return str(self.key)

    def label(self, code: float) -> Label | None:
        if code == MISSING:
            return None
        if self.kind != "number":
            return as_label(self.levels[int(code)])
        return int(code) if self.is_whole and code.is_integer() else float(code)

    def decode(self, codes: Floats) -> Any:
        import pandas as pd

        missing = codes == MISSING
        if self.kind == "number":
            numbers = np.where(missing, np.nan, codes)
            is_plain = isinstance(self.dtype, np.dtype)
            return numbers.astype(self.dtype) if is_plain else pd.array(numbers, dtype=self.dtype)
        return self._level_series.array.take(
            np.where(missing, -1, codes).astype(np.intp), allow_fill=True
        )

    @cached_property
    def _level_series(self) -> "pd.Series[Any]":
        import pandas as pd

        return pd.Series(list(self.levels), dtype=self.dtype)


class Table:
    """The reference rows. The first `n_search` are for searches, and the rest stay unseen."""

    def __init__(self, frame: "pd.DataFrame", n_search: int | None = None) -> None:
        """Without `n_search`, the rows are shuffled in a fixed way and a third is set aside."""
        if len(frame) < 2 or not 0 < frame.shape[1] <= limits.MAX_COLUMNS:
            raise InputError(
                f"The reference data needs at least 2 rows and 1 to {limits.MAX_COLUMNS:,} "
                f"columns; it has {len(frame):,} and {frame.shape[1]:,}."
            )
        names = frame.columns.map(str)
        if names.has_duplicates:
            raise InputError(f"The data has two columns named {names[names.duplicated()][0]!r}.")
        columns, codes = zip(*(_encode(key, frame[key]) for key in frame.columns), strict=True)
        self.columns: tuple[Column, ...] = columns
        self.values: Floats = np.column_stack(codes)
        if n_search is None:
            order = scramble(np.arange(1, len(frame) + 1, dtype=np.uint64)).argsort()
            self.values = self.values[order]
            n_search = len(frame) - math.ceil(_UNSEEN_SHARE * len(frame))
        self.n_search = n_search
        self.search, self.unseen = self.values[:n_search], self.values[n_search:]

    @cached_property
    def by_column(self) -> Floats:
        """The search rows, transposed."""
        return np.ascontiguousarray(self.search.T)

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self.by_column, axis=1, kind="stable")

    @cached_property
    def ascending(self) -> Floats:
        return np.take_along_axis(self.by_column, self.order, axis=1)

    def present(self, column: int) -> Floats:
        """The column's values in the search rows, ascending, without the missing ones."""
        values = self.ascending[column]
        return np.asarray(values[: values.searchsorted(MISSING)])


class Row:
    """One instance. Its `columns` are the table's, widened to whatever it holds."""

    def __init__(self, table: Table, cells: "pd.Series[Any]") -> None:
        self.table = table
        by_name = {str(key): cell for key, cell in cells.items()}
        if lacking := [column.name for column in table.columns if column.name not in by_name]:
            raise InputError(f"The row lacks the data's column(s) {', '.join(lacking)}.")
        if extra := sorted(by_name.keys() - {column.name for column in table.columns}):
            raise InputError(f"The data lacks the row's column(s) {', '.join(extra)}.")
        columns, codes = zip(*(_place(c, by_name[c.name]) for c in table.columns), strict=True)
        self.columns: tuple[Column, ...] = columns
        self.values: Floats = np.array(codes, dtype=float)
        self.size = len(columns)
        self.parts = tuple(Part(column.name, (j,)) for j, column in enumerate(columns))

    @property
    def cells(self) -> dict[str, Label | None]:
        return {c.name: c.label(v) for c, v in zip(self.columns, self.values.tolist(), strict=True)}

    def has_range(self, column: int) -> bool:
        """Whether conditions on the column are ranges, rather than "equals the row's value"."""
        return self.columns[column].kind != "category" and self.values[column] != MISSING

    def varying(self, column: int, codes: Floats) -> Floats:
        """Copies of this row, with each of these values in the column."""
        rows = np.tile(self.values, (len(codes), 1))
        rows[:, column] = codes
        return rows

    def frame(self, values: Floats) -> "pd.DataFrame":
        """Encoded rows, with the original names and types."""
        import pandas as pd

        by_column = zip(self.columns, np.ascontiguousarray(values.T), strict=True)
        decoded = {column.key: column.decode(codes) for column, codes in by_column}
        # pandas would infer its string type for a column of objects.
        objects = {
            c.key: pd.Series(decoded[c.key], dtype=object)
            for c in self.columns
            if c.dtype == object
        }
        return pd.DataFrame(decoded | objects, copy=False)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know about columns on which the data says little."""
        notes = []
        for j, (column, own) in enumerate(zip(self.columns, self.values.tolist(), strict=True)):
            values = self.table.values[:, j]
            if not self.has_range(j) and not (values == own).any():
                shown = "is missing" if own == MISSING else f"is “{column.label(own)}”"
                notes.append(f"Here {column.name} {shown}, which it never is in the data.")
            elif values.min() == values.max():
                notes.append(f"{column.name} is constant in the data, so its effect is not seen.")
        return tuple(notes)


class TableMasker(Masker):
    """The parts are a row's columns. A sample is an encoded row, with some values changed."""

    kind, unit, noun = "table", "column", "row"
    capabilities = frozenset({Capability.ROWS})
    batch_size = 16_384

    def __init__(self, row: Row) -> None:
        self.row, self.table, self.size = row, row.table, row.size

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.row.parts

    @property
    def instance(self) -> dict[str, Label | None]:
        return self.row.cells

    @property
    def original(self) -> Floats:
        return self.row.values[None]

    def render(self, samples: Floats, draws: Bits | None = None) -> "pd.DataFrame":
        return self.row.frame(samples)

    def keys(self, samples: Floats) -> Bits:
        keys = np.zeros(len(samples), dtype=np.uint64)
        for column in np.ascontiguousarray(samples.T).view(np.uint64):
            keys = scramble(keys ^ column) + np.uint64(1)
        return keys

    def check_sample_size(self, n_rows: int) -> None:
        most = limits.MAX_ROW_CELLS // self.size
        if n_rows > most:
            raise SettingsError(
                f"{n_rows:,} samples are too many: at most {most:,} fit this table."
            )


def _encode(key: Hashable, series: "pd.Series[Any]") -> tuple[Column, Floats]:
    import pandas as pd

    dtype = series.dtype
    if _holds_numbers(series):
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
        if np.isinf(numbers).any():
            raise InputError(f"The column {key!r} holds an infinite value.")
        codes = np.where(np.isnan(numbers), MISSING, numbers + 0.0)
        return Column(key, "number", dtype, is_whole=bool((codes == np.floor(codes)).all())), codes
    if isinstance(dtype, pd.CategoricalDtype):
        found, levels = series.cat.codes.to_numpy(), dtype.categories
    else:
        try:
            found, levels = pd.factorize(series)
        except TypeError as error:
            raise InputError(f"The column {key!r} holds lists or other compound values.") from error
    kind: Literal["ordered", "category"] = (
        "ordered" if getattr(dtype, "ordered", False) else "category"
    )
    return Column(key, kind, dtype, tuple(levels), is_whole=True), np.where(
        found < 0, MISSING, found
    )


def _holds_numbers(series: "pd.Series[Any]") -> bool:
    from pandas.api import types

    if types.is_object_dtype(series):
        return types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float")
    return types.is_numeric_dtype(series) and not types.is_bool_dtype(series)


def _place(column: Column, cell: Any) -> tuple[Column, float]:
    """The cell's code, in the column as it must be to hold that cell."""
    import pandas as pd

    is_plain = isinstance(column.dtype, np.dtype)
    if np.ndim(cell):
        raise InputError(f"The row's {column.name} must be a single value.")
    if column.kind == "number":
        try:
            number = MISSING if pd.isna(cell) else float(cell) + 0.0
        except (TypeError, ValueError):
            raise InputError(f"The row's {column.name} must be a number, not {cell!r}.") from None
        if math.isinf(number) and not pd.isna(cell):
            raise InputError(f"The row's {column.name} is infinite.")
        if column.dtype.kind in "iu" and not (number == MISSING and not is_plain):
            bounds = np.iinfo(getattr(column.dtype, "numpy_dtype", column.dtype))
            if not (number.is_integer() and bounds.min <= number <= bounds.max):
                column = dataclasses.replace(column, dtype=np.dtype(float))
        return column, number
    if pd.isna(cell):
        is_bool = is_plain and column.dtype.kind == "b"
        return dataclasses.replace(column, dtype=np.dtype(object)) if is_bool else column, MISSING
    if cell in column.levels:
        return column, column.levels.index(cell)
    if column.kind == "ordered":
        raise InputError(
            f"The row's {column.name}, {cell!r}, has no place among its ordered values."
        )
    levels, dtype = (*column.levels, cell), column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = pd.CategoricalDtype(list(levels))
    elif dtype.kind == "b" and not isinstance(cell, bool | np.bool_):
        raise InputError(f"The row's {column.name} must be true or false, not {cell!r}.")
    return dataclasses.replace(column, levels=levels, dtype=dtype), len(levels) - 1
