"""CSV and its relatives."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from explainers.core import limits
from explainers.core.errors import DataError
from explainers.data.files.decoding import decode
from explainers.data.files.grid import ABOVE_THE_TABLE, Rows, Sheet, check_shape
from explainers.data.files.layout import lay_out
from explainers.data.files.options import SEPARATORS, ReadOptions

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*$', re.I | re.M)
_FENCE = re.compile(r"\A\s*```\w*$|^```\s*\Z", re.M)
_SAMPLE_CHARACTERS = 500_000
_SAMPLE_ROWS = 200
_STEADY = 0.6
_NO_SEPARATOR = "\0"


def read_delimited(name: str, content: bytes, choices: ReadOptions) -> Sheet:
    text, notes = decode(name, content, choices.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    if '"' not in text:
        # Then every line is a row, and too many can be refused before any is parsed.
        check_shape(name, text.count("\n") - 2 * text.count("\n\n") - ABOVE_THE_TABLE, 1)
    if "```" in text[:100]:
        text = _FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), text)
    separator = SEPARATORS.get(choices.separator or "", choices.separator)
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    if not separator:
        separator = _find_separator(text[:_SAMPLE_CHARACTERS])
        words = [word for word, mark in SEPARATORS.items() if mark == separator != ","]
        notes += [f"Columns are separated by {word}s." for word in words]
    rows = _split(name, text, separator, notes)
    sheet = lay_out(rows, choices.header_line, "line", counts_fields=True)
    return replace(sheet, notes=(*notes, *sheet.notes), separator=separator)


def _find_separator(sample: str) -> str:
    """The one that gives most rows the same number of fields."""
    steadiness, in_first_row = {}, []
    for mark in SEPARATORS.values():
        reader = csv.reader(io.StringIO(sample), delimiter=mark, skipinitialspace=True)
        widths = [len(row) for row in itertools.islice(filter(any, reader), _SAMPLE_ROWS)]
        # Titles above the table have no separator, and should not count against it.
        table = list(itertools.dropwhile(lambda width: width == 1, widths))
        if table and len(table) >= min(len(widths), max(2, len(widths) / 3)):
            width, n_rows = Counter(table).most_common(1)[0]
            is_whole = width > 1 and (mark != " " or n_rows == len(widths))
            steadiness[mark] = (is_whole * n_rows / len(table), n_rows)
            in_first_row += [mark] * (widths[0] > 1 and mark != " ")
    steady = [mark for mark, (share, _) in steadiness.items() if share >= _STEADY]
    marks = [mark for mark in steady if mark != " "] or in_first_row
    if not marks and steady and re.search(r"\d +-?\d", sample):
        return " "
    return max(marks, key=lambda mark: steadiness[mark][::-1], default=_NO_SEPARATOR)


def _split(name: str, text: str, separator: str, notes: list[str]) -> Rows:
    """By the standard if the file keeps to it. Otherwise only in a way that leaves no doubt."""
    if separator == "\t" and _is_unquoted(text):
        return _collect(name, text, separator, quoting=csv.QUOTE_NONE)
    try:
        return _collect(name, text, separator)
    except _BadQuote as error:
        line = error.line
    padded = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text, flags=re.M)
    attempts: list[tuple[str, dict[str, Any], str]] = [
        (padded, {}, "Spaces after closing quotation marks were dropped"),
        (text, {"escapechar": "\\"}, "A backslash was read as escaping the next character"),
        (text, {"quoting": csv.QUOTE_NONE}, "Quotation marks were read as part of the text"),
    ]
    for version, dialect, note in attempts:
        try:
            rows = _collect(name, version, separator, **dialect)
        except _BadQuote:
            continue
        if "quoting" not in dialect or len(set(map(len, rows.cells))) == 1:
            notes.append(f"{note}, because of line {line}.")
            return rows
    raise DataError(
        f"Line {line} of {name} has a quotation mark that is not closed where its field ends. "
        'Close it, and double any mark inside a quoted text: "a ""good"" film".'
    )


def _is_unquoted(text: str) -> bool:
    """In a plain TSV, a text that opens with a quotation mark must not swallow the next lines."""
    lines = [line for line in text.split("\n") if line]
    has_open_quote = any(line.count('"') % 2 for line in lines)
    return has_open_quote and len({line.count("\t") for line in lines}) == 1


class _BadQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def _collect(name: str, text: str, separator: str, **dialect: Any) -> Rows:
    reader = csv.reader(
        _lines(text), delimiter=separator, skipinitialspace=True, strict=True, **dialect
    )
    rows, line = Rows(name), 1
    try:
        for row in reader:
            rows.add(line, list(map(str.strip, row)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BadQuote(line) from error
    return rows


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))
