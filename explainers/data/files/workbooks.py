"""Excel workbooks. Formulas are never evaluated: their saved values are read.

openpyxl streams the rows, so a limit stops it early. python-calamine allocates a sheet's whole
rectangle first: gigabytes for one stray cell, and it aborts the process if it cannot have them.
"""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from explainers.core import limits
from explainers.core.errors import DataError, ExplainError
from explainers.core.messages import Flag, Message
from explainers.core.prose import quoted
from explainers.data.files.grid import RawTable, Rows, as_cell, check_shape
from explainers.data.files.layout import find_table
from explainers.data.files.options import ReadOptions
from explainers.data.files.packing import check_unpacked
from explainers.data.files.spelling import cited, find_name

OLD_EXCEL = b"\xd0\xcf\x11\xe0"

# For each sheet, whether it is visible and how to go through its rows.
Book = dict[str, tuple[bool, Callable[[], Iterable[Iterable[object]]]]]

_SAMPLE_ROWS = 2000


def read_workbook(name: str, content: bytes, options: ReadOptions) -> RawTable:
    try:
        with warnings.catch_warnings(action="ignore"):
            book = _old_book(content) if content.startswith(OLD_EXCEL) else _book(content)
            sizes = {title: _size(rows()) for title, (_, rows) in book.items()}
            titles = [title for title in book if sizes[title]] or list(book)
            chosen = max(titles, key=lambda title: (book[title][0], sizes[title]))
            if options.sheet:
                chosen = find_name("sheet", options.sheet, list(book))
            rows, values = _collect(name, book[chosen][1]())
    except ExplainError:
        raise
    except Exception as error:
        raise DataError(
            f"{name} cannot be read as an Excel workbook: it is damaged or has a password."
        ) from error
    raw = find_table(rows, options.header_line, "row", values.copy, counts_fields=False)
    others, notes = [title for title in titles if title != chosen], []
    if others and not options.sheet:
        notes.append(
            Message(
                f"Read the sheet {cited(chosen)}, and not {quoted(others)}. You can choose another",
                Flag("--sheet"),
                ".",
            )
        )
    return replace(raw, notes=(*notes, *raw.notes), sheets=tuple(titles))


def _size(rows: Iterable[Iterable[object]]) -> int:
    """The number of filled cells in the first rows, to tell a table from a cover sheet."""
    size = 0
    for _, row in zip(range(_SAMPLE_ROWS), rows, strict=False):
        size += sum(value not in (None, "") for value in row)
    return size


def _collect(name: str, values: Iterable[Iterable[object]]) -> tuple[Rows, dict[int, list[object]]]:
    """The rows as cells, and as the workbook has them."""
    rows, size, originals = Rows(name), 0, {}
    for line, row in enumerate(values, start=1):
        cells = list(row)
        # A repeated text is stored once, so the true size shows only while reading.
        size += 1 + len(cells) + sum(len(cell) for cell in cells if isinstance(cell, str))
        check_unpacked(name, size)
        while cells and cells[-1] is None:
            cells.pop()
        rows.add(line, list(map(as_cell, cells)))
        if cells:
            originals[line] = cells
        if line > 2 * limits.MAX_ROWS:
            check_shape(name, line, 0)
    return rows, originals


def _book(content: bytes) -> Book:
    import openpyxl

    def rows(sheet: Any) -> Callable[[], Iterable[Iterable[object]]]:
        # Some programs state a wrong size.
        sheet.reset_dimensions()
        return lambda: sheet.iter_rows(values_only=True)

    book = openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=True, keep_links=False
    )
    return {sheet.title: (sheet.sheet_state == "visible", rows(sheet)) for sheet in book.worksheets}


def _old_book(content: bytes) -> Book:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, ragged_rows=True, logfile=io.StringIO())

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
            return int(cell.value)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return "#N/A" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    def rows(sheet: Any) -> Callable[[], Iterator[Iterable[object]]]:
        return lambda: (map(value, row) for row in sheet.get_rows())

    return {sheet.name: (not sheet.visibility, rows(sheet)) for sheet in book.sheets()}
