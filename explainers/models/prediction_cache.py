"""What slow models have said, kept on disk. It holds numbers only, and may be deleted at will."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np

from explainers.core import paths
from explainers.core.arrays import Bits, Floats

# The newest batches are kept. One takes about 6 kB at most.
MOST_BATCHES = 25_000

_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS batches (id INTEGER PRIMARY KEY, question, keys, outputs);
    CREATE INDEX IF NOT EXISTS by_question ON batches (question);
"""


def recall(question: str) -> list[tuple[Bits, Floats]]:
    """Every batch stored under this digest: its keys, and a row of numbers for each key."""
    batches: list[tuple[Bits, Floats]] = []
    with _database() as database:
        query = "SELECT keys, outputs FROM batches WHERE question = ?"
        for keys, outputs in database.execute(query, [question]) if database else ():
            numbers = np.frombuffer(keys, np.uint64)
            batches.append((numbers, np.frombuffer(outputs).reshape(len(numbers), -1)))
    return batches


def remember(question: str, keys: Bits, outputs: Floats) -> None:
    with _database() as database:
        if database:
            added = database.execute(
                "INSERT INTO batches VALUES (NULL, ?, ?, ?)",
                [question, keys.tobytes(), outputs.tobytes()],
            )
            database.execute(
                "DELETE FROM batches WHERE id <= ? - ?", [added.lastrowid, MOST_BATCHES]
            )
            database.commit()


@contextmanager
def _database() -> Iterator[sqlite3.Connection | None]:
    """A cache that is locked, read-only or damaged only costs time."""
    path = paths.home() / "outputs.sqlite"
    opened = False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=1)) as database:
            database.executescript(_SCHEMA)
            opened = True
            yield database
    except (OSError, sqlite3.OperationalError):
        pass
    except sqlite3.DatabaseError:
        with suppress(OSError):
            path.unlink()
    if not opened:
        yield None
