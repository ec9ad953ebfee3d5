"""Printing to a terminal: progress, safe text and output files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from explainers.core.errors import InputError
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


def check_folder(path: Path) -> None:
    """Check that an output file's folder exists, so that a long run does not fail at the end."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_file(path: Path, content: str | bytes) -> None:
    try:
        path.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
