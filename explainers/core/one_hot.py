"""One-hot columns, as `pandas.get_dummies` makes them, read as the one column they came from.

Sampled separately, they would give rows with no category or with several.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.errors import InputError
from explainers.core.prose import quoted

if TYPE_CHECKING:
    import pandas as pd

# The category of a row in which no column is set, as after `drop_first=True`.
OTHER = "(other)"
# Flags that are never set together form a group only if independent ones would be this often.
_EXPECTED_OVERLAPS = 5
# What stands between the name and the category. pandas writes "_", DictVectorizer "=", and a
# formula "job[T.chef]". Of two that gather the same columns, the earlier is taken.
_SEPARATORS = (" = ", "=", "[T.", "[", ": ", " - ", "_", ":", ".", "|", "/", "-", " ")


@dataclass(frozen=True)
class Group:
    """Each of `columns` is the `name`, the `separator` and a category."""

    name: str
    columns: tuple[str, ...]
    dtypes: tuple[Any, ...]
    separator: str

    @property
    def levels(self) -> list[str]:
        start, end = len(self.name + self.separator), "]" if "[" in self.separator else ""
        return [column[start:].removesuffix(end) for column in self.columns]


def find_groups(rows: "pd.DataFrame") -> list[Group]:
    """Columns of 0 and 1 with a common prefix, of which no row has two set."""
    flags = [key for key in rows.columns if isinstance(key, str) and _is_flag(key, rows[key])]
    found = (group for mark in _SEPARATORS for group in _groups_among(flags, rows, mark, 1))
    groups: dict[str, Group] = {}
    taken: set[str] = set()
    # A category may hold another separator, as in "job.blue_collar", so the largest group wins.
    for group in sorted(found, key=lambda group: -len(group.columns)):
        if group.name not in groups and taken.isdisjoint(group.columns):
            groups[group.name] = group
            taken.update(group.columns)
    return sorted(groups.values(), key=lambda group: flags.index(group.columns[0]))


def group_named(name: str, rows: "pd.DataFrame") -> Group | None:
    """The group that a rule's condition is about, in any rows that have its columns."""
    flags = [k for k in rows.columns if str(k).startswith(name) and _is_flag(str(k), rows[k])]
    mark = max(_SEPARATORS, key=lambda mark: sum(key.startswith(name + mark) for key in flags))
    keys = [key for key in flags if key.startswith(name + mark)]
    return Group(name, tuple(keys), tuple(rows.dtypes[keys]), mark) if len(keys) > 1 else None


def collapsed(rows: "pd.DataFrame", groups: Sequence[Group]) -> "pd.DataFrame":
    """The rows with one column for each group, where the group's first column was."""
    for group in groups:
        flags = rows[list(group.columns)].to_numpy(dtype=bool)
        levels = np.array([*group.levels, OTHER], dtype=object)
        place = list(rows.columns).index(group.columns[0])
        rows = rows.drop(columns=list(group.columns))
        rows.insert(
            place, group.name, levels[np.where(flags.any(axis=1), flags.argmax(axis=1), -1)]
        )
    return rows


def collapsed_cells(cells: Mapping[str, Any], groups: Sequence[Group]) -> dict[str, Any]:
    """One row's cells, in which a group may be given by its columns or by its category."""
    cells = dict(cells)
    for group in groups:
        flags = [cells.pop(column) for column in group.columns if column in cells]
        if group.name in cells and cells[group.name] not in (*group.levels, OTHER):
            raise InputError(f"The row's {group.name} must be one of {quoted(group.levels)}.")
        if group.name in cells or len(flags) < len(group.columns):
            continue
        if (
            any(str(flag) not in ("0", "1", "0.0", "1.0", "False", "True") for flag in flags)
            or sum(flags) > 1
        ):
            raise InputError(
                f"The columns {quoted(group.columns)} are one-hot in the data, so the row must "
                "have 0 or 1 in each of them, and 1 in one at most."
            )
        cells[group.name] = group.levels[flags.index(1)] if any(flags) else OTHER
    return cells


def expanded(columns: Mapping[Any, Any], groups: Sequence[Group]) -> dict[Any, Any]:
    """The columns by name, with each group's own columns in place of its categories."""
    import pandas as pd

    columns = dict(columns)
    for group in groups:
        categories = np.asarray(columns.pop(group.name), dtype=object)
        for key, level, dtype in zip(group.columns, group.levels, group.dtypes, strict=True):
            columns[key] = pd.Series(categories == level).astype(dtype)
    return columns


def _is_flag(key: str, values: "pd.Series[Any]") -> bool:
    has_separator = any(mark in key for mark in _SEPARATORS)
    return has_separator and values.dtype.kind in "biuf" and bool(values.isin([0, 1]).all())


def _groups_among(keys: list[str], rows: "pd.DataFrame", mark: str, depth: int) -> Iterator[Group]:
    """Groups that share at least `depth` words. Names and categories may hold the `mark` too."""
    by_prefix: dict[str, list[str]] = {}
    for key in keys:
        if len(words := key.split(mark)) > depth:
            by_prefix.setdefault(mark.join(words[:depth]), []).append(key)
    for name, members in by_prefix.items():
        if len(members) < 2:
            continue
        inner = list(_groups_among(members, rows, mark, depth + 1))
        has_longer_name = len(inner) == 1 and len(inner[0].columns) == len(members)
        if name and name not in rows and not has_longer_name and _is_one_hot(rows[members]):
            yield Group(name, tuple(members), tuple(rows.dtypes[members]), mark)
        else:
            yield from inner


def _is_one_hot(flags: "pd.DataFrame") -> bool:
    table = flags.to_numpy(dtype=float)
    totals, shares = table.sum(axis=1), table.mean(axis=0)
    overlaps = len(table) * (shares.sum() ** 2 - (shares**2).sum()) / 2
    return bool(totals.max() == 1 and (totals.min() == 1 or overlaps >= _EXPECTED_OVERLAPS))
