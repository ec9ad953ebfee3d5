"""A batch's JSON Lines file. Lines are only appended, so only the last can be incomplete."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from explainers.core.errors import InputError, SettingsError
from explainers.data.dataset import Dataset
from explainers.experiments.batch.record import LINE_START, NewerFormat, Record

_BYTE_ORDER_MARK = "\ufeff".encode()
_OTHER = {"data": "other data", "model": "another model"}


@contextlib.contextmanager
def opened(path: Path, recipe: Mapping[str, Any], dataset: Dataset) -> Iterator["Journal"]:
    """Two runs on one file would duplicate its lines, so the second is refused."""
    from filelock import FileLock, Timeout

    lock = path.with_name(f".{path.name}.lock")
    try:
        with FileLock(lock, blocking=False):
            try:
                with path.open("a+b") as file:
                    yield Journal(path, file, recipe, dataset)
            finally:
                with contextlib.suppress(OSError):
                    lock.unlink()
    except Timeout as error:
        raise InputError(f"Another batch is writing {path} right now.") from error


class Journal:
    def __init__(
        self, path: Path, file: BinaryIO, recipe: Mapping[str, Any], dataset: Dataset
    ) -> None:
        self._path, self._file, self._recipe, self._dataset = path, file, recipe, dataset
        self.other_version: object = None

    def replay(self) -> Iterator[Record]:
        """The records of earlier runs. If all are valid, an incomplete last line is removed."""
        self._file.seek(0)
        seen: set[int] = set()
        end, is_ended = 0, True
        torn: InputError | None = None
        for number, raw in enumerate(iter(self._file.readline, b""), start=1):
            if not (line := raw.removeprefix(_BYTE_ORDER_MARK).strip(b" \t\r\n\0")):
                continue
            if torn:
                raise torn
            try:
                record = Record.from_line(line)
            except InputError as error:
                torn = self._unreadable(number, error, is_ours=bool(seen) or _looks_ours(line))
                if not _is_torn(line):
                    raise torn from error
                continue
            self._check(record)
            if record.index in seen:
                raise InputError(
                    f"{self._path} has instance {record.index} twice. Delete line {number}."
                )
            seen.add(record.index)
            end, is_ended = self._file.tell(), raw.endswith(b"\n")
            yield record
        if end < self._file.tell():
            self._file.truncate(end)
        if not is_ended:
            self.append("\n")

    def check_extendable(self) -> None:
        """Another version's records can be read, but its seeded results differ from ours."""
        if self.other_version:
            raise SettingsError(
                f"{self._path} was started with version {self.other_version}, so version "
                f"{self._recipe['version']} cannot add to it. Write to another file, or leave out "
                "--limit to get the table and the leaderboard of what it holds."
            )

    def append(self, line: str) -> None:
        self._file.write(line.encode())
        self._file.flush()

    def _check(self, record: Record) -> None:
        earlier, exempt = record.batch, {"version"}
        is_same_row = record.is_about(self._dataset)
        if earlier.get("version") != self._recipe["version"]:
            self.other_version = earlier.get("version") or "unknown"
            # Another version may split a user's file otherwise, and so train another model on it.
            if record.names and is_same_row:
                is_as_then = earlier.get("data") == self._recipe["data"]
                exempt |= {"output"} if is_as_then else {"output", "data", "model"}
        differences = [
            _OTHER.get(key) or f"{key} {json.dumps(earlier.get(key))}, not {json.dumps(now)}"
            for key, now in self._recipe.items()
            if earlier.get(key) != now and key not in exempt
        ]
        # Rows without a label are in neither split, so the digest does not cover them.
        if not differences and not is_same_row:
            differences = [_OTHER["data"]]
        if differences:
            raise SettingsError(
                f"{self._path} was started with {'; '.join(differences)}. Resume it with the same "
                "settings, or write to another file."
            )

    def _unreadable(self, number: int, error: InputError, *, is_ours: bool) -> InputError:
        if isinstance(error, NewerFormat):
            return InputError(f"Cannot resume {self._path}: {error}. Upgrade Sidelight.")
        if is_ours:
            return InputError(
                f"Line {number} of {self._path} is damaged: {str(error).rstrip('.')}. "
                "Correct that line, or delete it to have its instance explained again."
            )
        return InputError(
            f"{self._path} exists, and is not a batch file: one JSON object a line, in UTF-8. "
            "It was left as it is."
        )


def _looks_ours(line: bytes) -> bool:
    """Whether this is a batch's line. A lone "{" is not: any indented JSON file starts so."""
    return b'"batch": {' in line or (len(line) > 1 and _is_torn(line))


def _is_torn(line: bytes) -> bool:
    """Whether this is a batch's line that was cut short."""
    try:
        json.JSONDecoder().raw_decode(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return LINE_START.encode().startswith(line[: len(LINE_START)])
    return False
