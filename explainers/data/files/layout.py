"""Finding the table among a file's rows: its header, and the rows that are not data."""

import re
import statistics
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest

from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.core.prose import count
from explainers.data.files.grid import (
    Cell,
    Originals,
    RawTable,
    Rows,
    as_cell,
    check_shape,
    column_names,
)
from explainers.data.files.spelling import NOT_A_QUANTITY, cited, fold, places

Row = list[Cell]
# Gives the untidied cells of each line.
ReadAgain = Callable[[], Mapping[int, Sequence[object]]]

_SAMPLE = 200
_QUANTITY = re.compile(r"[-+−(]?[$€£]? ?[.,]?\d[\d\s.,'/:eE+-]*[%)€]?")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|somme|gesamt|average|mean):?")
_REMARK = re.compile(r"#|//|\*|(source|notes?|generated|exported)\b|\(\d+ rows?", re.I)
_FEW_SHORT = 0.1
_ENOUGH_ROWS = 10


def find_table(
    rows: Rows, header_line: int | None, place_kind: str, again: ReadAgain, *, counts_fields: bool
) -> RawTable:
    """With `counts_fields`, a row is expected to have as many cells as the header."""
    if not rows.cells:
        raise DataError(f"{rows.name} is empty.")
    notes = []
    if header_line:
        top = bisect_left(rows.lines, header_line)
        if rows.lines[top : top + 1] != [header_line]:
            raise DataError(f"There is no header on {place_kind} {header_line} of {rows.name}.")
    else:
        top = _first_row(rows.cells[:_SAMPLE], rows.lines)
    first, below = rows.cells[top], rows.cells[top + 1 : top + _SAMPLE]
    usual_width = statistics.mode(map(len, below)) if below and counts_fields else len(first)
    if header_line is None:
        has_header = not (_is_data(first, below) or _is_cut_off(first, below, usual_width))
    else:
        has_header = header_line > 0
    if top:
        notes.append(f"Skipped {places(place_kind, rows.lines[:top])}, above the table.")
    if not has_header and header_line is None:
        notes.append(
            Message(
                f"There seems to be no header, since {place_kind} {rows.lines[top]} looks "
                "like data. If there is one, say where",
                Flag("--header-line"),
                ".",
            )
        )
    header: Row = first if has_header else [""] * _width_without_header(first, below, usual_width)
    body = dict(zip(rows.lines[top + has_header :], rows.cells[top + has_header :], strict=True))
    if counts_fields and body and all(len(r) == len(header) + 1 and r[-1] for r in body.values()):
        header = ["", *header]
        notes.append("Every row has one field more than the header, so the first has no name.")

    def leave_out(lines: Sequence[int], why: str) -> None:
        if lines:
            notes.append(f"Left out {places(place_kind, lines)}: {why}.")
        for line in lines:
            del body[line]

    leave_out([line for line, row in body.items() if row == header], "the header again")
    leave_out(_units(body), "units, not data")
    leave_out(_footer(body, len(header)), "a total or a remark below the data")
    if counts_fields:
        _check_long_rows(rows.name, body, header, rows.lines[top] if has_header else None)
        width = max((j + 1 for j, cell in enumerate(header) if cell != ""), default=len(header))
        short = [line for line, row in body.items() if len(row) < width]
        if len(short) <= max(1, _FEW_SHORT * len(body)):
            whose = "the header's" if has_header else "the usual"
            leave_out(short, f"fewer than {whose} {count(width, 'field')}")
        else:
            notes.append(f"The fields that {places(place_kind, short)} lack were read as missing.")
    if not body:
        raise DataError(f"{rows.name} has a header but no rows of data.")
    columns, positions = _columns(rows.name, [header, *body.values()], notes)
    lines = list(body)
    originals = partial(_originals, again, lines, columns, positions)
    return RawTable(rows.name, columns, lines, place_kind, tuple(notes), read_originals=originals)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_quantity(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(_QUANTITY.fullmatch(cell))


def _under(rows: Sequence[Row], j: int) -> list[Cell]:
    return [row[j] for row in rows if j < len(row) and fold(row[j]) not in NOT_A_QUANTITY]


def _mostly_quantities(cells: Sequence[Cell]) -> bool:
    return sum(map(_is_quantity, cells)) > len(cells) / 2


def _first_row(rows: Sequence[Row], lines: Sequence[int]) -> int:
    """Where the table starts, below any title, export details or names of column groups."""
    usual = statistics.median_high(map(_filled, rows[len(rows) // 3 :]))
    top = next(i for i, row in enumerate(rows) if _filled(row) > usual / 2 or _is_index(row))
    for i in range(top, min(top + 20, len(rows) - 2)):
        row, after = rows[i], rows[i + 1]
        stands_apart = lines[i + 1] > lines[i] + 1 or _filled(row) < _filled(after)
        is_remark = str(row[0]).startswith(("#", "//", "% ")) or str(row[0]).endswith(":")
        if (stands_apart or is_remark) and _are_names(after, rows[i + 2 :]):
            top = i + 1
        elif not is_remark:
            break
    return top


def _is_index(row: Row) -> bool:
    """The header of a saved series: nothing above the index, and one name."""
    return len(row) == 2 and row[0] == "" and not _is_quantity(row[1])


def _are_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row looks like a header: words above numbers, or above repeating values."""
    is_unlike = False
    for j, cell in enumerate(row):
        if cell == "":
            continue
        cells = _under([other for other in below if other != row], j)
        if _is_quantity(cell) or fold(cell) in NOT_A_QUANTITY or fold(cell) in map(fold, cells):
            return False
        is_unlike |= _mostly_quantities(cells) or len(set(cells)) <= len(cells) / 2 > 0
    return is_unlike and _filled(row) > len(below[0]) / 2


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    numbered = [int(str(cell)) for cell in row if re.fullmatch(r"[0-9]{1,4}", str(cell))]
    if len(numbered) > 2 and numbered == list(range(numbered[0], numbered[0] + len(numbered))):
        return False
    below, is_alike = [other for other in below if other != row], False
    for j, cell in enumerate(row):
        cells = _under(below, j)
        if not cells or fold(cell) in NOT_A_QUANTITY:
            continue
        if _mostly_quantities(cells):
            if not _is_quantity(cell):
                return False
            is_alike = True
        elif fold(cell) in map(fold, cells):
            is_alike = True
        elif min(Counter(cells).values()) > 1:
            return False
    return is_alike


def _is_cut_off(row: Row, below: Sequence[Row], width: int) -> bool:
    """Whether the row is the end of a row of data, as when a file is split at a given size."""
    # The first cell may be only the end of a value.
    return len(row) < width and _is_data([""] * (width - len(row) + 1) + row[1:], below)


def _width_without_header(first: Row, below: Sequence[Row], usual_width: int) -> int:
    """The first row sets the width, unless it is shorter than usual or the only long row."""
    is_exception = len(below) >= _ENOUGH_ROWS and all(len(row) < len(first) for row in below)
    return usual_width if is_exception else max(len(first), usual_width)


def _units(body: dict[int, Row]) -> list[int]:
    """The line of a row of units: words above the columns of numbers, and nothing elsewhere."""
    lines = list(body)[:_SAMPLE]
    if len(lines) < 3:
        return []
    first, *below = (body[line] for line in lines)
    numeric = [_mostly_quantities(_under(below, j)) for j in range(len(first))]
    for cell, is_numeric in zip(first, numeric, strict=True):
        is_blank = cell in ("", "-") or str(cell).startswith(("(", "["))
        if _is_quantity(cell) or not (is_numeric or is_blank):
            return []
    return lines[:1] if any(numeric) else []


def _footer(body: dict[int, Row], width: int) -> list[int]:
    found: list[int] = []
    for line in reversed(body):
        cells = [cell for cell in body[line] if cell != ""]
        is_total = _TOTAL.fullmatch(fold(cells[0])) and all(map(_is_quantity, cells[1:]))
        is_remark = len(cells) == 1 < width and _REMARK.match(str(cells[0]))
        if not (is_total or is_remark):
            break
        found.insert(0, line)
    # A word such as "average" may be one of a column's ordinary values.
    firsts = {fold(body[line][0]) for line in list(body)[:_SAMPLE] if line not in found} - {""}
    return [line for line in found if fold(body[line][0]) not in firsts]


def _check_long_rows(name: str, body: dict[int, Row], header: Row, header_line: int | None) -> None:
    expected = f"the header on line {header_line} has" if header_line else "the other lines have"
    for line, row in body.items():
        if len(row) > len(header) and _filled(row[len(header) :]):
            raise DataError(
                Message(
                    f"Line {line} of {name} has {len(row)} fields where {expected} "
                    f"{len(header)}, so {cited(row[len(header)])} has no column. A text or a "
                    "number that holds the separator must be in quotation marks. Or name the "
                    "separator",
                    Flag("--separator"),
                    ".",
                )
            )


def _columns(
    name: str, rows: list[Row], notes: list[str]
) -> tuple[dict[str, Sequence[Cell]], list[int]]:
    """The columns, and their positions in a row. The first row is the header.

    Columns with neither a name nor a value are dropped.
    """
    check_shape(name, len(rows) - 1, max(map(len, rows)))
    every = enumerate(zip_longest(*rows, fillvalue=""))
    kept = {j: cells for j, cells in every if any(cell != "" for cell in cells)}
    header = [cells[0] for cells in kept.values()]
    for cell, n in Counter(header).items():
        if n > 1 and cell != "":
            notes.append(f"{n} columns are named {cited(cell)}, so they were numbered.")
    named = zip(column_names(header), kept.values(), strict=True)
    return {name: cells[1:] for name, cells in named}, list(kept)


def _originals(
    again: ReadAgain, lines: list[int], columns: Mapping[str, Sequence[Cell]], positions: list[int]
) -> Originals:
    """A cell that had to be repaired, as by dropping odd quotation marks, stays as repaired."""
    by_line = again()
    rows = [by_line.get(line, ()) for line in lines]
    found = {}
    for (name, cells), j in zip(columns.items(), positions, strict=True):
        untidied = (row[j] if j < len(row) else "" for row in rows)
        found[name] = [
            value if value == cell or as_cell(value) == cell else cell
            for value, cell in zip(untidied, cells, strict=True)
        ]
    return found
