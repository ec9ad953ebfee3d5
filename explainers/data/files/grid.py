"""A file's rows and columns of cells, before any of them has a type."""

import datetime
import json
import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Number
from typing import Any, TypeAlias

from explainers.core import limits
from explainers.core.conditions import written
from explainers.core.errors import DataError
from explainers.core.prose import encodable
from explainers.data.files.options import ColumnType

# A number stays a number if the file's format has types. An empty cell is "".
Cell: TypeAlias = str | int | float
Originals: TypeAlias = Mapping[str, Any]

# Room for a title and a header while rows are counted. The finished table is checked without it.
ABOVE_THE_TABLE = 100


@dataclass(frozen=True, eq=False)
class RawTable:
    """Named columns of untyped cells.

    Row i comes from `places[i]`: a line, row, record or file, as `place_kind` says. `sheets`
    lists a workbook's sheets. `declared_types` has the column types that the file itself states.
    `index_columns` come from a DataFrame's index. They name the rows, and are no part of them.

    Cells are tidy: stripped, with composed accents, and all of three types. `read_originals`
    gives the columns as the file has them, which only a user's model needs.
    """

    name: str
    columns: Mapping[str, Sequence[Cell]] = field(repr=False)
    places: Sequence[int | str] = field(repr=False)
    place_kind: str = "line"
    notes: tuple[str, ...] = ()
    separator: str | None = None
    sheets: tuple[str, ...] = ()
    images: Sequence[Any] = field(default=(), repr=False)
    declared_types: Mapping[str, ColumnType] = field(default_factory=dict)
    read_originals: Callable[[], Originals] = field(default=dict, repr=False)
    index_columns: tuple[str, ...] = ()
    detected_encodings: tuple[str, ...] = ()

    def original(self, name: str) -> Any:
        """A Series if the format has types for its columns, and otherwise the untidied cells."""
        return self._originals.get(name, self.columns[name])

    @cached_property
    def _originals(self) -> Originals:
        return self.read_originals()

    @property
    def is_folder(self) -> bool:
        """Whether each row is a file of a folder or a zip."""
        return self.place_kind == "file"


@dataclass
class Rows:
    """The non-empty rows, each with its line number. Adding one past a limit raises an error."""

    name: str
    cells: list[list[Cell]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    _n_cells: int = 0

    def add(self, line: int, row: list[Cell]) -> None:
        if not any(row) and row.count("") == len(row):
            return
        while len(row) > limits.MAX_COLUMNS and row[-1] == "":
            row.pop()
        self.cells.append(row)
        self.lines.append(line)
        self._n_cells += len(row)
        check_shape(self.name, len(self.lines) - ABOVE_THE_TABLE, len(row), self._n_cells)


def check_shape(name: str, n_rows: int, n_columns: int, n_cells: int | None = None) -> None:
    n_cells = n_rows * n_columns if n_cells is None else n_cells
    if n_rows > limits.MAX_ROWS:
        passed = f"{limits.MAX_ROWS:,} rows"
    elif n_columns > limits.MAX_COLUMNS:
        passed = f"{limits.MAX_COLUMNS:,} columns"
    elif n_cells > limits.MAX_CELLS:
        passed = f"{limits.MAX_CELLS:,} cells"
    else:
        return
    raise DataError(f"{name} has more than {passed}, which is the limit. Use a part of it.")


def as_cell(value: object) -> Cell:
    """Convert a value from a workbook, a Parquet file or JSON."""
    if isinstance(value, str):
        text = value.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
        return unicodedata.normalize("NFC", encodable(text)).strip()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return "" if isinstance(value, float) and math.isnan(value) else value
    if isinstance(value, Number):
        return as_cell(float(str(value)))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list | dict):
        return as_cell(json.dumps(value, ensure_ascii=False, default=str))
    return "" if value is None else str(value)


def in_full(cell: Cell) -> str:
    """A workbook holds a long id as a float, which would be written with an exponent."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else written(cell)


def column_names(header: Iterable[Cell]) -> list[str]:
    """Names that are tidy, never empty and all different."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        name = base = " ".join(str(cell).split()) or f"column {number}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)
