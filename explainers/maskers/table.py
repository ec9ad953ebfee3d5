"""Reference rows and one instance as a matrix of numbers, and back as the model's DataFrames."""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.bounds import effective_count
from explainers.core.capabilities import Capability
from explainers.core.errors import InputError, SettingsError
from explainers.core.one_hot import collapsed, collapsed_cells, expanded, find_groups
from explainers.core.prose import quoted
from explainers.core.results import Label, Part
from explainers.maskers.base import Masker
from explainers.maskers.columns import MISSING, Column, encode, place
from explainers.maskers.copies import with_copies
from explainers.maskers.sampling import scramble

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["LARGEST", "MISSING", "Column", "Row", "Table", "TableMasker"]

LARGEST = float(np.finfo(float).max)

_UNSEEN_SHARE = 1 / 3
_TILE = 128


class Table:
    """The reference rows. The first `n_search` are for searches, and the rest stay unseen.

    Each of the `groups` of one-hot columns is one of the `columns`. `keys` are the frame's own.
    `row_groups` has an integer for each row of `values`. Rows that share an id, or are copies,
    have the same one, and are not independent evidence. It is None if no rows are known to be so.
    The caller gives the ids' groups, and copies are found here.
    """

    def __init__(
        self,
        frame: "pd.DataFrame",
        n_search: int | None = None,
        *,
        one_hot: bool = True,
        row_groups: Ints | None = None,
    ) -> None:
        """Without `n_search`, the rows are shuffled in a fixed way and a third is set aside.

        A group of rows then lies on one side.
        """
        if len(frame) < 2 or not 0 < frame.shape[1] <= limits.MAX_COLUMNS:
            raise InputError(
                f"The reference data needs at least 2 rows and 1 to {limits.MAX_COLUMNS:,} "
                f"columns; it has {len(frame):,} and {frame.shape[1]:,}."
            )
        names = frame.columns.map(str)
        if names.has_duplicates:
            raise InputError(f"The data has two columns named {names[names.duplicated()][0]!r}.")
        self.keys, self.groups = list(frame.columns), find_groups(frame) if one_hot else []
        frame = collapsed(frame, self.groups)
        columns, codes = zip(*(encode(key, frame[key]) for key in frame.columns), strict=True)
        self.columns: tuple[Column, ...] = columns
        self.values: Floats = np.column_stack(codes)
        self.row_groups = with_copies(row_groups, self.values, columns)
        if n_search is None:
            order, n_search = _split(len(frame), self.row_groups)
            self.values = self.values[order]
            self.row_groups = None if self.row_groups is None else self.row_groups[order]
        self.n_search = n_search
        self.search, self.unseen = self.values[:n_search], self.values[n_search:]

    @cached_property
    def by_column(self) -> Floats:
        """The search rows, transposed."""
        return np.ascontiguousarray(self.search.T)

    @cached_property
    def order(self) -> Ints:
        """Each column's search rows by ascending value. Equal values come in no set order."""
        return np.argsort(self.by_column, axis=1)

    @cached_property
    def ascending(self) -> Floats:
        return np.take_along_axis(self.by_column, self.order, axis=1)

    @cached_property
    def evidence(self) -> Ints:
        """Indices into `unseen` of the rows whose group has no row in `search`."""
        if self.row_groups is None:
            return np.arange(len(self.unseen))
        searched, unseen = np.split(self.row_groups, [self.n_search])
        return np.flatnonzero(~np.isin(unseen, searched))

    @cached_property
    def unseen_groups(self) -> Ints:
        """The group of each unseen row, even if that is a group of one."""
        groups = self.row_groups
        return np.arange(len(self.unseen)) if groups is None else groups[self.n_search :]

    @cached_property
    def rows_per_group(self) -> float:
        """The size of a random row's group: the most by which groups multiply a variance."""
        groups = self.row_groups
        return 1.0 if groups is None else len(groups) / effective_count(groups)

    def one_of_each_group(self) -> Floats:
        """The rows without their copies, and with one row for each id."""
        if self.row_groups is None:
            return self.values
        return self.values[np.sort(np.unique(self.row_groups, return_index=True)[1])]

    def with_constants(self, columns: Sequence[int], codes: Floats) -> "Table":
        """A copy in which each of these columns holds one value."""
        values = self.values.copy()
        values[:, columns] = codes
        return self._with(values, self.n_search)

    def sample(self, n: int) -> tuple["Table", Ints]:
        """At most `n` rows, of which a third are unseen, and their indices here."""
        if n >= len(self.values):
            return self, np.arange(len(self.values))
        n_unseen = min(len(self.unseen), math.ceil(_UNSEEN_SHARE * n))
        n_search = min(self.n_search, n - n_unseen)
        indices = np.r_[:n_search, self.n_search : self.n_search + n_unseen]
        table = self._with(self.values[indices], n_search)
        table.row_groups = None if self.row_groups is None else self.row_groups[indices]
        return table, indices

    def _with(self, values: Floats, n_search: int) -> "Table":
        table = object.__new__(Table)
        table.columns, table.keys, table.groups = self.columns, self.keys, self.groups
        table.values, table.n_search, table.row_groups = values, n_search, self.row_groups
        table.search, table.unseen = values[:n_search], values[n_search:]
        return table

    def present(self, column: int) -> Floats:
        """The column's values in the search rows, ascending, without the missing ones."""
        values = self.ascending[column]
        return np.asarray(values[: values.searchsorted(MISSING)])


