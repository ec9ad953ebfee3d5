"""An explanation that was pasted or saved as text. It is only ever read as data."""

import json
import re
from typing import Any

import numpy as np

from explainers.core.errors import InputError
from explainers.data.files.decoding import decode
from explainers.data.files.locale_formats import read_numbers

MAX_CHARACTERS = 200_000

_GROUPED = r"[1-9]\d{0,2}(?:[.,'’\u00a0\u202f]\d{3})+"
_WEIGHT = rf"[+\-−]?(?:(?:{_GROUPED}|\d+)(?:[.,]\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_LINE = re.compile(
    rf"(?P<name>.*?[^\s<>=≤≥,;:])(?:\s*[,;:\t]\s*|\s+)[\"']?(?P<weight>{_WEIGHT})[\"']?[,;\s]*"
)
_PAIR = re.compile(rf"\(\s*(?:np\.str_\()?(['\"])(.*?)\1\)?\s*,\s*(?:np\.float\d+\()?({_WEIGHT})\)")
_LONGEST_LINE = 2000


def parse(text: str, *, is_rule: bool) -> Any:
    """JSON; the output of lime's `as_list`; a name and a weight on each line; or a rule's parts."""
    text = text.removeprefix("\ufeff").strip()
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"An explanation may have {MAX_CHARACTERS:,} characters at most.")
    if not text:
        raise InputError("The explanation is empty.")
    if text.startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            if pairs := _PAIR.findall(text):
                return _with_numbers([(name, weight) for _, name, weight in pairs])
            if is_rule and (names := re.findall(r"""(['"])(.*?)\1""", text)):
                return [name for _, name in names]
            raise InputError(f"The explanation starts like JSON, but is not: {error}.") from None
    if is_rule:
        return [_unquoted(part) for part in re.split(r"[\r\n;]|,\s| AND ", text) if part.strip()]
    weights = []
    for number, line in enumerate(text.splitlines(), start=1):
        if len(line) <= _LONGEST_LINE and (match := _LINE.fullmatch(line.strip())):
            weights.append((_unquoted(match["name"]), match["weight"]))
        elif line.strip(" \t,;") and number > 1:
            raise InputError(f"Line {number} of the explanation is not a name and a weight.")
    if not weights:
        raise InputError("The explanation needs a name and a weight on each line.")
    return _with_numbers(weights)


def text_of(name: str, content: bytes) -> str:
    if len(content) > 4 * MAX_CHARACTERS:
        raise InputError(
            f"{name} is too large: an explanation may have {MAX_CHARACTERS:,} characters."
        )
    return decode(name, content).text if content else ""


def _with_numbers(weights: list[tuple[str, str]]) -> list[tuple[str, float]]:
    """All the weights have one decimal mark, and may have thousands separators."""
    names, written = zip(*weights, strict=True)
    by_point, by_comma = read_numbers(written, "point"), read_numbers(written, "comma")
    numbers = by_comma if np.isnan(by_point).any() else by_point
    if np.isnan(numbers).any():
        odd = written[np.isnan(by_point).argmax()]
        raise InputError(
            f"The weight {odd} cannot be read like the others. Write them all with a decimal point."
        )
    with_comma = next((each for each in written if "," in each), None)
    if with_comma and not np.isnan([by_point, by_comma]).any():
        raise InputError(
            f"The comma in {with_comma} could be a decimal mark or a thousands separator. "
            "Write the weights with a decimal point."
        )
    return list(zip(names, numbers.tolist(), strict=True))


def _unquoted(name: str) -> str:
    name = name.strip()
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"" else name
