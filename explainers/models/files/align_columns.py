"""Each column's values as a user's model learned them.

A column is sent as pandas reads it from the file, unless the model declares what it takes, or the
user gives it a type. Our tidy values are for what is shown, and for the models that we train.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.conditions import as_label, written
from explainers.core.errors import ModelError
from explainers.core.messages import Flag, Message
from explainers.core.prose import first_few, quoted
from explainers.data.files.spelling import MISSING, NOT_A_QUANTITY, cited, fold
from explainers.models.catalogue import as_model
from explainers.models.files.input_schema import CutNames, Declared, InputSchema
from explainers.models.predictions import Predictions

if TYPE_CHECKING:
    import pandas as pd

_TRIAL_ROWS = 16
_LISTED = 3
# What people and exporters put in place of a missing category, the likeliest first.
_FILLERS = ("nan", "", "missing", *sorted(MISSING))
_YEAR_LAST = r"\s*\d\d?[./-]\d\d?[./-]\d\d"
_TYPE = Flag("--type")


@dataclass(frozen=True, eq=False)
class DataColumn:
    """`original` is a Series, or the file's untidied cells. `tidy` is our reading, as a `kind`.

    `is_given` says that the user chose that kind.
    """

    original: Any
    tidy: "pd.Series[Any]"
    kind: str | None = None
    is_given: bool = False


@dataclass(frozen=True, eq=False)
class Sent:
    """A column's values for the model. `is_tidied` says that our notes on reading it apply."""

    values: "pd.Series[Any]"
    is_tidied: bool = False
    notes: Sequence[str] = ()


def align_columns(schema: InputSchema, columns: Mapping[str, DataColumn]) -> dict[str, Sent]:
    """`columns` are by the model's names, in its order."""
    placed = _place_categories(schema.unplaced, columns)
    readings = {}
    for position, (name, column) in enumerate(columns.items()):
        declared = schema.declared.get(name, schema.declared.get(position, schema.otherwise))
        readings[name] = _readings(name, column, placed.get(name, declared))
    sent = _accepted(schema.model, readings)
    for name, each in sent.items():
        if each.values.dtype.kind == "f" and np.isinf(each.values).any():
            raise ModelError(
                Message(
                    f"The model would get an infinite value in {cited(name)}, and such rows cannot "
                    "be explained. Remove them. Or, to send it as missing, set the column's type "
                    "to number",
                    _TYPE,
                    ".",
                )
            )
    return sent


