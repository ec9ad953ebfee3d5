"""Reading a small table of word weights, typed by hand or pasted from a spreadsheet."""

import math
import re

from explainers.core.errors import ModelError
from explainers.maskers.tokens import WORD, word_key
from explainers.models.glass_box.rules import not_one_word, point_at

INTERCEPT = "(intercept)"

_NUMBER = r"[-+−–]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_ENTRY = re.compile(
    rf"""["']?(?P<word>[^\s:=,;|"]+?)["']?(?:[^\S\n]|[:=,;|])+["']?(?P<number>{_NUMBER})["']?"""
    r"(?=[\s,;|]|$)"
)
_BETWEEN = re.compile(r'(?:[\s,;|]|"")*')
_HEADER = re.compile(
    r"\W*(?:word|term|token|feature)s?\W+(?:weight|coef|score|value)[^\d\n]*(?:\n|$)", re.I
)
_THOUSANDS_OR_DECIMALS = re.compile(r"\D?[1-9]\d{0,2},\d{3}")


def parse_weights(source: str) -> dict[str, float]:
    """Each word's weight, and the intercept under the name INTERCEPT.

    An entry is a word and a number. Entries stand on lines of their own, or between commas.
    """
    weights: dict[str, float] = {}
    header = _HEADER.match(source)
    offset = _skip(source, header.end() if header else 0)
    while offset < len(source):
        entry = _ENTRY.match(source, offset)
        if not entry:
            raise point_at(source, offset, "Expected a word and its weight, such as “good 1.5”")
        word = word_key(entry["word"])
        if word != INTERCEPT and not WORD.fullmatch(word):
            raise point_at(source, offset, not_one_word(word))
        if word in weights:
            raise point_at(source, offset, f"“{word}” has a weight already")
        weights[word] = _number(source, entry)
        offset = _skip(source, entry.end())
    if not weights.keys() - {INTERCEPT}:
        raise ModelError("The table has no words. Write entries such as “good 1.5, bad -2”.")
    return weights


def _skip(source: str, offset: int) -> int:
    between = _BETWEEN.match(source, offset)
    assert between
    return between.end()


def _number(source: str, entry: re.Match[str]) -> float:
    written, offset = entry["number"], entry.start("number")
    if _THOUSANDS_OR_DECIMALS.fullmatch(written):
        raise point_at(source, offset, "This comma may mark decimals or thousands; use a point")
    number = float(re.sub("[−–]", "-", written).replace(",", "."))
    if not math.isfinite(number) or abs(number) > 1000:
        raise point_at(source, offset, "A weight must lie between −1000 and 1000")
    return number
