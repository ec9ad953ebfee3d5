"""The best answers that fit in a given time, or under a cap on model calls.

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
from explainers.core.errors import BudgetError, ExplainError, OutOfCalls
from explainers.core.progress import Progress
from explainers.core.results import Explanation
from explainers.core.settings import Setting
from explainers.models.allowance import Allowance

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
    """With no `seconds`, the time is never up."""

    def __init__(self, seconds: object, progress: Progress) -> None:
        self.seconds = math.inf if seconds is None else float(SECONDS.check("seconds", seconds))
        self._start = time.monotonic()
        self._progress = progress

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def watch(self, grace: float = 0, share: float = 1) -> Progress:
        """A progress callback that ends the work once it has had its share of the time left."""
        end = self.elapsed + share * (self.seconds + grace - self.elapsed)

        def report(done: float) -> None:
            if self.elapsed > end:
                raise OutOfTime(self.seconds)
            self._progress(done if self.seconds == math.inf else self.elapsed / self.seconds)

        return report


def sample_sizes(full: int, fewest: int) -> list[int]:
    """Numbers of samples from `fewest` up, which double up to `full`."""
    halvings = max(0, math.floor(math.log2(full / fewest)))
    return [*([fewest] if halvings else []), *(full >> n for n in range(halvings - 1, 0, -1)), full]


def best_within(
    clock: Clock, allowance: Allowance, schedules: Mapping[str, Sequence[Run]], share: float = 1
) -> dict[str, Explanation | ExplainError]:
    """Each method's last finished run. After first estimates, they get `share` of the calls."""
    best: dict[str, Explanation | ExplainError] = {}
    left = {name: list(runs) for name, runs in schedules.items()}
    cut_by: dict[str, str] = {}

    def advance(name: str, progress: Progress) -> None:
        cut_by.pop(name, None)
        try:
            found = best[name] = left[name][0](progress)
            del left[name][: len(left[name]) if found.provenance.kind == "exact" else 1]
        except OutOfTime:
            cut_by[name] = f"budget of {clock.seconds:g} s"
        except OutOfCalls:
            cut_by[name] = allowance.name
        except ExplainError as error:
            best[name], left[name] = error, []

    # No first estimate may take the share of a later one. Those that did not fit then try again.
    for is_fair in (True, False):
        waiting = [name for name in left if name not in best]
        for done, name in enumerate(waiting):
            fraction = 1 / (len(waiting) - done) if is_fair else 1
            with allowance.share(fraction):
                advance(name, clock.watch(_GRACE_SECONDS, fraction))
    with allowance.share(share):
        while waiting := [name for name in left if left[name] and name not in cut_by]:
            name = max(waiting, key=lambda each: len(left[each]))
            if clock.elapsed > clock.seconds:
                cut_by[name] = f"budget of {clock.seconds:g} s"
            else:
                advance(name, clock.watch())
    return {name: _noted(best.get(name), clock, cut_by.get(name)) for name in schedules}


def _noted(
    found: Explanation | ExplainError | None, clock: Clock, cut_by: str | None
) -> Explanation | ExplainError:
    if not isinstance(found, Explanation):
        return found or BudgetError(f"The {cut_by} is too small for even a first estimate.")
    notes, diagnostics = found.notes, found.diagnostics
    if cut_by:
        n_samples = found.provenance.settings["n_samples"]
        notes += (f"The {cut_by} ran out, so this is the run of {n_samples:,} samples.",)
    if clock.seconds < math.inf:
        diagnostics |= Diagnostics(seconds=clock.seconds, out_of_time=bool(cut_by))
    return dataclasses.replace(found, notes=notes, details=diagnostics.to_details())
