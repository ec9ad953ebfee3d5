"""Trained models on disk. An entry that is stale or damaged counts as missing."""

import contextlib
import pickle
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from explainers.models.disk_cache import verified, with_cache, with_checksum

MAX_BYTES = 4 * 10**9

_disabled = ContextVar("model_cache_disabled", default=False)


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Inside the block, this thread does not use the cache, so visitors' uploads stay in memory."""
    token = _disabled.set(True)
    try:
        yield
    finally:
        _disabled.reset(token)


def is_disabled() -> bool:
    return _disabled.get()


def read(name: str, recipe: str) -> Any | None:
    """The value stored under `name`, or None unless it was stored with the same `recipe`."""

    def load(cache: Any) -> Any | None:
        stored, stored_recipe = cache.get(name, tag=True)
        # A stored model may name a class that has since been moved.
        with contextlib.suppress(ImportError, AttributeError):
            return pickle.loads(verified(stored)) if stored_recipe == recipe else None
        return None

    return None if is_disabled() else with_cache("models", MAX_BYTES, load)


def write(name: str, recipe: str, value: Any) -> None:
    """`recipe` describes everything that the value depends on: data, settings and versions."""
    if not is_disabled():
        stored = with_checksum(pickle.dumps(value))
        with_cache("models", MAX_BYTES, lambda cache: cache.set(name, stored, tag=recipe))
