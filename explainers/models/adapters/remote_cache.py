"""A remote model's answers in a user's folder. They were paid for, so none is ever dropped.

The folder is a `diskcache.Cache`. In format 2 its entries are:

    format              2
    functions           For each function's name, the digests of its code and of what that reads
    NAME INPUT          That function's answer for the input with this digest
    heir SCOPE          The name of the function that the answers of format 1 belong to

A value is JSON, behind a checksum of itself and its key. Format 1 has only bare JSON under each
input's digest. Those entries stay as they are, and belong to the first function that uses them.
"""

import contextlib
import hashlib
import json
import math
import os
import sqlite3
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from explainers.core.errors import SettingsError
from explainers.core.prose import quoted
from explainers.models.adapters.fingerprint import fingerprint
from explainers.models.model_cache import open_cache

FORMAT = 2

Answer: TypeAlias = list[Any]


class AnswerCache:
    """The answers of one function. Without a `name`, it is told from others by `fingerprint`."""

    def __init__(self, folder: Path, function: Callable[..., Any], name: str | None) -> None:
        # diskcache would expand the variables itself.
        self._folder = Path(os.path.expandvars(folder)).expanduser().absolute()
        self._function, self._name = function, name
        self._before_calls: dict[str, str] = {}

    @contextlib.contextmanager
    def opened(self, scope: str) -> Iterator["Answers"]:
        """`scope` is what the inputs' digests were salted with."""
        try:
            with open_cache(self._folder, eviction_policy="none") as cache:
                self._check_format(cache)
                self._name = self._name or self._recognise(cache)
                answers = Answers(cache, self._name, scope)
                try:
                    yield answers
                finally:
                    if answers.has_grown and self._before_calls:
                        self._disregard_own_changes(cache)
        except (OSError, sqlite3.Error) as error:
            raise SettingsError(
                f"The folder {self._folder} cannot be used as a cache: {error}"
            ) from error

    def _check_format(self, cache: Any) -> None:
        if (stored := _read(cache, "format")) is None:
            _write(cache, "format", FORMAT)
        elif stored > FORMAT:
            raise SettingsError(f"{self._folder} is from a newer Sidelight. Upgrade to open it.")

    def _recognise(self, cache: Any) -> str:
        """The function's name in this cache. A function that is not known yet is added."""
        own = self._before_calls = fingerprint(self._function)
        with cache.transact(retry=True):
            known: dict[str, dict[str, str]] = _read(cache, "functions") or {}
            changes = {
                name: [place for place, digest in digests.items() if own.get(place) != digest]
                for name, digests in known.items()
            }
            nearest = min(changes, key=lambda name: len(changes[name]), default=None)
            if nearest and not changes[nearest]:
                return nearest
            name = hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()[:12]
            _write(cache, "functions", known | {name: own})
        if nearest:
            warnings.warn(
                f"{self._folder} holds the answers of another function, which differs in "
                f"{quoted(changes[nearest][:3])}. They are kept, and not used. If both give the "
                f'same answers, pass cache_name="{nearest}".',
                stacklevel=1,
            )
        return name

    def _disregard_own_changes(self, cache: Any) -> None:
        """What a function changes as it runs, such as a count of its calls, does not define it."""
        before, after, self._before_calls = self._before_calls, fingerprint(self._function), {}
        with cache.transact(retry=True):
            known = _read(cache, "functions") or {}
            digests = known.get(self._name, before)
            kept = {at: digest for at, digest in digests.items() if after.get(at) == digest}
            _write(cache, "functions", known | {self._name: kept})


class Answers:
    """An open cache, by the inputs' digests. A damaged answer counts as missing."""

    def __init__(self, cache: Any, name: str, scope: str) -> None:
        self._cache, self._name = cache, name
        self._heir = f"heir {hashlib.sha256(ascii(scope).encode()).hexdigest()}"
        self.has_grown = False

    def get(self, key: str) -> Answer | None:
        return _read(self._cache, f"{self._name} {key}") or self._inherited(key)

    def __setitem__(self, key: str, answer: Answer) -> None:
        _write(self._cache, f"{self._name} {key}", answer)
        self.has_grown = True

    def _inherited(self, key: str) -> Answer | None:
        try:
            answer = json.loads(self._cache.get(key))
            if not isinstance(answer, list) or not answer:
                return None
            if not all(isinstance(each, str) or math.isfinite(each) for each in answer):
                return None
        except (TypeError, ValueError):
            return None
        if (heir := _read(self._cache, self._heir)) is None:
            _write(self._cache, self._heir, heir := self._name)
        return answer if heir == self._name else None


def _read(cache: Any, key: str) -> Any:
    stored = cache.get(key)
    is_whole = isinstance(stored, bytes) and stored[:4] == _checksum(key, stored[4:])
    return json.loads(stored[4:]) if is_whole else None


def _write(cache: Any, key: str, value: object) -> None:
    content = json.dumps(value).encode()
    cache[key] = _checksum(key, content) + content


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(key.encode() + content).to_bytes(4)
