"""Giving each column of a raw table its type, and recording what was assumed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.conditions import written
from explainers.core.messages import Flag, Message
from explainers.core.prose import quoted
from explainers.data.files.cells import FEW_VALUES, Assumptions, Cells, as_missing, read_categories
from explainers.data.files.grid import RawTable
from explainers.data.files.locale_formats import (
    CURRENCIES,
    DATE_ORDER,
    DECIMAL_MARK,
    FormatEvidence,
    first_year_for,
    has_short_year,
    read_dates,
)
from explainers.data.files.options import ColumnType, ReadOptions
from explainers.data.files.spelling import MISSING, NOT_A_QUANTITY, cited, find_name, fold

if TYPE_CHECKING:
    import pandas as pd

_LOCALE_FORMATS = {"number": DECIMAL_MARK, "date": DATE_ORDER}
_VARIANT_NAMES = {
    "point": "with a decimal point",
    "comma": "with a decimal comma",
    "day-first": "with the day first",
    "month-first": "with the month first",
}
_QUESTIONS = {
    "number": Message("which is the decimal mark", Flag("--decimal")),
    "date": Message("whether the day or the month comes first", Flag("--dates")),
}
# A spreadsheet's serial numbers for the days of 2000 to 2039.
_SERIALS = (36_526, 51_136)
_SENTINEL, _SENTINEL_SHARE = re.compile(r"-?9{2,}(\.9+)?|-[1-9]0{2,}|-1|-9"), 0.02
_LARGEST_WHOLE = 2**53
_VERSION, _CHECKED_CELLS = re.compile(r"\d+\.[1-9]\d*"), 5000


@dataclass(frozen=True, eq=False)
class TypedColumn:
    """`ambiguity` describes a value with two readings. It is an error if the column is used."""

    cells: Cells
    kind: ColumnType
    values: "pd.Series[Any]" = field(repr=False)
    assumed: Assumptions = field(default_factory=dict)
    ambiguity: str | None = None

    @property
    def name(self) -> str:
        return self.cells.name

    @cached_property
    def n_values(self) -> int:
        return int(self.values.nunique())


def read_columns(raw: RawTable, options: ReadOptions) -> dict[str, TypedColumn]:
    """Every column, even one to be ignored, since a user's model may still need it."""
    names = list(raw.columns)
    given = {find_name("column", name, names): kind for name, kind in options.types.items()}
    if options.text_column:
        given[find_name("column", options.text_column, names)] = "text"
    every = [Cells(raw, name) for name in names]
    typed = {name: kind for name, kind in given.items() if kind not in ("id", "ignore")}
    # As text, an index has no say in how the other columns' numbers and dates are read.
    index: dict[str, ColumnType] = dict.fromkeys(raw.index_columns, "text")
    known = {**raw.declared_types, **index, **typed}
    kinds = {cells: known.get(cells.name) or cells.guess for cells in every}
    evidence = {
        c: _LOCALE_FORMATS[kind].evidence(c.distinct)
        for c, kind in kinds.items()
        if kind in _LOCALE_FORMATS
    }
    columns = {}
    for cells, kind in kinds.items():
        if kind in _LOCALE_FORMATS:
            shown = {
                variant for c in evidence if kinds[c] == kind for variant in evidence[c].proofs
            }
            usual = shown.pop() if len(shown) == 1 else _conventional(kind, evidence[cells], raw)
            columns[cells.name] = _quantities(cells, kind, evidence[cells], options, usual)
        elif kind == "text":
            columns[cells.name] = _texts(cells)
        else:
            values, assumed = read_categories(cells, verbatim=kind == "verbatim")
            columns[cells.name] = TypedColumn(cells, kind, values, assumed)
    return columns


def notes_on(columns: Iterable[TypedColumn]) -> list[str]:
    """What was assumed, said once for all the columns that share it."""
    sharing: dict[str, list[TypedColumn]] = {}
    for column in columns:
        for clause in column.assumed:
            sharing.setdefault(clause, []).append(column)
    return [
        Message(
            f"In {quoted(column.name for column in some)}, {clause}", some[0].assumed[clause], "."
        )
        for clause, some in sharing.items()
    ]


def _conventional(kind: ColumnType, evidence: FormatEvidence, raw: RawTable) -> str | None:
    """The format that convention suggests, if any. Decimal commas usually go with semicolons."""
    if kind == "date":
        return "day-first" if "." in str(evidence.ambiguous_cell) else None
    has_points = "," not in str(evidence.ambiguous_cell)
    return "point" if raw.separator == "," or (has_points and raw.separator != ";") else None


