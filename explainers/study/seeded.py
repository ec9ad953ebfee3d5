"""Shuffling that depends only on a key, so it is the same on every machine and in every release."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def shuffled(things: Iterable[T], *key: object) -> list[T]:
    def rank(numbered: tuple[int, T]) -> bytes:
        return hashlib.sha256("/".join(map(str, (*key, numbered[0]))).encode()).digest()

    return [thing for _, thing in sorted(enumerate(things), key=rank)]
