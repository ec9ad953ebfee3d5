"""The studies on the Studies page: those in its folder, and those that a command has used."""

import contextlib
from pathlib import Path

from explainers.core import paths


def folder() -> Path:
    return paths.home() / "studies"


def known() -> list[Path]:
    """The study files, most recently changed first."""
    found = {*(path.resolve() for path in folder().glob("*.toml")), *_remembered()}
    return sorted(filter(Path.is_file, found), key=lambda path: -path.stat().st_mtime)


def remember(path: Path) -> None:
    """Add a study to the list. It works unlisted too, so a failure to write is ignored."""
    with contextlib.suppress(OSError):
        if path.resolve() not in _remembered():
            folder().mkdir(parents=True, exist_ok=True)
            with _list().open("a", encoding="utf-8") as file:
                file.write(f"{path.resolve()}\n")


def _list() -> Path:
    return folder() / "known.txt"


def _remembered() -> list[Path]:
    lines = _list().read_text(encoding="utf-8").splitlines() if _list().exists() else []
    return list(map(Path, lines))
