"""Matching spellings of the same value or name, and quoting a user's file in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from explainers.core.errors import DataError, unknown
from explainers.core.prose import cut, joined

_ERRORS = "#n/a #na #nv #div/0! #value! #ref! #name? #num! #null! #wert! #spill! #calc!"
MISSING = frozenset(["", *f"na n/a n.a nan nat <na> null \\n ? - -- – — {_ERRORS}".split()])
# These also mean missing in a column of numbers or dates. Elsewhere they may be categories.
NOT_A_QUANTITY = MISSING | frozenset(
    "none nil missing unknown n.d nd k.a . .. ... inf -inf +inf infinity -infinity ∞".split()
)
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\u00ad"))
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LISTED = 5
_QUOTED = 40


def fold(value: object) -> str:
    """A value without its letter case, stray spaces and final full stop."""
    plain = unicodedata.normalize("NFKC", str(value)).translate(_INVISIBLE)
    folded = " ".join(plain.casefold().split())
    return folded[:-1] if folded.endswith(".") and folded[-2:-1].isalpha() else folded


def name_key(name: object) -> str:
    """A column name for matching. Some libraries replace its spaces with underscores."""
    return re.sub(r"[\s_]+", " ", fold(name))


def name_words(name: str) -> list[str]:
    """The words of a column's name: "SalePrice" and "sale_price" have the same two."""
    return re.findall(r"[^\W_]+|#", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def match_name(name: object, names: Sequence[str]) -> str | None:
    if name in names:
        return str(name)
    return next((known for known in names if name_key(known) == name_key(name)), None)


def find_name(what: str, name: str, names: Sequence[str]) -> str:
    found = match_name(name, names)
    if found is None:
        raise DataError(unknown(what, name, names))
    return found


def cited(value: object) -> str:
    # A control character is invisible, and a terminal would obey it.
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], " ".join(str(value).split()))
    return f"“{cut(text, _QUOTED)}”"


def alternatives(names: Iterable[str]) -> str:
    """Those that are not empty, cited and joined by "or"."""
    return " or ".join(map(cited, filter(None, names)))


def places(place_kind: str, which: Iterable[object]) -> str:
    """For example "lines 3, 4 and 9"."""
    items = [str(place) for place in which]
    if len(items) == 1:
        return f"{place_kind} {items[0]}"
    if len(items) > _LISTED + 1:
        items = [*items[:_LISTED], f"{len(items) - _LISTED:,} more"]
    return f"{place_kind}s {joined(items)}"
