"""Detecting id columns, and columns that leak the label."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.units import measure
from explainers.data.files.columns import TypedColumn
from explainers.maskers.sampling import scramble

if TYPE_CHECKING:
    import pandas as pd

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|row|nr|no)\W?$|^(id[\W_]|unnamed: 0|#$))|[a-z]I[dD]$"
)
_ENOUGH_ROWS = 20
_MANY_VALUES = 100
# A column leaks if rows with similar values differ in label at under this share of the chance rate.
_LEAK_THRESHOLD = 0.02


def is_named_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def is_id_like(column: TypedColumn) -> bool:
    values = column.values.dropna()
    n_distinct = values.nunique()
    if column.kind in ("text", "date") or len(values) < 2:
        return False
    share = n_distinct / len(values)
    if column.kind == "number" and (values % 1 != 0).any():
        return False
    if is_named_id(column.name) and (share > 0.9 or n_distinct > _MANY_VALUES):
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