def _quantities(
    cells: Cells,
    kind: ColumnType,
    evidence: FormatEvidence,
    options: ReadOptions,
    usual: str | None,
) -> TypedColumn:
    chosen = options.decimal if kind == "number" else options.dates
    locale_format, name, ambiguity = _LOCALE_FORMATS[kind], cited(cells.name), None
    assumed: Assumptions = {}
    proved: str | None = next(iter(evidence.proofs), None)
    variant = chosen or proved or usual or locale_format.variants[0]
    numbers = locale_format.read(cells.distinct, variant)
    unread = np.flatnonzero(np.isnan(numbers))
    other = next(each for each in locale_format.variants if each != variant)
    clashes = unread[~np.isnan(locale_format.read([cells.distinct[i] for i in unread], other))]
    example = evidence.proofs.get(variant, evidence.ambiguous_cell)
    if len(clashes) and not chosen and example is not None:
        ambiguity = Message(
            f"The column {name} has {cells.cite(example)}, {_VARIANT_NAMES[variant]}, but "
            f"{cells.cite(cells.distinct[clashes[0]])}, {_VARIANT_NAMES[other]}. "
            "Correct the file, or say ",
            _QUESTIONS[kind],
            ".",
        )
    elif example is not None and not (chosen or evidence.proofs or usual):
        ambiguity = Message(
            f"In the column {name}, {cells.cite(example)} can be read in two ways, and nothing "
            "else in the file settles it. Say ",
            _QUESTIONS[kind],
            ".",
        )
    elif example is not None and not chosen and (variant != "point" or "," in str(example)):
        assumed[f"{kind}s were read {_VARIANT_NAMES[variant]}"] = f", as in {cells.cite(example)}"
    if kind == "number":
        numbers = _with_percentages(cells, numbers, options, assumed)
        assumed |= _notes_on_merging(cells, numbers) | _note_on_sentinel(numbers[cells.codes])
    elif short := next((cell for cell in cells.sample if has_short_year(cell)), None):
        first = options.first_year or first_year_for(cells.name)
        numbers = read_dates(
            cells.distinct, "day-first" if variant == "day-first" else "month-first", first
        )
        assumed[f"years of two digits were read as {first} to {first + 99}"] = Message(
            f", as in {cells.cite(short)}. You can choose the first year", Flag("--first-year")
        )
    if kind == "number" and _may_be_serials(numbers):
        assumed["the numbers could be a spreadsheet's dates"] = Message(
            ". If so, change the type", Flag("--type")
        )
    return TypedColumn(
        cells,
        kind,
        (_dates if kind == "date" else _series)(cells, numbers),
        assumed | _notes_on_missing(cells, kind, numbers),
        ambiguity,
    )


def _with_percentages(
    cells: Cells, numbers: Floats, options: ReadOptions, assumed: Assumptions
) -> Floats:
    if not any("%" in str(cell) for cell in cells.sample):
        return numbers
    if options.percentages == "as-written":
        has_sign = ["%" in str(cell) for cell in cells.distinct]
        return np.where(has_sign, (100 * numbers).round(10), numbers)
    assumed["percentages were read as fractions: 12% is 0.12"] = Message(
        ". If a model was trained on 12, read them as written", Flag("--percentages")
    )
    return numbers


def _notes_on_merging(cells: Cells, numbers: Floats) -> Assumptions:
    """What is lost by reading the cells as numbers: their currencies, or a version's last zero."""
    checked, numbers = cells.distinct[:_CHECKED_CELLS], numbers[:_CHECKED_CELLS]
    notes: Assumptions = {}
    text = "".join(map(str, checked))
    if len(signs := [sign for sign in CURRENCIES if sign in text]) > 1:
        notes[f"amounts in {quoted(signs)} were read as one currency"] = ". Convert them first"
    _, which, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    seen: dict[float, str] = {}
    for i in np.flatnonzero(counts[which] > 1):
        cell, number = str(checked[i]), numbers[i]
        if _VERSION.fullmatch(cell) and seen.setdefault(number, cell) != cell:
            notes[f"{cited(seen[number])} and {cited(cell)} were read as the same number"] = (
                Message(
                    ". If they are versions or codes, change the type to verbatim", Flag("--type")
                )
            )
            break
    return notes


def _note_on_sentinel(numbers: Floats) -> Assumptions:
    """A number such as -999 at one end of a column, apart from the rest, often means "unknown"."""
    known = numbers[np.isfinite(numbers)]
    for end in (known.min(), known.max()) if len(known) else ():
        spelling, others = written(float(end)), known[known != end]
        n_rows = len(known) - len(others)
        if not _SENTINEL.fullmatch(spelling) or n_rows < max(3, _SENTINEL_SHARE * len(known)):
            continue
        # On a short scale, -1 is an ordinary step.
        if len(np.unique(others)) <= (FEW_VALUES if -10 < end < 0 else 2):
            continue
        low, high = np.quantile(others, [0.25, 0.75])
        if end < 0 <= others.min() or np.abs(others - end).min() > (high - low) / 2:
            clause = f"{spelling} fills many rows, stands apart from the other values, and was "
            return {f"{clause}read as a number": ". If it means missing, empty those cells"}
    return {}


def _dates(cells: Cells, days: Floats) -> "pd.Series[Any]":
    import pandas as pd

    return pd.Series((days * 86_400).round().astype("datetime64[s]")[cells.codes])


def _may_be_serials(numbers: Floats) -> bool:
    known = numbers[~np.isnan(numbers)]
    fit = (known % 1 == 0) & (known >= _SERIALS[0]) & (known < _SERIALS[1])
    return len(known) > 2 and bool(fit.all())


def _notes_on_missing(cells: Cells, kind: ColumnType, numbers: Floats) -> Assumptions:
    unread = np.isnan(numbers)
    odd = unread.copy()
    odd[unread] = [fold(cells.distinct[i]) not in NOT_A_QUANTITY for i in np.flatnonzero(unread)]
    assumed = as_missing(cells.distinct[i] for i in np.flatnonzero(unread & ~odd))
    if odd.any():
        first = cited(cells.distinct[odd.argmax()])
        assumed[f"{first} is not a {kind}, so {cells.where(odd)} counted as missing"] = Message(
            ". If the column holds categories, change its type", Flag("--type")
        )
    return assumed


def _series(cells: Cells, numbers: Floats) -> "pd.Series[Any]":
    import pandas as pd

    is_whole = (np.abs(numbers) < _LARGEST_WHOLE).all() and (numbers == np.rint(numbers)).all()
    return pd.Series(numbers[cells.codes].astype(np.int64 if is_whole else float))


def _texts(cells: Cells) -> TypedColumn:
    import pandas as pd

    texts = [None if len(t) < 10 and fold(t) in MISSING else t for t in map(str, cells.distinct)]
    return TypedColumn(
        cells, "text", pd.Series(np.array(texts, dtype=object)[cells.codes], dtype=object)
    )