class Row:
    """One instance. Its `columns` are the table's, widened to whatever it holds."""

    # The columns that the model does not read. In `table`, they hold this row's own value.
    unread: tuple[int, ...] = ()

    def __init__(self, table: Table, cells: "pd.Series[Any] | Mapping[Any, Any]") -> None:
        self.table = table
        by_name = collapsed_cells({str(k): cell for k, cell in cells.items()}, table.groups)
        if lacking := [column.name for column in table.columns if column.name not in by_name]:
            raise InputError(f"The row lacks the data's column(s) {', '.join(lacking)}.")
        if extra := sorted(by_name.keys() - {column.name for column in table.columns}):
            raise InputError(f"The data lacks the row's column(s) {', '.join(extra)}.")
        columns, codes = zip(*(place(c, by_name[c.name]) for c in table.columns), strict=True)
        self.columns: tuple[Column, ...] = columns
        self.values: Floats = np.array(codes, dtype=float)
        self.size = len(columns)
        self.parts = tuple(Part(column.name, (j,)) for j, column in enumerate(columns))

    @property
    def cells(self) -> dict[str, Label | None]:
        return {c.name: c.label(v) for c, v in zip(self.columns, self.values.tolist(), strict=True)}

    def mixed_with(self, others: Floats, kept: Masks) -> Floats:
        """For each mask in turn, all of `others` with the kept columns taken from this row."""
        return np.where(kept[:, None], self.values, others).reshape(-1, self.size)

    def ignoring(self, columns: Sequence[int]) -> "Row":
        """This row, with columns that the model does not read made constant in its table.

        They stay among the parts, but no sample varies them and no rule gains by them.
        """
        if not columns:
            return self
        row = copy.copy(self)
        row.unread = tuple(sorted({*self.unread, *columns}))
        row.table = self.table.with_constants(columns, self.values[list(columns)])
        return row

    def among(self, table: Table) -> "Row":
        """This row, with a sample of its table as the reference rows."""
        row = copy.copy(self)
        row.table = table
        return row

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

        by_column = zip(self.columns, _transposed(values), strict=True)
        decoded = {column.key: column.decode(codes) for column, codes in by_column}
        # pandas would infer its string type for a column of objects.
        objects = {
            c.key: pd.Series(decoded[c.key], dtype=object)
            for c in self.columns
            if c.dtype == object
        }
        if not self.table.groups:
            return pd.DataFrame(decoded | objects, copy=False)
        every = expanded(decoded | objects, self.table.groups)
        return pd.DataFrame({key: every[key] for key in self.table.keys}, copy=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know about columns on which the data says little."""
        notes = []
        for j, (column, own) in enumerate(zip(self.columns, self.values.tolist(), strict=True)):
            if j in self.unread:
                continue
            values = self.table.values[:, j]
            is_constant = values.min() == values.max()
            if (is_constant or not self.has_range(j)) and not (values == own).any():
                shown = "is missing" if own == MISSING else f"is “{column.label(own)}”"
                notes.append(f"Here {column.name} {shown}, which it never is in the data.")
            elif is_constant:
                notes.append(f"{column.name} is constant in the data, so its effect is not seen.")
        return tuple(notes)


class TableMasker(Masker):
    """The parts are a row's columns. A sample is an encoded row, with some values changed."""

    kind, unit, noun = "table", "column", "row"
    capabilities = frozenset({Capability.ROWS})
    batch_size = 16_384

    def __init__(self, row: Row) -> None:
        self.row, self.table, self.size = row, row.table, row.size
        if unread := [row.columns[j].name for j in row.unread]:
            self.notes += (f"The model does not read {quoted(unread)}.",)
        if names := [group.name for group in row.table.groups]:
            self.notes += (f"The one-hot columns of {quoted(names)} count as one column each.",)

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
        for column in _transposed(samples).view(np.uint64):
            keys = scramble(keys ^ column) + np.uint64(1)
        return keys

    def check_sample_size(self, n_rows: int) -> None:
        most = limits.MAX_ROW_CELLS // self.size
        if n_rows > most:
            raise SettingsError(
                f"{n_rows:,} samples are too many: at most {most:,} fit this table."
            )


def _split(n: int, groups: Ints | None) -> tuple[Ints, int]:
    """A fixed shuffle with the search rows first, and their number."""
    keys = scramble(np.arange(1, n + 1, dtype=np.uint64))
    order, n_search = keys.argsort(), n - math.ceil(_UNSEEN_SHARE * n)
    if groups is None or not groups.any():
        return order, n_search
    # Groups are shuffled by keys of their own, or large ones would come first.
    sizes = np.bincount(groups)
    shuffled = keys[np.unique(groups, return_index=True)[1]].argsort()
    last = np.abs(sizes[shuffled].cumsum()[:-1] - n_search).argmin()
    is_unseen = np.isin(groups[order], shuffled[last + 1 :])
    return order[is_unseen.argsort(kind="stable")], n - int(is_unseen.sum())


def _transposed(rows: Floats) -> Floats:
    """A wide table is copied a few rows at a time, which is several times faster."""
    if rows.shape[1] <= _TILE:
        return np.ascontiguousarray(rows.T)
    columns = np.empty(rows.shape[::-1])
    for start in range(0, len(rows), _TILE):
        columns[:, start : start + _TILE] = rows[start : start + _TILE].T
    return columns
