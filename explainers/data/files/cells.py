"""A column's distinct cells, so that each is parsed only once, and a guess at its type."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from explainers.core.arrays import Masks
from explainers.data.files.dates import looks_like_date
from explainers.data.files.grid import Cell, RawTable
from explainers.data.files.numbers import looks_like_number
from explainers.data.files.options import ColumnType
from explainers.data.files.spelling import NOT_A_QUANTITY, cited, fold, places

FEW_VALUES = 20

# What was assumed about a column, as clauses, each with an example or advice to follow it.
Assumptions = dict[str, str]

_SAMPLE = 400
_MOSTLY = 0.9
_CODE = re.compile(r"0\d+|\d{16,}")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_TEXT_WORDS = 4
# A spreadsheet's serial number, or 20240131, is a date only under a name that says so.
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(date|datum|fecha)(?![a-z]))|[a-z]Date")
_DATE_NUMBER = re.compile(r"[1-6]\d{4}(\.\d+)?|(19|20)\d\d[01]\d[0-3]\d")


class Cells:
    """Row i holds `distinct[codes[i]]`."""

    def __init__(self, raw: RawTable, name: str) -> None:
        import pandas as pd

        self.name, self._raw = name, raw
        self.codes, distinct = pd.factorize(np.array(raw.columns[name], dtype=object))
        self.distinct: list[Cell] = distinct.tolist()
        self.counts = np.bincount(self.codes)

    @cached_property
    def sample(self) -> list[Cell]:
        """Non-missing cells from evenly spaced rows, repeats included."""
        step = max(1, len(self.codes) // _SAMPLE)
        cells = [self.distinct[code] for code in self.codes[::step]]
        present = [cell for cell in cells if fold(cell) not in NOT_A_QUANTITY]
        return present or [c for c in self.distinct[:_SAMPLE] if fold(c) not in NOT_A_QUANTITY]

    @cached_property
    def words(self) -> float:
        """The typical length of a cell in words."""
        lengths = [len(str(c).split()) + len(_UNSPACED.findall(str(c))) / 2 for c in self.sample]
        return float(np.median(lengths or [0]))

    @cached_property
    def guess(self) -> ColumnType:
        if not self.sample:
            return "category"
        if self._mostly(looks_like_date) or (
            _DATE_NAME.search(self.name) and all(map(_DATE_NUMBER.fullmatch, map(str, self.sample)))
        ):
            return "date"
        if self._mostly(looks_like_number):
            is_code = any(_CODE.fullmatch(str(cell)) for cell in self.sample)
            return (
                "category" if is_code and not any("." in str(c) for c in self.sample) else "number"
            )
        is_varied = len(set(self.sample)) > len(self.sample) / 2
        is_long = self.words >= 4 * _TEXT_WORDS
        return "text" if is_long or (self.words >= _TEXT_WORDS and is_varied) else "category"

    def _mostly(self, fits: Callable[[Cell], bool]) -> bool:
        odd = [cell for cell in self.sample if not fits(cell)]
        # Among a few values that repeat, "5 or more" is a category and not a typo.
        if len(odd) > 1 and len(self.distinct) <= FEW_VALUES:
            return False
        return len(odd) <= max((1 - _MOSTLY) * len(self.sample), len(self.sample) > 2)

    def where(self, which: Masks) -> str:
        """The places of the rows that hold any of these distinct cells."""
        rows = np.flatnonzero(which[self.codes]).tolist()
        return places(self._raw.place_kind, (self._raw.places[row] for row in rows))

    def cite(self, cell: Cell) -> str:
        row = int(np.argmax(self.codes == self.distinct.index(cell)))
        return f"{cited(cell)} on {self._raw.place_kind} {self._raw.places[row]}"


def as_missing(spellings: Iterable[Cell]) -> Assumptions:
    return {f"{cited(spelling)} means missing": "" for spelling in spellings if spelling != ""}
