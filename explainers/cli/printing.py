"""Text and tables for rich. Users' text goes through `text_of`, so none is taken for markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from explainers.cli.terminal import printable

_WIDTH_OF_A_LOG = 200


def wide_console() -> Console:
    """A console that does not wrap tables when its output goes to a file."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_LOG
    return console


def table_of(header: Sequence[str], rows: list[list[Text]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in header:
        table.add_column(text_of(heading), overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def text_of(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
