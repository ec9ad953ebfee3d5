"""One column of a table: how its values become numbers, and how they are restored.

A category is stored as the index of its level. A missing value is +infinity: it then sorts last,
and "is missing" is an interval like every other condition.
"""

import dataclasses
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from explainers.core import units
from explainers.core.arrays import Floats, Ints
from explainers.core.conditions import as_label, written
from explainers.core.errors import InputError
from explainers.core.results import Label

if TYPE_CHECKING:
    import pandas as pd

MISSING = math.inf


@dataclass(frozen=True, eq=False)
class Column:
    """Dates, times and durations are numbers with a `unit`.

    Their `levels` are the values in the data, ascending, and `level_codes` are their numbers. Any
    other number stands for the nearest level, so the model sees only values that really occur.
    `number_type` is Decimal or Fraction if the model expects its numbers so.
    """

    key: Hashable
    kind: Literal["number", "ordered", "category"]
    dtype: Any
    levels: tuple[Any, ...] = ()
    is_whole: bool = False
    unit: units.Unit | None = None
    level_codes: Floats = field(default_factory=lambda: np.empty(0))
    number_type: type[Decimal | Fraction] | None = None
    # As in the package lime, which draws any number between two quantiles.
    is_continuous: bool = False

    @property
    def name(self) -> str:
        return str(self.key)

    def label(self, code: float) -> Label | None:
        """The value, as a result stores it."""
        if code == MISSING:
            return None
        if self.levels:
            return as_label(self.levels[self._level_indices(np.array([code]))[0]])
        return int(code) if self.is_whole and code.is_integer() else float(code)

    def written(self, code: float) -> str:
        """A value or a cut between values, as a rule prints it."""
        return (
            written(code, self.unit) if self.unit and code != MISSING else written(self.label(code))
        )

    def decode(self, codes: Floats) -> Any:
        import pandas as pd

        if self.kind != "number" or self.unit:
            return self._level_series.array.take(self._level_indices(codes), allow_fill=True)
        if self.number_type:
            return self._exact_numbers(codes, self.number_type)
        numbers = np.where(codes == MISSING, np.nan, codes)
        is_plain = isinstance(self.dtype, np.dtype)
        return numbers.astype(self.dtype) if is_plain else pd.array(numbers, dtype=self.dtype)

    def _exact_numbers(self, codes: Floats, number_type: type[Decimal | Fraction]) -> Any:
        import pandas as pd

        # Arrow's decimals have a fixed number of places.
        places = getattr(getattr(self.dtype, "pyarrow_dtype", None), "scale", None)
        distinct, which = np.unique(codes, return_inverse=True)
        numbers = [
            None
            if code == MISSING
            else number_type(repr(code) if places is None else f"{code:.{places}f}")
            for code in distinct.tolist()
        ]
        return pd.array(numbers, dtype=self.dtype).take(which)

    def _level_indices(self, codes: Floats) -> Ints:
        """-1 where the value is missing."""
        midpoints = (self.level_codes[1:] + self.level_codes[:-1]) / 2
        indices = midpoints.searchsorted(codes) if self.unit else codes
        return np.where(codes == MISSING, -1, indices).astype(np.intp)

    @cached_property
    def _level_series(self) -> "pd.Series[Any]":
        import pandas as pd

        return pd.Series(list(self.levels), dtype=self.dtype)


def encode(key: Hashable, series: "pd.Series[Any]") -> tuple[Column, Floats]:
    import pandas as pd

    dtype = series.dtype
    if _holds_numbers(series):
        return _encode_numbers(key, series)
    is_interval = isinstance(dtype, pd.IntervalDtype)
    if isinstance(dtype, pd.CategoricalDtype):
        found, levels = series.cat.codes.to_numpy(), dtype.categories
    else:
        try:
            found, levels = pd.factorize(series, sort=is_interval)
        except TypeError as error:
            raise InputError(f"The column {key!r} holds lists or other compound values.") from error
        if unit := units.unit_of(pd.Series(levels)):
            numbers = units.measure(pd.Series(levels), unit)
            codes = np.append(numbers, MISSING)[found]
            return _temporal(Column(key, "number", dtype, unit=unit), list(levels), numbers), codes
    is_ordered = is_interval or getattr(dtype, "ordered", False)
    column = Column(key, "ordered" if is_ordered else "category", dtype, tuple(levels), True)
    return column, np.where(found < 0, MISSING, found)


