"""A column of categories, with different spellings of the same category merged."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.conditions import written
from explainers.core.messages import Flag, Message
from explainers.data.files.cells import Assumptions, Cells, as_missing
from explainers.data.files.spelling import MISSING, cited, fold

if TYPE_CHECKING:
    import pandas as pd

_TRUTHS = {"true": True, "false": False}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_CODE = re.compile("[A-Z]{2,5}")
_LISTED = 3


def read_categories(cells: Cells, *, verbatim: bool) -> tuple["pd.Series[Any]", Assumptions]:
    """The values, each in its commonest spelling, and what was changed."""
    import pandas as pd

    spellings = [written(cell) for cell in cells.distinct]
    keys = spellings if verbatim else list(map(fold, spellings))
    missing = {""} if verbatim else _missing_among(spellings)
    usual: dict[str, str] = {}
    for i in sorted(
        range(len(keys)), key=lambda i: (-cells.counts[i], _spelling_rank(spellings[i]))
    ):
        usual.setdefault(keys[i], spellings[i] if verbatim else " ".join(spellings[i].split()))
    levels: list[Any] = [None if key in missing else usual[key] for key in keys]
    present = set(keys) - missing
    if present and present <= _TRUTHS.keys() and not verbatim:
        truths = np.array([_TRUTHS.get(key, np.nan) for key in keys], dtype=object)[cells.codes]
        values = pd.Series(truths, dtype=object if None in levels else bool)
    elif present and all(map(_WHOLE.fullmatch, present)) and not verbatim:
        wholes = [
            None if level is None else int(key) for key, level in zip(keys, levels, strict=True)
        ]
        values = pd.Series(pd.Categorical(wholes).take(cells.codes))
    else:
        values = pd.Series([np.nan if x is None else x for x in levels]).take(cells.codes)
    return values.reset_index(drop=True), _changes(spellings, levels)


def _missing_among(spellings: list[str]) -> set[str]:
    """The spellings that mean missing: not "NA" among two-letter codes, nor "-" beside "+"."""
    missing = set(MISSING)
    others = {text for text in spellings if fold(text) not in MISSING}
    are_codes = len(others) > 1 and all(map(_CODE.fullmatch, others))
    if are_codes and min(map(len, others)) == 2 and not {"YES", "NO"} <= others:
        missing.remove("na")
    if "+" in others:
        missing -= {"-", "--"}
    return missing


def _spelling_rank(spelling: str) -> tuple[bool, bool, bool]:
    return spelling.endswith("."), not spelling.isascii(), spelling.isupper()


def _changes(spellings: list[str], levels: list[str | None]) -> Assumptions:
    pairs = list(zip(spellings, levels, strict=True))
    assumed = as_missing(spelling for spelling, level in pairs if level is None)
    merged = [
        f"{cited(spelling)} as {cited(level)}"
        for spelling, level in pairs
        if level is not None and level != " ".join(spelling.split())
    ]
    if merged:
        more = f", and {len(merged) - _LISTED:,} more" if len(merged) > _LISTED else ""
        clause = f"spellings were merged: {', '.join(merged[:_LISTED])}{more}"
        assumed[clause] = Message(
            ". To keep them apart, set the column's type to verbatim", Flag("--type")
        )
    return assumed
