"""The best answers that fit in a given time.

Each method is run to the end repeatedly, with twice the samples each time. Samples already scored
cost nothing. So the answer is always that of an ordinary run, whose intervals and certificate are
its own, and whose settings reproduce it.
"""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from explainers.core.diagnostics import Diagnostics
from explainers.core.errors import BudgetError, ExplainError
from explainers.core.progress import Progress
from explainers.core.results import Explanation
from explainers.core.settings import Setting
from explainers.models.adapters import OutputTypeChanged

Run: TypeAlias = Callable[[Progress], Explanation]

SECONDS = Setting(60.0, "Seconds", "A time budget.", (), (0.001, 1e6))

# With no answer at all, a run may go on for this long past its budget before it is given up.
_GRACE_SECONDS = 15


class OutOfTime(BaseException):
    """Not an Exception, so that no search catches it and carries on."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds


class Clock:
    def __init__(self, seconds: object, progress: Progress) -> None:
        self.seconds = float(SECONDS.check("seconds", seconds))
        self._start = time.monotonic()
        self._progress = progress

    @property
    def is_up(self) -> bool:
        return time.monotonic() - self._start > self.seconds

    def watch(self, grace: float = 0) -> Progress:
        """A progress callback that ends the work when the time is up."""

        def report(done: float) -> None:
            elapsed = time.monotonic() - self._start
            if elapsed > self.seconds + grace:
                raise OutOfTime(self.seconds)
            self._progress(elapsed / self.seconds)

        return report


def sample_sizes(full: int, fewest: int) -> list[int]:
    """Numbers of samples that double up to `full`."""
    halvings = max(0, math.floor(math.log2(full / fewest)))
    return [full >> n for n in range(halvings, -1, -1)]


def best_within(
    clock: Clock, schedules: Mapping[str, Sequence[Run]]
) -> dict[str, Explanation | ExplainError]:
    """Each method's last finished run. Methods take turns, so that all get some time."""
    best: dict[str, Explanation | ExplainError] = {}
    left = {name: list(runs) for name, runs in schedules.items()}
    while waiting := [name for name in left if left[name] and not (name in best and clock.is_up)]:
        name = max(waiting, key=lambda each: (each not in best, len(left[each])))
        try:
            found = best[name] = left[name][0](clock.watch(0 if name in best else _GRACE_SECONDS))
            del left[name][: len(left[name]) if found.provenance.kind == "exact" else 1]
        except OutOfTime:
            problem = f"A budget of {clock.seconds:g} s is too short for even a first estimate."
            best.setdefault(name, BudgetError(problem))
        except OutputTypeChanged:
            raise
        except ExplainError as error:
            best[name], left[name] = error, []
    return {
        name: _noted(answer, clock, is_cut=bool(left[name]))
        if isinstance(answer := best[name], Explanation)
        else answer
        for name in schedules
    }


def _noted(found: Explanation, clock: Clock, *, is_cut: bool) -> Explanation:
    notes = found.notes
    if is_cut:
        n_samples = found.provenance.settings["n_samples"]
        notes += (
            f"The budget of {clock.seconds:g} s ran out, so this is the run of {n_samples:,} "
            "samples. More time would refine it.",
        )
    details = (
        found.diagnostics | Diagnostics(seconds=clock.seconds, out_of_time=is_cut)
    ).to_details()
    return dataclasses.replace(found, notes=notes, details=details)
