"""Slow models' predictions on disk. The cache holds only numbers, and is safe to delete."""

import io
from typing import Any

import numpy as np

from explainers.core.arrays import Bits, Floats
from explainers.models.disk_cache import verified, with_cache, with_checksum

MAX_BYTES = 150 * 10**6


def recall(digest: str) -> list[tuple[Bits, Floats]]:
    """Every batch stored under this digest: its masks' keys, and a row of outputs for each key."""

    def load(cache: Any) -> list[tuple[Bits, Floats]]:
        stored = (cache.get(f"{digest}/{n + 1}") for n in range(cache.get(digest, 0)))
        files = (io.BytesIO(verified(batch)) for batch in stored if batch)
        return [(np.load(file), np.load(file)) for file in files]

    return with_cache("predictions", MAX_BYTES, load) or []


def remember(digest: str, keys: Bits, outputs: Floats) -> None:
    """Add a batch. The entry under `digest` itself counts the batches."""
    file = io.BytesIO()
    np.save(file, keys)
    np.save(file, outputs)
    stored = with_checksum(file.getvalue())
    with_cache(
        "predictions", MAX_BYTES, lambda cache: cache.set(f"{digest}/{cache.incr(digest)}", stored)
    )
