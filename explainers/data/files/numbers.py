"""Numbers as people write them, with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.data.files.grid import Cell
from explainers.data.files.options import Decimal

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
        written = "".join(cell for cell in cells if isinstance(cell, str))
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
