"""Numbers and dates as people write them, and the two formats that depend on a file's locale.

Those are the decimal mark, and the order of day and month. A column's format is known if any of
its values is valid in only one variant. Otherwise the other columns may decide it.
"""

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.data.files.grid import Cell
from explainers.data.files.options import DATE_ORDERS, DECIMALS, DateOrder, Decimal

# Numbers

CURRENCIES = "$€£¥₹"
_FORMATTED = re.compile(
    rf"(?P<before>[-+(]?) ?[{CURRENCIES}]? ?(?P<sign>-?)(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)"
    rf"(?P<exponent>e[-+]?[0-9]{{1,3}})? ?(?P<unit>[{CURRENCIES}%]?)(?P<after>[-)]?)",
    re.I,
)
_PLAIN = re.compile(r"[-+0-9.eE]*")
_SIGNS = str.maketrans("−–’", "--'")


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of two before the last are how India writes large numbers.
    whole = rf"\d+|[1-9]\d{{0,2}}(?P<mark>[{group}' ])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    return re.compile(rf"(?P<whole>{whole})?(?:[{decimal}](?P<part>\d*))?")


_GRAMMARS = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}


def read_numbers(cells: Sequence[Cell], decimal: Decimal) -> Floats:
    """NaN stands for a cell that is not a number with this decimal mark."""
    try:
        written = "".join(map(str, cells))
        if _PLAIN.fullmatch(written) and (decimal == "point" or "." not in written):
            numbers = np.array(cells, dtype=float)
            return np.where(np.isfinite(numbers), numbers, np.nan)
    except (ValueError, OverflowError):
        pass
    return np.array([_number(cell, decimal) for cell in cells], dtype=float)


def _number(cell: Cell, decimal: Decimal) -> float:
    if not isinstance(cell, str):
        return float(cell) if abs(cell) < 1e308 else math.nan
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    formatted = _FORMATTED.fullmatch(plain) if len(plain) < 60 else None
    found = formatted and _GRAMMARS[decimal].fullmatch(formatted["digits"])
    if not formatted or not found or not (found["whole"] or found["part"]):
        return math.nan
    signs = formatted["before"] + formatted["sign"] + formatted["after"]
    if signs not in ("", "+", "-", "()"):
        return math.nan
    whole = (found["whole"] or "0").replace(found["mark"] or "_", "")
    exponent = int((formatted["exponent"] or "e0")[1:]) - 2 * (formatted["unit"] == "%")
    number = float(f"{whole}.{found['part'] or 0}e{exponent}")
    if math.isinf(number):
        return math.nan
    return -number if signs in ("-", "()") else number


def has_mark(cell: Cell) -> bool:
    return isinstance(cell, str) and ("." in cell or "," in cell)


def looks_like_number(cell: Cell) -> bool:
    return not (math.isnan(_number(cell, "point")) and math.isnan(_number(cell, "comma")))


# Dates, as days since 1970

_TIME = r"(?:[ T,]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d\d)"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d{{1,2}}\1\d{{1,2}}{_TIME}|\d{{4}}-[01]\d", re.I)
_COMPACT = re.compile(r"\d{4}[01]\d[0-3]\dT\d{4}(?:\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?")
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
    forms = (_YEAR_FIRST, _COMPACT, _YEAR_LAST, _IN_WORDS)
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
        if re.match(r"\d{4}-\d\d-\d\d($|[ T]\d\d:[\d:.+Z-]+$)", text) or _COMPACT.fullmatch(text):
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


# Which variant a column uses

_BATCH = 200


@dataclass(frozen=True)
class LocaleFormat:
    """A format with two variants. `applies_to` says whether a cell could depend on the variant."""

    variants: Sequence[str]
    applies_to: Callable[[Cell], bool]
    read: Callable[[Sequence[Cell], Any], Floats]

    def evidence(self, cells: Iterable[Cell]) -> "FormatEvidence":
        """Scan the cells, stopping once one is valid in only one variant."""
        relevant = filter(self.applies_to, cells)
        proofs: dict[str, Cell] = {}
        ambiguous_cell = None
        while not proofs and (batch := list(itertools.islice(relevant, _BATCH))):
            first, second = (self.read(batch, variant) for variant in self.variants)
            for variant, one, other in zip(
                self.variants, (first, second), (second, first), strict=True
            ):
                if (only := np.isnan(other) > np.isnan(one)).any():
                    proofs[variant] = batch[only.argmax()]
            differing = np.flatnonzero(np.abs(first - second) > 0)
            ambiguous_cell = (
                batch[differing[0]] if ambiguous_cell is None and len(differing) else ambiguous_cell
            )
        return FormatEvidence(proofs, ambiguous_cell)


@dataclass(frozen=True)
class FormatEvidence:
    """`proofs` has, by variant, a cell valid only in it. `ambiguous_cell` has two readings."""

    proofs: dict[str, Cell]
    ambiguous_cell: Cell | None


DECIMAL_MARK = LocaleFormat(DECIMALS, has_mark, read_numbers)
DATE_ORDER = LocaleFormat(DATE_ORDERS, may_be_swapped, read_dates)
