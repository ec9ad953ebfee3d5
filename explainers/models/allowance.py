"""Counting the inputs that a model is asked about, against a hard cap."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from explainers.core.errors import OutOfCalls
from explainers.core.prose import count
from explainers.core.settings import Setting

_MAX_CALLS = Setting(1, "Most calls", "", (), (1, 10**12))
# Shared by all, since a lock in each would stop a model from being sent to a worker.
_lock = threading.Lock()


class Allowance:
    """One call is one input. Whatever is spent here is also spent from the `parent`."""

    def __init__(self, max_calls: object = None, parent: "Allowance | None" = None) -> None:
        self.cap = None if max_calls is None else int(_MAX_CALLS.check("max_calls", max_calls))
        self.spent = 0
        self._parent = parent
        self._limit = math.inf if self.cap is None else self.cap

    @property
    def left(self) -> float:
        return min(self._limit - self.spent, self._parent.left if self._parent else math.inf)

    @property
    def name(self) -> str:
        """The tightest cap, as a sentence names it."""
        parent = self._parent
        if parent and (self.cap is None or parent.left < self.cap - self.spent):
            return parent.name
        return f"cap of {count(self.cap or 0, 'model call')}"

    def require(self, calls: int) -> None:
        if calls > self.left:
            raise OutOfCalls(f"The {self.name} leaves too few for this.")

    def spend(self, calls: int) -> None:
        with _lock:
            self.require(calls)
            each: Any = self
            while each:
                each.spent, each = each.spent + calls, each._parent

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Within this block, only that fraction of what is left may be spent."""
        limit, self._limit = self._limit, self.spent + fraction * self.left
        try:
            yield
        finally:
            self._limit = limit
