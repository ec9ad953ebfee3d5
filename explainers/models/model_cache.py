"""Trained models, and slow models' predictions, on disk. Both caches are safe to delete.

An entry that is stale or damaged counts as missing.
"""

import contextlib
import functools
import io
import pickle
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from explainers.core import paths
from explainers.core.arrays import Bits, Floats
from explainers.core.writing import OWNER_ONLY, create_private

T = TypeVar("T")

MAX_BYTES = {"models": 4 * 10**9, "predictions": 150 * 10**6}

_disabled = ContextVar("model_cache_disabled", default=False)


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Inside the block, this thread uses neither cache, so visitors' uploads stay in memory."""
    token = _disabled.set(True)
    try:
        yield
    finally:
        _disabled.reset(token)


def is_disabled() -> bool:
    return _disabled.get()


def read(name: str, recipe: str) -> Any | None:
    """The model stored under `name`, or None unless it was stored with the same `recipe`."""

    def load(cache: Any) -> Any | None:
        stored, stored_recipe = cache.get(name, tag=True)
        # A stored model may name a class that has since been moved.
        with contextlib.suppress(ImportError, AttributeError):
            return pickle.loads(zlib.decompress(stored)) if stored_recipe == recipe else None
        return None

    return _with_cache("models", load)


def write(name: str, recipe: str, value: Any) -> None:
    """`recipe` describes everything that the value depends on: data, settings and versions."""
    if not is_disabled():
        stored = _with_checksum(pickle.dumps(value))
        _with_cache("models", lambda cache: cache.set(name, stored, tag=recipe))


def read_predictions(digest: str) -> list[tuple[Bits, Floats]]:
    """Every batch stored under this digest: its masks' keys, and a row of outputs for each key."""

    def load(cache: Any) -> list[tuple[Bits, Floats]]:
        stored = (cache.get(f"{digest}/{n + 1}") for n in range(cache.get(digest, 0)))
        files = (io.BytesIO(zlib.decompress(batch)) for batch in stored if batch)
        return [(np.load(file), np.load(file)) for file in files]

    return _with_cache("predictions", load) or []


def add_predictions(digest: str, keys: Bits, outputs: Floats) -> None:
    """Add a batch. The entry under `digest` itself counts the batches."""
    file = io.BytesIO()
    np.save(file, keys)
    np.save(file, outputs)
    stored = _with_checksum(file.getvalue())
    _with_cache("predictions", lambda cache: cache.set(f"{digest}/{cache.incr(digest)}", stored))


def open_cache(folder: Path, **settings: Any) -> Any:
    """A `diskcache.Cache` of bytes and counts. What it creates, only its owner can read."""
    import diskcache  # type: ignore[import-untyped]

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    create_private(folder / "cache.db")
    return diskcache.Cache(folder, disk=_plain_disk(), **settings)


def _with_cache(name: str, action: Callable[[Any], T]) -> T | None:
    """Run `action` on the named cache, or return None if that cannot be used.

    A cache that is locked, read-only or damaged only costs time. When it is full, the oldest
    entries are dropped.
    """
    import diskcache

    if is_disabled():
        return None
    folder = paths.home() / "cache" / name
    try:
        with open_cache(folder, timeout=1, size_limit=MAX_BYTES[name]) as cache:
            return action(cache)
    except (OSError, zlib.error, sqlite3.OperationalError, diskcache.Timeout):
        return None
    except sqlite3.DatabaseError:
        shutil.rmtree(folder, ignore_errors=True)
        return None


def _with_checksum(content: bytes) -> bytes:
    """diskcache does not notice a damaged value. zlib at level 0 only adds a checksum."""
    return zlib.compress(content, 0)


@functools.cache
def _plain_disk() -> type:
    """diskcache's storage without its fallback to pickle, so that reading a value runs no code."""
    from diskcache.core import MODE_PICKLE, Disk  # type: ignore[import-untyped]

    class PlainDisk(Disk):  # type: ignore[misc]
        def filename(self, *args: Any, **options: Any) -> tuple[str, str]:
            """Where a large value goes. Its folders are private before it is written."""
            name, path = super().filename(*args, **options)
            for folder in Path(path).parents[1::-1]:
                folder.mkdir(mode=0o700, exist_ok=True)
            return name, path

        def store(self, value: object, *args: Any, **options: Any) -> Any:
            if type(value) not in (bytes, int):
                raise TypeError(f"The cache holds bytes and counts, not a {type(value).__name__}.")
            size, mode, name, stored = super().store(value, *args, **options)
            if name:
                Path(self._directory, name).chmod(OWNER_ONLY)
            return size, mode, name, stored

        def fetch(self, mode: int, *args: Any) -> Any:
            if mode == MODE_PICKLE:
                # diskcache treats this error as a missing entry.
                raise OSError("The cache never stores a pickle.")
            return super().fetch(mode, *args)

    return PlainDisk
