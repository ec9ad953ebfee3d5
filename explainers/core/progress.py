"""Telling a waiting user how far the work is."""

from collections.abc import Callable
from typing import TypeAlias

# Called with the share of the present step that is done. To cancel the work, raise from it.
Progress: TypeAlias = Callable[[float], object]


def silent(done: float) -> None:
    """Report to nobody."""
