"""A table as a user's model expects it: its columns, in its order and its spelling."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.conditions import as_label, written
from explainers.core.errors import ModelError
from explainers.core.messages import Flag, Message
from explainers.core.prose import count, quoted
from explainers.data.files.spelling import MISSING, NOT_A_QUANTITY, cited, fold, match_name
from explainers.models.files.input_schema import InputSchema

if TYPE_CHECKING:
    import pandas as pd


def pick_columns(schema: InputSchema, usual: Sequence[str], every: Sequence[str]) -> dict[str, str]:
    """The data's column for each of the model's. `usual` are the default features among `every`."""
    if schema.columns is None:
        fitting = (names for names in (usual, every) if schema.width in (None, len(names)))
        if (chosen := next(fitting, None)) is None:
            raise ModelError(
                Message(
                    f"The model takes {count(schema.width or 0, 'column')} and does not name them, "
                    f"but the data has {len(usual):,}: {quoted(usual, 12)}. Ignore those that it "
                    "was not trained on",
                    Flag("--ignore"),
                    ". If it was trained on encoded columns, save the whole pipeline.",
                )
            )
        return {name: name for name in chosen}
    found = {name: _data_column(name, every) for name in schema.columns}
    if lacking := [name for name, data_name in found.items() if data_name is None]:
        spare = [name for name in every if name not in found.values()]
        instead = f" The data has {quoted(spare, 12)} instead." if spare else ""
        raise ModelError(f"The model needs {quoted(lacking, 12)}, which the data lacks.{instead}")
    return {name: data_name for name, data_name in found.items() if data_name}


def _data_column(name: str, names: Sequence[str]) -> str | None:
    """pandas calls an unnamed first column "Unnamed: 0", and our reader calls it "column 1"."""
    return match_name("column 1" if name == "Unnamed: 0" else name, names)


def align_columns(
    schema: InputSchema,
    picked: Mapping[str, str],
    values: Mapping[str, "pd.Series[Any]"],
    as_written: Mapping[str, Sequence[Any]],
) -> tuple["pd.DataFrame", list[str]]:
    import pandas as pd

    table, notes = {}, []
    for position, (name, data_name) in enumerate(picked.items()):
        column = values[data_name]
        if known := schema.categories.get(name if schema.columns else position):
            column, unseen = _respelled(column, as_written[data_name], known)
            if unseen:
                notes.append(f"The model never saw {quoted(unseen)} in {cited(name)}.")
        elif schema.wants_category_type and not pd.api.types.is_numeric_dtype(column):
            column = column.astype("category")
        table[name] = column
    if schema.columns is None and schema.width:
        notes.append("The model does not name its columns, so it gets them in the file's order.")
    return pd.DataFrame(table), notes


def _key(value: Any) -> str:
    return fold(written(as_label(value)))


def _respelled(
    column: "pd.Series[Any]", cells: Sequence[Any], known: Sequence[Any]
) -> tuple["pd.Series[Any]", list[str]]:
    """The column in the encoder's exact spellings, such as " Male", and its unseen categories."""
    import pandas as pd

    present = [value for value in known if not pd.isna(value)]
    exact = {str(value).strip(): value for value in present}
    similar = {_key(value): value for value in reversed(present)}
    absent = math.nan
    if len(present) == len(known):
        absent = next((value for key, value in similar.items() if key in MISSING), math.nan)
    codes, distinct = pd.factorize(np.array(cells, dtype=object), use_na_sentinel=False)
    firsts = np.unique(codes, return_index=True)[1]
    levels = []
    unseen: dict[str, Any] = {}
    for cell, value in zip(distinct, column.iloc[firsts], strict=True):
        level = exact.get(str(cell), similar.get(_key(value), similar.get(_key(value).lstrip("0"))))
        if level is None and (pd.isna(value) or _key(value) in NOT_A_QUANTITY):
            level = absent
        elif level is None:
            level = unseen.setdefault(written(as_label(value)), value)
        levels.append(level)
    series = pd.Series(levels).take(codes).reset_index(drop=True)
    # As plain numbers, methods would sample values between the categories.
    is_number = series.dtype.kind in "iuf"
    return series.astype("category") if is_number else series, list(unseen)
