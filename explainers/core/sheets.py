"""Users' text in a spreadsheet."""

import re

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    is_live = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_live else text
