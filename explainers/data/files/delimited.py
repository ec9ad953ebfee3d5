"""Reading CSV, TSV and other delimited text."""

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
from explainers.data.files.grid import ABOVE_THE_TABLE, RawTable, Rows, check_shape
from explainers.data.files.layout import find_table
from explainers.data.files.options import SEPARATORS, ReadOptions

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*$', re.I | re.M)
_CODE_FENCE = re.compile(r"\A\s*```\w*$|^```\s*\Z", re.M)
_SAMPLE_CHARACTERS = 50_000
_SPACED_NUMBERS = re.compile(r"\d +-?\d")
_REGULAR_SHARE = 0.6
_NO_SEPARATOR = "\0"


def read_delimited(name: str, content: bytes, options: ReadOptions) -> RawTable:
    text, notes = decode(name, content, options.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    if '"' not in text:
        # Then every line is a row, and too many can be refused before any is parsed.
        check_shape(name, text.count("\n") - 2 * text.count("\n\n") - ABOVE_THE_TABLE, 1)
    if "```" in text[:100]:
        text = _CODE_FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), text)
    separator = SEPARATORS.get(options.separator or "", options.separator)
    if declared := _DECLARED_SEPARATOR.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    if not separator:
        sample = text[:_SAMPLE_CHARACTERS]
        separator = _find_separator(sample)
        if _is_one_column(sample, separator):
            separator = _NO_SEPARATOR
        words = [word for word, mark in SEPARATORS.items() if mark == separator != ","]
        notes += [f"Columns are separated by {word}s." for word in words]
    rows = _split(name, text, separator, notes)
    raw = find_table(rows, options.header_line, "line", counts_fields=True)
    return replace(raw, notes=(*notes, *raw.notes), separator=separator)


def _find_separator(sample: str) -> str:
    """The candidate under which CleverCSV finds the rows most consistent.

    It is not asked about quotes: in files of texts, it often takes apostrophes for them.
    """
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    present = [mark for mark in SEPARATORS.values() if mark != " " and mark in sample]
    lines = [line for line in sample.split("\n")[:-1] if line]
    # A mark that the header lacks, such as a decimal comma, must not beat one that it has.
    candidates = [mark for mark in present if all(mark in line for line in lines)] or present
    if not candidates and _SPACED_NUMBERS.search(sample):
        candidates = [" "]
    dialects = [SimpleDialect(mark, '"', "") for mark in candidates or [_NO_SEPARATOR]]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter or _NO_SEPARATOR


def _is_one_column(sample: str, separator: str) -> bool:
    """A lone first cell is a title if a table follows. Otherwise it heads a list of texts."""
    rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    widths = [len(row) for row in rows if any(row)]
    below = list(itertools.dropwhile(lambda width: width == 1, widths))
    if len(below) < min(len(widths), max(2, len(widths) / 3)) or not below:
        return True
    width, n_rows = Counter(below).most_common(1)[0]
    if separator == " ":
        return n_rows < len(widths) - 1
    return widths[0] == 1 and (width == 1 or n_rows < _REGULAR_SHARE * len(below))


def _split(name: str, text: str, separator: str, notes: list[str]) -> Rows:
    """Split with standard quoting, or else with another style that fits the whole file."""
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
