"""The disk storage behind the model cache and the prediction cache."""

import functools
import shutil
import sqlite3
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from explainers.core import paths
from explainers.core.errors import SettingsError

T = TypeVar("T")


def with_cache(name: str, max_bytes: int, action: Callable[[Any], T]) -> T | None:
    """Run `action` on the named `diskcache.Cache`, or return None if that cannot be used.

    A cache that is locked, read-only or damaged only costs time. Past `max_bytes`, the oldest
    entries are dropped.
    """
    import diskcache  # type: ignore[import-untyped]

    folder = paths.home() / "cache" / name
    try:
        with diskcache.Cache(folder, timeout=1, disk=_plain_disk(), size_limit=max_bytes) as cache:
            return action(cache)
    except (OSError, zlib.error, sqlite3.OperationalError, diskcache.Timeout):
        return None
    except sqlite3.DatabaseError:
        shutil.rmtree(folder, ignore_errors=True)
        return None


def open_folder(folder: Path) -> Any:
    """A cache in a user's own folder. It holds answers that were paid for, so it drops none."""
    import diskcache

    try:
        return diskcache.Cache(folder, disk=_plain_disk(), eviction_policy="none")
    except (OSError, sqlite3.Error) as error:
        raise SettingsError(f"The folder {folder} cannot be used as a cache: {error}") from error


@functools.cache
def _plain_disk() -> type:
    """diskcache's storage without its fallback to pickle, so that reading a value runs no code."""
    from diskcache.core import MODE_PICKLE, Disk  # type: ignore[import-untyped]

    class PlainDisk(Disk):  # type: ignore[misc]
        def store(self, value: object, *args: Any, **options: Any) -> Any:
            if type(value) not in (bytes, int):
                raise TypeError(f"The cache holds bytes and counts, not a {type(value).__name__}.")
            return super().store(value, *args, **options)

        def fetch(self, mode: int, *args: Any) -> Any:
            if mode == MODE_PICKLE:
                # diskcache treats this error as a missing entry.
                raise OSError("The cache never stores a pickle.")
            return super().fetch(mode, *args)

    return PlainDisk


def with_checksum(content: bytes) -> bytes:
    """diskcache does not notice a damaged value. zlib at level 0 only adds a checksum."""
    return zlib.compress(content, 0)


def verified(stored: bytes) -> bytes:
    """The content of `with_checksum`. Call it inside `with_cache`, where damage is a miss."""
    return zlib.decompress(stored)