def as_categories(series: "pd.Series[Any]") -> tuple[Column, Floats]:
    """A column of numbers that are only codes. The model still gets them as numbers."""
    column, codes = encode(series.name, series.astype("category"))
    return dataclasses.replace(column, dtype=series.dtype), codes


def place(column: Column, cell: Any) -> tuple[Column, float]:
    """The cell's code, and the column widened as needed to hold that cell."""
    import pandas as pd

    if np.ndim(cell):
        raise InputError(f"The row's {column.name} must be a single value.")
    if column.unit:
        return (column, MISSING) if pd.isna(cell) else _place_temporal(column, cell)
    return (_place_number if column.kind == "number" else _place_category)(column, cell)


def _holds_numbers(series: "pd.Series[Any]") -> bool:
    from pandas.api import types

    if not types.is_object_dtype(series):
        return types.is_numeric_dtype(series) and not types.is_bool_dtype(series)
    present = series.dropna()
    return len(present) > 0 and all(
        isinstance(each, Real | Decimal) and not isinstance(each, bool) for each in present
    )


def _encode_numbers(key: Hashable, series: "pd.Series[Any]") -> tuple[Column, Floats]:
    numbers = units.measure(series, None)
    if np.isinf(numbers).any():
        raise InputError(f"The column {key!r} holds an infinite value.")
    codes = np.where(np.isnan(numbers), MISSING, numbers + 0.0)
    held = set(map(type, series)) if series.dtype.kind == "O" else set()
    number_type = Decimal if Decimal in held else Fraction if Fraction in held else None
    is_whole = bool((codes == np.floor(codes)).all())
    return Column(key, "number", series.dtype, (), is_whole, number_type=number_type), codes


def _temporal(column: Column, levels: list[Any], numbers: Floats) -> Column:
    """The column with these levels, ascending. Of two with the same number, the first is kept."""
    codes, firsts = np.unique(numbers, return_index=True)
    return dataclasses.replace(
        column,
        levels=tuple(levels[index] for index in firsts),
        level_codes=codes,
        is_whole=not (codes % 1).any(),
    )


def _place_temporal(column: Column, cell: Any) -> tuple[Column, float]:
    import pandas as pd

    try:
        if isinstance(cell, int | float):
            if column.unit not in ("date", "datetime") or not 1000 < cell < 3000:
                raise TypeError
            cell = units.in_words(units.day_of_year(cell), "date")
        value = units.like(column.levels[0], cell)
        code = float(units.measure(pd.Series([value]), column.unit)[0])
    except (TypeError, ValueError):
        raise InputError(
            f"The row's {column.name} must be like “{column.levels[0]}”, not {cell!r}."
        ) from None
    if math.isnan(code):
        return column, MISSING
    if code not in column.level_codes:
        column = _temporal(column, [*column.levels, value], np.append(column.level_codes, code))
    return column, code


def _place_number(column: Column, cell: Any) -> tuple[Column, float]:
    import pandas as pd

    try:
        number = MISSING if pd.isna(cell) else float(cell) + 0.0
    except (TypeError, ValueError):
        raise InputError(f"The row's {column.name} must be a number, not {cell!r}.") from None
    if math.isinf(number) and not pd.isna(cell):
        raise InputError(f"The row's {column.name} is infinite.")
    is_nullable = not isinstance(column.dtype, np.dtype)
    if column.dtype.kind in "iu" and not (number == MISSING and is_nullable):
        bounds = np.iinfo(getattr(column.dtype, "numpy_dtype", column.dtype))
        if not (number.is_integer() and bounds.min <= number <= bounds.max):
            column = dataclasses.replace(column, dtype=np.dtype(float))
    return column, number


def _place_category(column: Column, cell: Any) -> tuple[Column, float]:
    import pandas as pd

    if pd.isna(cell):
        is_bool = isinstance(column.dtype, np.dtype) and column.dtype.kind == "b"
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
