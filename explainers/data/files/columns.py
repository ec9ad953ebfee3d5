"""Giving each column of a sheet its type, and saying what that took for granted."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.prose import quoted
from explainers.data.files.categories import read_categories
from explainers.data.files.cells import Assumed, Cells, as_missing
from explainers.data.files.grid import Sheet
from explainers.data.files.locale_formats import DATE_ORDER, DECIMAL_MARK, Evidence
from explainers.data.files.options import Kind, ReadOptions
from explainers.data.files.spelling import MISSING, NOT_A_QUANTITY, cited, find_name, fold

if TYPE_CHECKING:
    import pandas as pd

_HABITS = {"number": DECIMAL_MARK, "date": DATE_ORDER}
_WAYS = {
    "point": "with a decimal point",
    "comma": "with a decimal comma",
    "day-first": "with the day first",
    "month-first": "with the month first",
}
_QUESTIONS = {
    "number": "which is the decimal mark (--decimal)",
    "date": "whether the day or the month comes first (--dates)",
}
# The days of 2000 to 2039.
_SERIALS = (36_526, 51_136)
_LARGEST_WHOLE = 2**53


@dataclass(frozen=True, eq=False)
class Column:
    """`doubt` is why it cannot be used as it is. A column that nobody uses may stay in doubt."""

    cells: Cells
    kind: Kind
    values: "pd.Series[Any]" = field(repr=False)
    assumed: Assumed = field(default_factory=dict)
    doubt: str | None = None

    @property
    def name(self) -> str:
        return self.cells.name


def read_columns(sheet: Sheet, choices: ReadOptions) -> dict[str, Column]:
    """Every column, even one to be ignored, since a user's model may still need it."""
    names = list(sheet.columns)
    given = {find_name("column", name, names): kind for name, kind in choices.types.items()}
    if choices.text_column:
        given[find_name("column", choices.text_column, names)] = "text"
    every = [Cells(sheet, name) for name in names]
    kinds = {
        c: c.guess if given.get(c.name, "ignore") == "ignore" else given[c.name] for c in every
    }
    evidence = {
        c: _HABITS[kind].evidence(c.distinct) for c, kind in kinds.items() if kind in _HABITS
    }
    columns = {}
    for cells, kind in kinds.items():
        if kind in _HABITS:
            chosen = choices.decimal if kind == "number" else choices.dates
            shown = {way for c in evidence if kinds[c] == kind for way in evidence[c].proofs}
            usual = shown.pop() if len(shown) == 1 else _customary(kind, evidence[cells], sheet)
            columns[cells.name] = _quantities(cells, kind, evidence[cells], chosen, usual)
        elif kind == "text":
            columns[cells.name] = _texts(cells)
        else:
            values, assumed = read_categories(cells, verbatim=kind == "verbatim")
            columns[cells.name] = Column(cells, kind, values, assumed)
    return columns


def notes_on(columns: Iterable[Column]) -> list[str]:
    """What was assumed, said once for all the columns that share it."""
    sharing: dict[str, list[Column]] = {}
    for column in columns:
        for clause in column.assumed:
            sharing.setdefault(clause, []).append(column)
    return [
        f"In {quoted(column.name for column in some)}, {clause}{some[0].assumed[clause]}."
        for clause, some in sharing.items()
    ]


def _customary(kind: Kind, evidence: Evidence, sheet: Sheet) -> str | None:
    """Where the decimal mark is a comma, files have semicolons and seldom thousands points."""
    if kind == "date":
        return "day-first" if "." in str(evidence.doubt) else None
    has_points = "," not in str(evidence.doubt)
    return "point" if sheet.separator == "," or (has_points and sheet.separator != ";") else None


def _quantities(
    cells: Cells, kind: Kind, evidence: Evidence, chosen: str | None, usual: str | None
) -> Column:
    habit, name, doubt = _HABITS[kind], cited(cells.name), None
    assumed: Assumed = {}
    way = chosen or next(iter(evidence.proofs), usual) or habit.ways[0]
    numbers = habit.read(cells.distinct, way)
    unread = np.flatnonzero(np.isnan(numbers))
    other = next(each for each in habit.ways if each != way)
    clashes = unread[~np.isnan(habit.read([cells.distinct[i] for i in unread], other))]
    example = evidence.proofs.get(way, evidence.doubt)
    if len(clashes) and not chosen and example is not None:
        doubt = (
            f"The column {name} has {cells.cite(example)}, {_WAYS[way]}, but "
            f"{cells.cite(cells.distinct[clashes[0]])}, {_WAYS[other]}. "
            f"Correct the file, or say {_QUESTIONS[kind]}."
        )
    elif example is not None and not (chosen or evidence.proofs or usual):
        doubt = (
            f"In the column {name}, {cells.cite(example)} can be read in two ways, and nothing "
            f"else in the file settles it. Say {_QUESTIONS[kind]}."
        )
    elif example is not None and not chosen and (way != "point" or "," in str(example)):
        assumed[f"{kind}s were read {_WAYS[way]}"] = f", as in {cells.cite(example)}"
    if any("%" in str(cell) for cell in cells.sample):
        assumed["percentages count as shares: 12% is 0.12"] = ""
    if kind == "number" and _may_be_serials(numbers):
        assumed["the numbers could be a spreadsheet's dates"] = ". If so, change the type (--type)"
    if kind == "date":
        assumed["dates count as years: 1 July 2024 is 2024.497"] = ""
    return Column(
        cells, kind, _series(cells, numbers), assumed | _gaps(cells, kind, numbers), doubt
    )


def _may_be_serials(numbers: Floats) -> bool:
    known = numbers[~np.isnan(numbers)]
    fit = (known % 1 == 0) & (known >= _SERIALS[0]) & (known < _SERIALS[1])
    return len(known) > 2 and bool(fit.all())


def _gaps(cells: Cells, kind: Kind, numbers: Floats) -> Assumed:
    unread = np.isnan(numbers)
    odd = unread.copy()
    odd[unread] = [fold(cells.distinct[i]) not in NOT_A_QUANTITY for i in np.flatnonzero(unread)]
    assumed = as_missing(cells.distinct[i] for i in np.flatnonzero(unread & ~odd))
    if odd.any():
        first = cited(cells.distinct[odd.argmax()])
        assumed[f"{first} is not a {kind}, so {cells.where(odd)} counted as missing"] = (
            ". If the column holds categories, change its type (--type)"
        )
    return assumed


def _series(cells: Cells, numbers: Floats) -> "pd.Series[Any]":
    import pandas as pd

    is_whole = (np.abs(numbers) < _LARGEST_WHOLE).all() and (numbers == np.rint(numbers)).all()
    return pd.Series(numbers[cells.codes].astype(np.int64 if is_whole else float))


def _texts(cells: Cells) -> Column:
    import pandas as pd

    texts = [None if len(t) < 10 and fold(t) in MISSING else t for t in map(str, cells.distinct)]
    return Column(
        cells, "text", pd.Series(np.array(texts, dtype=object)[cells.codes], dtype=object)
    )
