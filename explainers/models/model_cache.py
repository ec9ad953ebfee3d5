"""Trained models on disk. A file that is stale or damaged counts as missing."""

import contextlib
import hashlib
import pickle
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from explainers.core import paths

_DIGEST_BYTES = 32
_disabled = ContextVar("withheld", default=False)


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Meanwhile this thread neither reads nor writes the disk. Visitors' uploads need that."""
    token = _disabled.set(True)
    try:
        yield
    finally:
        _disabled.reset(token)


def is_disabled() -> bool:
    return _disabled.get()


def read(name: str, recipe: str) -> Any | None:
    """What was stored under this name, if it was made by this very recipe."""
    if is_disabled():
        return None
    try:
        content = _path(name).read_bytes()
        payload = content[_DIGEST_BYTES:]
        if content[:_DIGEST_BYTES] != _digest(recipe, payload):
            return None
        return pickle.loads(payload)
    except (OSError, ImportError, AttributeError):
        return None


def write(name: str, recipe: str, value: Any) -> None:
    """Store a value whole or not at all. Without a writable cache, models are just retrained."""
    if is_disabled():
        return
    payload = pickle.dumps(value)
    path = _path(name)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        paths.write_whole(path, _digest(recipe, payload) + payload)


def _path(name: str) -> Path:
    return paths.home() / "models" / f"{name}.model"


def _digest(recipe: str, payload: bytes) -> bytes:
    digest = hashlib.sha256(recipe.encode())
    digest.update(payload)
    return digest.digest()
