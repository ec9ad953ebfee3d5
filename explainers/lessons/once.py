"""Working a result out once, though a whole class asks for it in the same second."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def once(function: Callable[P, T]) -> Callable[P, T]:
    """For functions of a few possible arguments, since every result is kept."""
    cached: Any = functools.cache(function)
    lock = threading.RLock()

    @functools.wraps(function)
    def guarded(*args: P.args, **options: P.kwargs) -> T:
        with lock:
            return cast(T, cached(*args, **options))

    return guarded