def table_of(sent: Mapping[str, Sent]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame({name: each.values for name, each in sent.items()})


def _readings(name: str, column: DataColumn, declared: Declared | None) -> dict[str, Sent]:
    """The column "as read", and any other form that the model may have been fitted on."""
    read, tidy = _as_pandas_reads(column.original), Sent(column.tidy, is_tidied=True)
    kind = declared.kind if declared else None
    if declared and kind == "category":
        return _category_readings(name, column, read, declared)
    if kind == "text" or (column.is_given and column.kind in ("text", "verbatim")):
        cells = _cells_of(column.original).astype(str)
        is_verbatim = column.kind == "verbatim"
        texts = cells.where(cells != "") if is_verbatim else cells.where(read.notna(), "")
        return {"as read": Sent(texts)}
    if column.kind == "number":
        return _number_readings(name, column, read, is_certain=column.is_given or kind == "number")
    if column.is_given or kind == column.kind == "date":
        return {"as read": tidy}
    if kind == "number":
        # pandas keeps Booleans as objects if any is missing.
        is_boolean = read.dtype == object and set(map(type, read.dropna())) == {bool}
        return {"as read": Sent(read.astype(float) if is_boolean else read)}
    readings = {"as read": Sent(read)}
    if read.dtype.kind == "O" and column.kind == "date":
        readings["dates"] = tidy
    elif read.dtype.kind == "O" and read.dtype != "category":
        readings |= {"categories": Sent(read.astype("category")), "merged": tidy}
    return readings


def _as_pandas_reads(original: Any, decimal: str = ".") -> "pd.Series[Any]":
    """What `read_csv` or `read_excel` makes of a column. Each distinct cell is read once."""
    import pandas as pd
    from pandas.io.parsers import TextParser  # type: ignore[attr-defined, unused-ignore]

    if isinstance(original, pd.Series):
        return original
    codes, distinct = pd.factorize(_cells_of(original))
    options: dict[str, Any] = {"header": None, "skip_blank_lines": False, "decimal": decimal}
    if all(isinstance(cell, str) for cell in distinct):
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(zip(distinct))
        read = pd.read_csv(io.StringIO(text.getvalue()), low_memory=False, **options)
    else:
        # A workbook has one type of number, and pandas reads the whole ones as integers.
        rows = [[int(c) if isinstance(c, float) and c.is_integer() else c] for c in distinct]
        read = TextParser(rows, **options).read()
    values: pd.Series[Any] = read[0].take(codes).reset_index(drop=True)
    return values


def _cells_of(original: Any) -> "pd.Series[Any]":
    """The values as objects, with "" where there is none."""
    import pandas as pd

    cells = pd.Series(original, dtype=object)
    return cells.where(cells.notna(), "")


def _number_readings(
    name: str, column: DataColumn, read: "pd.Series[Any]", *, is_certain: bool
) -> dict[str, Sent]:
    """pandas reads "$5", or a "?" among numbers, as text. The model may have had either form."""
    import pandas as pd

    tidy = Sent(column.tidy, is_tidied=True)
    if isinstance(read.dtype, pd.CategoricalDtype) and not is_certain:
        return {"as read": Sent(read)}
    ours = column.tidy.to_numpy(dtype=float)
    # Whoever has a file with decimal commas tells pandas so.
    for decimal in ".,":
        values = read if decimal == "." else _as_pandas_reads(column.original, decimal)
        if values.dtype.kind not in "iuf":
            continue
        theirs = values.to_numpy(dtype=float, na_value=np.nan)
        is_finite = ~np.isinf(theirs)
        if not np.allclose(theirs[is_finite], ours[is_finite], 1e-6, 0, equal_nan=True):
            continue
        if is_finite.all():
            return {"as read": Sent(values, is_tidied=True)}
        return {"as read": tidy} if column.is_given else {"as read": Sent(values), "numbers": tidy}
    if is_certain or read.dtype.kind in "iuf":
        return {"as read": tidy}
    note = Message(
        f"The model gets {cited(name)} as pandas reads it, which is not as plain numbers. If it "
        "takes numbers, set the column's type to number",
        _TYPE,
        ".",
    )
    return {"as read": Sent(read, notes=[note]), "numbers": tidy}


def _accepted(given: object, readings: Mapping[str, Mapping[str, Sent]]) -> dict[str, Sent]:
    """The columns as they were read or, if the model fails on those, the first form that it takes.

    Numbers are also taken in place of their text if no answer changes, since they give ranges.
    So are dates in place of "01.02.2024", which pandas reads one way or the other by its batch.
    """

    def form(*ways: str) -> dict[str, Sent]:
        return {
            name: next(each[way] for way in (*ways, "as read") if way in each)
            for name, each in readings.items()
        }

    as_read, numbers = form(), form("numbers")
    forms = [as_read]
    for ways in ((), ("dates",), ("categories",), ("merged",), ("dates", "merged")):
        forms += [each for each in [form("numbers", *ways)] if each not in forms]
    if len(forms) == 1:
        return as_read
    model = as_model(given)

    def answers(sent: Mapping[str, Sent]) -> Predictions | None:
        rows = table_of(sent)
        try:
            return model.settled(
                partial(model.predict, rows[:_TRIAL_ROWS] if model.is_costly else rows)
            )
        except ModelError:
            return None

    if (own := answers(as_read)) is None:
        return next((each for each in forms[1:] if answers(each) is not None), as_read)

    def if_same(sent: dict[str, Sent], otherwise: dict[str, Sent]) -> dict[str, Sent]:
        if sent == otherwise or model.is_costly or (other := answers(sent)) is None:
            return otherwise
        pairs = zip(vars(own).values(), vars(other).values(), strict=True)
        return sent if all(np.array_equal(*pair) for pair in pairs) else otherwise

    dates = {
        name: each["dates"]
        for name, each in readings.items()
        if "dates" in each and each["as read"].values.astype(str).str.match(_YEAR_LAST).any()
    }
    best = if_same(numbers, as_read)
    return if_same(best | dates, best)


# Categories that a model declares


def _category_readings(
    name: str, column: DataColumn, read: "pd.Series[Any]", declared: Declared
) -> dict[str, Sent]:
    if declared.recognised:
        return {"as read": _as_recognised(name, column, read, declared.recognised)}
    if declared.cut_names:
        return {"as read": _in_completed_names(name, column, read, declared.cut_names)}
    if declared.candidates:
        fits = [_likeness(read.unique(), each) for each in declared.candidates]
        best = (c for c, fit in zip(declared.candidates, fits, strict=True) if fit == max(fits))
        declared = replace(declared, categories=[value for each in best for value in each])

    def sent(*, merges: bool) -> Sent:
        found = Sent(read)
        if declared.categories:
            found = _respelled(name, column, read, declared.categories, merges=merges)
        # As plain numbers, methods would also sample values between the categories.
        if declared.needs_category_type or (declared.categories and _are_numbers(found.values)):
            return replace(found, values=found.values.astype("category"))
        return found

    if column.is_given and column.kind == "category":
        return {"as read": sent(merges=True)}
    apart, merged = sent(merges=False), sent(merges=True)
    is_same = apart.values.equals(merged.values)
    return {"as read": apart} if is_same else {"as read": apart, "merged": merged}


def _as_recognised(
    name: str,
    column: DataColumn,
    read: "pd.Series[Any]",
    recognised: Callable[[Sequence[str]], list[str]],
) -> Sent:
    """CatBoost tells 1234 from "01234", and needs a word in place of a missing value."""
    cells = _cells_of(column.original).map(_as_text)
    is_missing, as_read = read.isna(), read.astype(str)
    differs = ~is_missing & (cells != as_read)
    if not (differs.any() or is_missing.any()):
        return Sent(read)
    n_cells, n_read = (len(recognised(list(each[differs].unique()))) for each in (cells, as_read))
    # It refuses floats, so whoever had them made texts of them, in one way or the other.
    takes_cells = n_cells > n_read or (n_cells == n_read and read.dtype.kind == "f")
    if not (takes_cells or is_missing.any() or read.dtype.kind == "f"):
        return Sent(read)
    blanks = list(cells[is_missing].unique())
    spellings = (form for each in _FILLERS for form in (each, each.title(), each.upper()))
    in_file = set(cells)
    fillers = recognised([each for each in (*spellings, "Unknown") if each not in in_file])
    filler, kept = fillers[0] if fillers else math.nan, recognised(blanks)
    changes = [f"{_named(each)} as “{filler}”" for each in blanks if fillers and each not in kept]
    filled = cells.where(cells.isin(kept), filler)
    values = (cells if takes_cells else as_read).astype(object).where(~is_missing, filled)
    return Sent(values.infer_objects(), notes=_notes_on_categories(name, changes, []))


def _as_text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _in_completed_names(
    name: str, column: DataColumn, read: "pd.Series[Any]", stored: CutNames
) -> Sent:
    """The column with XGBoost's own list of categories, whose lost names come from the data."""
    import pandas as pd

    whole = stored.whole
    lost = stored.lengths[len(whole) :]
    cells, present = set(map(str, _cells_of(column.original))) - {""}, set(map(str, read.dropna()))
    lists = [list(map(str, read.cat.categories))] if read.dtype == "category" else []
    for held in (cells, present, {each.strip() for each in present}):
        # pandas sorts categories. Any other order shows only if their lengths differ.
        rest = sorted(held - set(whole))
        by_length = {len(each): each for each in rest}
        if len(by_length) == len(rest) == len(lost) and set(by_length) == set(lost):
            lists.append([*whole, *(by_length[length] for length in lost)])
        elif (names := [*whole, *rest]) == sorted(names):
            lists.append(names)
    if known := next(filter(stored.fits, lists), None):
        sent = _respelled(name, column, read, [*known, math.nan], merges=False)
        if sent.values.dropna().isin(known).all():
            return replace(sent, values=sent.values.astype(pd.CategoricalDtype(known)))
    raise ModelError(
        f"The model has {len(stored.lengths):,} categories in {cited(name)}, and the data's "
        "cannot be matched to them: before version 3.5, XGBoost loses names if any is not ASCII. "
        "Use data with just the categories that it was trained on, or pass a function that sets "
        "the column's categories and calls the model."
    )


def _are_numbers(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "iuf"


def _key(value: Any) -> str:
    """What is left of a category without its case, spaces, quotation marks and leading zeros."""
    key = fold(fold(written(as_label(value))).strip("'\""))
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", key)


def _likeness(some: Iterable[Any], others: Iterable[Any]) -> float:
    """The share of all their categories that both have."""
    first, second = set(map(_key, some)), set(map(_key, others))
    return len(first & second) / max(len(first | second), 1)


def _respelled(
    name: str, column: DataColumn, read: "pd.Series[Any]", known: Sequence[Any], *, merges: bool
) -> Sent:
    """The column in the model's own categories.

    A value that the model does not know takes the spelling of a similar one that the file lacks,
    as when spaces were stripped before training. If the file has both, the model tells them
    apart, unless `merges`.
    """
    import pandas as pd

    codes, cells = pd.factorize(_cells_of(column.original))
    firsts = np.unique(codes, return_index=True)[1]
    values, tidy = read.iloc[firsts].tolist(), column.tidy.iloc[firsts].tolist()
    present = list(dict.fromkeys(each for each in known if not pd.isna(each)))
    absent = next(([each] for each in known if pd.isna(each)), [])
    by_text = {str(each): each for each in present}
    by_value = {each: each for each in present}

    def itself(cell: Any, value: Any) -> list[Any]:
        if str(cell) in by_text:
            return [by_text[str(cell)]]
        return absent if pd.isna(value) else [by_value[value]] if value in by_value else []

    matches = [itself(cell, value) for cell, value in zip(cells, values, strict=True)]
    in_file = set() if merges else {str(each) for match in matches for each in match}
    similar: dict[str, list[Any]] = {}
    for each in present:
        if str(each) not in in_file:
            similar.setdefault(_key(each), []).append(each)
    fillers = (similar[key][0] for key in _FILLERS if key in similar)
    blanks = [each for each in absent if str(each) not in in_file] if absent else [*fillers][:1]

    levels = []
    changes: dict[str, None] = {}
    unseen: dict[str, None] = {}
    for cell, value, ours, match in zip(cells, values, tidy, matches, strict=True):
        if not match:
            match = similar.get(_key(cell)) or (
                [] if pd.isna(ours) else similar.get(_key(ours), [])
            )
            match = [each for each in match if str(each).strip() == str(cell).strip()] or match
            if not match and (pd.isna(value) or fold(cell) in NOT_A_QUANTITY):
                match = blanks
            if len(match) == 1 and str(match[0]).strip() != str(cell).strip():
                changes[f"{_named(cell)} as {_named(match[0])}"] = None
            elif len(match) != 1 and not pd.isna(value):
                unseen[written(as_label(value))] = None
        levels.append(match[0] if len(match) == 1 else value)
    notes = _notes_on_categories(name, list(changes), list(unseen))
    return Sent(_series_of(levels).take(codes).reset_index(drop=True), notes=notes)


def _series_of(levels: list[Any]) -> "pd.Series[Any]":
    """pandas would turn None into NaN, and whole numbers beside a missing one into floats."""
    import pandas as pd

    series = pd.Series(levels, dtype=object)
    types = set(map(type, series.dropna()))
    if types == {int} and series.hasnans:
        return series.astype(pd.CategoricalDtype(sorted(set(series.dropna()))))
    return series if any(level is None for level in levels) else series.infer_objects()


def _named(value: Any) -> str:
    is_missing = value is None or value == "" or (isinstance(value, float) and math.isnan(value))
    return "a missing value" if is_missing else cited(value)


def _notes_on_categories(name: str, changes: list[str], unseen: list[str]) -> list[str]:
    notes = []
    if changes:
        listed = first_few(changes, _LISTED)
        notes.append(f"In {cited(name)}, the model gets its own spellings: {listed}.")
    if unseen:
        notes.append(f"The model never saw {quoted(unseen)} in {cited(name)}.")
    return notes


def _place_categories(
    unplaced: Sequence[Declared], columns: Mapping[str, DataColumn]
) -> dict[str, Declared]:
    """Give each list of categories, in order, to the column whose values are most like it."""
    if not unplaced:
        return {}
    names = list(columns)
    held = {n: _as_pandas_reads(c.original).dropna().unique() for n, c in columns.items()}
    placed = {}
    for number, declared in enumerate(unplaced):
        # The last one stands for a missing value.
        known = declared.categories[:-1]
        # The later lists need a column each.
        candidates = names[: len(names) - (len(unplaced) - number - 1)]
        likeness = {name: _likeness(held[name], known) for name in candidates}
        best = [n for n in candidates if likeness[n] == max(likeness.values()) > 0]
        n_alike = sum(later.categories[:-1] == known for later in unplaced[number:])
        if not 0 < len(best) <= n_alike:
            listed = quoted(map(str, known))
            fitting = f"{quoted(best)} fit equally well" if best else "None of the data's fits"
            raise ModelError(
                f"The model has a column with the categories {listed}, and does not say which. "
                f"{fitting}. Pass a function that sets the columns' types and calls the model."
            )
        placed[best[0]] = declared
        names = names[names.index(best[0]) + 1 :]
    return placed
