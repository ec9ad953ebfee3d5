"""Printing to a terminal: progress bars and safe text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from explainers.core.progress import Progress

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text, with terminal control characters replaced."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A progress bar on standard error. It appears at the first update and is erased at the end."""
    from rich import console, progress

    errors = console.Console(stderr=True)
    bar = progress.Progress(console=errors, transient=True, disable=not errors.is_terminal)
    task = bar.add_task(title, total=1)

    def report(done: float) -> None:
        bar.start()
        bar.update(task, completed=done)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
