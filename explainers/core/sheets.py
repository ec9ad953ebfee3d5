"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping

# Excel needs this byte order mark to read UTF-8. R and pandas skip it.
BOM = "\ufeff"

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def csv_text(
    columns: Collection[str],
    rows: Iterable[Mapping[str, object]],
    *,
    header: bool = True,
    line_end: str = "\r\n",
) -> str:
    """A missing key or None is an empty cell, and text is never left to run as a formula."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator=line_end)
    if header:
        writer.writerow(map(inert, columns))
    for row in rows:
        cells = map(row.get, columns)
        writer.writerow(inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return out.getvalue()


def inert(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would run it as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
