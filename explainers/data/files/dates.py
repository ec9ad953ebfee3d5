"""Dates as people write them, as days since 1970."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from explainers.core.arrays import Floats
from explainers.data.files.grid import Cell
from explainers.data.files.options import DateOrder

_TIME = r"(?:[ T,]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d\d)"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d{{1,2}}\1\d{{1,2}}{_TIME}|\d{{4}}-[01]\d", re.I)
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2{_YEAR}{_TIME}", re.I)
_IN_WORDS = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- ]{_MONTH}[- ]{_YEAR}|{_MONTH} (?:{_DAY},? )?\d{{4}}){_TIME}",
    re.I,
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LAST_SERIAL = 110_000
# Fixed, so that a file reads the same in any year.
USUAL_FIRST_YEAR, _FIRST_BIRTH_YEAR = 1940, 1927
_BIRTH = re.compile(r"birth|born|\bdob\b|geburt|naissance|nacimiento", re.I)


def looks_like_date(cell: Cell) -> bool:
    forms = (_YEAR_FIRST, _YEAR_LAST, _IN_WORDS)
    return isinstance(cell, str) and any(form.fullmatch(cell) for form in forms)


def read_dates(
    cells: Sequence[Cell], order: DateOrder, first_year: int = USUAL_FIRST_YEAR
) -> Floats:
    """NaN for a cell that is not a date in this order. A number is a spreadsheet's serial.

    A year of two digits is one of the hundred from `first_year` on.
    """
    return np.array([_as_days(_date(cell, order, first_year)) for cell in cells], dtype=float)


def first_year_for(name: str) -> int:
    """Nobody is born in the future."""
    return _FIRST_BIRTH_YEAR if _BIRTH.search(name) else USUAL_FIRST_YEAR


def has_short_year(cell: Cell) -> bool:
    return looks_like_date(cell) and not re.search(r"(?<![\d+])\d{4}", str(cell))


def _date(cell: Cell, order: DateOrder, first_year: int) -> datetime | None:
    from dateutil import parser

    text = str(cell)
    try:
        if not looks_like_date(text):
            if re.fullmatch(r"\d{8}", text):
                return datetime.fromisoformat(text)
            is_serial = 0 < float(text) < _LAST_SERIAL
            return _SPREADSHEET_EPOCH + timedelta(float(text)) if is_serial else None
        if re.match(r"\d{4}-\d\d-\d\d($|[ T]\d\d:[\d:.+Z-]+$)", text):
            return datetime.fromisoformat(text)
        numeric = _YEAR_LAST.fullmatch(text)
        # dateutil would swap the day and the month rather than fail.
        if numeric and int(numeric[3 if order == "day-first" else 1]) > 12:
            return None
        day_first = bool(numeric) and order == "day-first"
        found: datetime = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=day_first)
    except (ValueError, OverflowError):
        return None
    # dateutil's century for a two-digit year depends on today's date.
    if not re.search(rf"(?<![\d+]){found.year:04}", text):
        found = found.replace(year=first_year + (found.year - first_year) % 100)
    return found


def _as_days(date: datetime | None) -> float:
    if date is None or not 1 < date.year < 9999:
        return math.nan
    if date.tzinfo:
        date = date.astimezone(UTC).replace(tzinfo=None)
    return (date - datetime(1970, 1, 1)) / timedelta(1)


def may_be_swapped(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_YEAR_LAST.fullmatch(cell))
