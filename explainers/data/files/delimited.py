"""Reading CSV, TSV and other delimited text."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from explainers.core import limits
from explainers.core.errors import DataError
from explainers.data.files.grid import ABOVE_THE_TABLE, Cell, RawTable, Rows, check_shape
from explainers.data.files.layout import find_table
from explainers.data.files.options import SEPARATORS, ReadOptions

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*$', re.I | re.M)
_CODE_FENCE = re.compile(r"\A\s*```\w*$|^```\s*\Z", re.M)
# Not "#word", with which a list of tweets may start.
_COMMENTS = re.compile(r"(?:(?:#+(?!\w)|%|//).*\n+){4,}+(?=.)")
_MARKDOWN_RULE = re.compile(r"^\|?(?: *:?-{2,}:? *\|)+(?: *:?-{2,}:? *)?$", re.M)
_SAMPLE_CHARACTERS = 50_000
_SPACED_NUMBERS = re.compile(r"""\d['"]? +['"]?-?\d""")
_ALIGNED_NUMBERS = re.compile(r"\d\.? {2,}-?\.?\d")
_QUOTED = re.compile(r'"[^"\n]*"')
_REGULAR_SHARE = 0.6
_NO_SEPARATOR = "\0"
_SINGLE_QUOTES = "Single quotation marks around fields were dropped."


def read_delimited(name: str, text: str, exact: str, options: ReadOptions) -> RawTable:
    """`text` is normalised, and `exact` is not."""
    notes: list[str] = []
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    if '"' not in text:
        # Then every line is a row, and too many can be refused before any is parsed.
        check_shape(name, text.count("\n") - 2 * text.count("\n\n") - ABOVE_THE_TABLE, 1)
    if "```" in text[:100]:
        text = _CODE_FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), text)
    if _MARKDOWN_RULE.search(text, 0, _SAMPLE_CHARACTERS):
        text = _MARKDOWN_RULE.sub("", text, count=1)
    if not options.header_line:
        text = _without_comments(text, notes)
    separator = SEPARATORS.get(options.separator or "", options.separator)
    if declared := _DECLARED_SEPARATOR.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    if not separator:
        sample = text[:_SAMPLE_CHARACTERS]
        separator = _find_separator(sample)
        if _is_one_column(_without_tabs(sample) if separator == " " else sample, separator):
            separator = _NO_SEPARATOR
        words = [word for word, mark in SEPARATORS.items() if mark == separator != ","]
        notes += [f"Columns are separated by {word}s." for word in words]
    if separator == " " and "\t" in text:
        text = _without_tabs(text)
    rows = _split(name, text, separator, notes)
    if "'" in text and separator != _NO_SEPARATOR:
        _drop_leftover_quotes(rows, notes)
    again = partial(_split_plainly, exact, separator)
    raw = find_table(rows, options.header_line, "line", again, counts_fields=True)
    return replace(raw, notes=(*notes, *raw.notes), separator=separator)


def _split_plainly(text: str, separator: str) -> dict[int, list[str]]:
    """Each row by its first line, as pandas splits it: with all spaces and line endings kept."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    rows, line = {}, 1
    with contextlib.suppress(csv.Error):
        for row in reader:
            rows[line], line = row, reader.line_num + 1
    return rows


def _without_comments(text: str, notes: list[str]) -> str:
    """Blank out a block of comments at the top. Its last line stays, since it may be the header."""
    block = _COMMENTS.match(text)
    if not block:
        return text
    end = text.rfind("\n", 0, len(block[0].rstrip("\n"))) + 1
    n_lines = text.count("\n", 0, end)
    notes.append(f"Skipped the comments on lines 1 to {n_lines}.")
    return "\n" * n_lines + text[end:]


def _quote_mark(sample: str, separator: str) -> str:
    """A single quote, if it encloses every field that it opens and no double quote opens one.

    CleverCSV is not asked: in files of texts, it often takes apostrophes for quotes.
    """
    if "'" not in sample:
        return '"'
    mark, lines = re.escape(separator), sample[: sample.rfind("\n") + 1]
    start = rf"(?:^|(?<={mark})) *+"
    rest, n_enclosed = re.subn(
        rf"{start}'(?:[^'\\\n]|\\.|'')*+' *(?={mark}|$)", "", lines, flags=re.M
    )
    return "'" if n_enclosed > 1 and not re.search(rf"{start}['\"]", rest, re.M) else '"'


def _find_separator(sample: str) -> str:
    """The candidate under which CleverCSV finds the rows most consistent."""
    present = [mark for mark in SEPARATORS.values() if mark != " " and mark in sample]
    lines = [line for line in sample.split("\n")[:-1] if line]
    # A mark that the header lacks, such as a decimal comma, must not beat one that it has.
    candidates = [mark for mark in present if all(mark in line for line in lines)] or present
    if not candidates and _SPACED_NUMBERS.search(sample):
        candidates = [" "]
    if candidates == ["\t"] and _is_aligned(lines):
        return " "
    if len(candidates) < 2:
        return candidates[0] if candidates else _NO_SEPARATOR
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(mark, _quote_mark(sample, mark), "") for mark in candidates]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter or _NO_SEPARATOR


def _is_aligned(lines: list[str]) -> bool:
    """Whether numbers are lined up with runs of spaces, so that a tab is only more white space."""
    aligned = [line for line in lines if _ALIGNED_NUMBERS.search(_QUOTED.sub("q", line))]
    widths = {len(_QUOTED.sub("q", line).split()) for line in lines}
    return len(aligned) > len(lines) / 2 and len(widths) == 1


def _without_tabs(text: str) -> str:
    """Spaces in place of the tabs that are outside quotation marks."""
    return re.sub(rf"({_QUOTED.pattern})|\t", lambda found: found[1] or " ", text)


def _is_one_column(sample: str, separator: str) -> bool:
    """A lone first cell is a title if a table follows. Otherwise it heads a list of texts."""
    quote = _quote_mark(sample, separator)
    rows = csv.reader(
        io.StringIO(sample), delimiter=separator, quotechar=quote, skipinitialspace=True
    )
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
    if _quote_mark(text, separator) == "'":
        with contextlib.suppress(_BadQuote):
            # Weka writes an apostrophe inside a field as \', and most other programs double it.
            escape = "\\" if "\\'" in text else None
            rows = _collect(name, text, separator, quotechar="'", escapechar=escape)
            notes.append(_SINGLE_QUOTES)
            return rows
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


def _drop_leftover_quotes(rows: Rows, notes: list[str]) -> None:
    """A spreadsheet that opens and saves a single-quoted file keeps the quotes in its cells."""

    def is_enclosed(cell: Cell) -> bool:
        return isinstance(cell, str) and len(cell) > 1 and cell[0] == cell[-1] == "'"

    if _SINGLE_QUOTES not in notes and all(any(map(is_enclosed, row)) for row in rows.cells[1:]):
        rows.cells = [[str(c)[1:-1] if is_enclosed(c) else c for c in row] for row in rows.cells]
        notes.append(_SINGLE_QUOTES)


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
