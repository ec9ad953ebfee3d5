"""Detecting id columns, and columns that leak the label."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.units import measure
from explainers.data.files.columns import TypedColumn
from explainers.data.files.spelling import name_words
from explainers.maskers.sampling import scramble

if TYPE_CHECKING:
    import pandas as pd

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|row|nr|no)\W?$|^(id[\W_]|unnamed: 0|#$))|[a-z]I[dD]$"
)
# "Customer number" is an id, but "week number" is not. These things each have rows of their own.
_SUBJECTS = frozenset(
    "account acct applicant application booking borrower card case claim client contract cust "
    "customer employee invoice loan member order participant patient person phone policy "
    "reference respondent serial student subject subscriber ticket transaction user".split()
)
_NUMBERINGS = frozenset("id number num no nr ref code key #".split())
_FEWEST_SUBJECTS = 10
_LONG_NUMBER = 10_000
_ENOUGH_ROWS = 20
_MANY_VALUES = 100
# A column leaks if rows with similar values differ in label at under this share of the chance rate.
_LEAK_THRESHOLD = 0.02
# A random sample of this size shows a leak as well as a whole large table does.
_ROWS_FOR_LEAKS = 20_000


def is_named_id(name: str) -> bool:
    return bool(_ID_NAME.search(name)) or _numbers_a_subject(name)


def _numbers_a_subject(name: str) -> bool:
    *before, last = name_words(name) or [""]
    if before and last in _NUMBERINGS:
        return before[-1] in _SUBJECTS
    return any(last.removesuffix(end) in _SUBJECTS for end in _NUMBERINGS if last.endswith(end))


def is_id_like(column: TypedColumn) -> bool:
    values, n_distinct = column.values.dropna(), column.n_values
    if column.kind in ("text", "date") or len(values) < 2:
        return False
    share = n_distinct / len(values)
    if column.kind == "number" and (values % 1 != 0).any():
        return False
    if is_named_id(column.name) and (share > 0.9 or n_distinct > _MANY_VALUES):
        return True
    # A customer may have many rows.
    is_subject = column.name.casefold() == "id" or _numbers_a_subject(column.name)
    if is_subject and n_distinct >= _FEWEST_SUBJECTS:
        return True
    if column.kind == "number" and share > 0.9:
        is_long = values.min() >= _LONG_NUMBER and values.max() / 10 < values.min()
        if is_long and _NUMBERINGS.intersection(name_words(column.name)[-1:]):
            return True
    if len(values) < _ENOUGH_ROWS:
        return False
    if column.kind == "number":
        counts_rows = values.max() - values.min() < 1.05 * len(values)
        return bool(
            share == 1 and counts_rows and (values.min() <= 1 or values.is_monotonic_increasing)
        )
    return bool(share > 0.9 or (share > 0.5 and n_distinct > _MANY_VALUES))


def leaks_label(column: TypedColumn, labels: "pd.Series[Any]") -> bool:
    """Whether rows with similar values in this column nearly always have the same label."""
    known = labels.notna().to_numpy()
    if (step := len(known) // _ROWS_FOR_LEAKS) > 1:
        known = known & (scramble(np.arange(1, len(known) + 1, dtype=np.uint64)) % step == 0)
    classes = labels[known].factorize()[0]
    if column.kind == "text" or len(classes) < _ENOUGH_ROWS:
        return False
    is_ordered = column.kind in ("number", "date")
    values = column.values[known]
    keys = (
        measure(values, "date" if column.kind == "date" else None)
        if is_ordered
        else values.factorize()[0]
    )
    # Ties are shuffled, since the file may be sorted by its label.
    order = np.lexsort((scramble(np.arange(1, len(keys) + 1, dtype=np.uint64)), keys))
    differs = np.diff(classes[order]) != 0
    is_tie = np.diff(keys[order]) == 0
    chance = 1 - ((np.bincount(classes) / len(classes)) ** 2).sum()
    if is_tie.mean() > 0.5 and not is_ordered:
        return bool(differs[is_tie].mean() < _LEAK_THRESHOLD * chance)
    borders = min(classes.max(), (differs & ~is_tie).sum())
    return is_ordered and bool(differs.sum() - borders < _LEAK_THRESHOLD * chance * len(differs))
