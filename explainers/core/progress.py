"""Telling a waiting user how far the work is."""

from collections.abc import Callable
from typing import TypeAlias

# Called with the share of the present step that is done. To cancel the work, raise from it.
Progress: TypeAlias = Callable[[float], object]
# Called between the steps of a long fit, so that the work can be cancelled there too.
Checkpoint: TypeAlias = Callable[[], object]


def silent(done: float) -> None:
    """Report to nobody."""


def share_of(progress: Progress, step: int, n_steps: int) -> Progress:
    """Progress through one of several equal steps, reported as progress through them all."""
    return lambda done: progress((step + done) / n_steps)
