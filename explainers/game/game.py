"""The only way from a method to the model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.errors import BudgetError, InputError
from explainers.core.progress import Progress, silent
from explainers.game.output import Output, Values
from explainers.game.problem import Problem
from explainers.maskers.base import BACKGROUND_ROWS, Masker
from explainers.maskers.sampling import distinct
from explainers.maskers.table import TableMasker
from explainers.models.predictions import Predictions

M = TypeVar("M", bound=Masker, covariant=True)

_BATCH, _SLOW_BATCH = 2000, 16
_CELLS_AT_ONCE = 1 << 22
# When a run exceeds its planned calls, progress assumes that this share of it is still to come.
_OVERRUN = 0.1


class Game(Generic[M]):
    """One run's access to a problem's model.

    It drops duplicate samples, counts model calls, keeps to a budget and reports progress. To
    cancel the run, raise from `progress`. Games on one problem share its caches, but each counts
    its calls as if it were alone. With `planned_calls`, progress is reported for the whole run
    and not for each batch.
    """

    def __init__(
        self, problem: Problem[M], progress: Progress = silent, planned_calls: float | None = None
    ) -> None:
        self.masker = problem.masker
        self.output: Output = problem.output
        self.original = problem.original
        self.model_id = problem.model.model_id
        self.own_seed = problem.own_seed
        self.report = progress
        # For a plug-in's view. The built-in methods never look at it.
        self.problem = problem
        self._planned_calls = planned_calls
        self._uncached_calls = self._charged = 0
        self._samples_left: int | None = None
        self._keys: dict[Masker, list[Bits]] = {}
        self._original_keys: dict[Masker, np.uint64] = {}

    @property
    def has_free_calls(self) -> bool:
        """Whether masks are scored by a fast path, without calling the model."""
        return self.problem.has_free_calls

    def evaluate(
        self, masks: Masks, masker: Masker | None = None, draws: Bits | None = None
    ) -> Values:
        """The output for each mask, by default of the problem's own masker.

        For a random masker, `draws` pick one input for each mask. Without them, the outputs are
        means over its background, which takes a call for each of its rows.
        """
        used = masker or self.masker
        if used.is_random and draws is None:
            return self._means(masks, used)
        keys = used.keys(masks)
        changed = self._changed(used, keys)
        if used.is_random:
            assert draws is not None
            keys = used.drawn_keys(masks, draws)

        def values(rows: Ints) -> Floats:
            some, some_draws = masks.take(rows, axis=0), None if draws is None else draws[rows]
            progress = self._overall_progress(used, keys[rows])
            return self.problem.evaluate_masks(used, some, some_draws, keys[rows], progress)

        return self._deduplicated(used, keys, changed, values)

    def on_background(
        self, masks: Masks, masker: Masker | None = None, most: int = BACKGROUND_ROWS
    ) -> tuple[Values, Floats]:
        """Outputs with a row for each mask and a column for each draw, and the draws' shares."""
        used = masker or self.masker
        draws, shares, _ = used.background(most)
        step, tables = max(1, _CELLS_AT_ONCE // (len(draws) * used.size)), []
        for some in np.split(masks, range(step, len(masks), step)):
            repeated = some.repeat(len(draws), axis=0)
            tables.append(np.array(self.evaluate(repeated, used, np.tile(draws, len(some)))))
        return Values(*np.hstack(tables).reshape(len(Values._fields), -1, len(draws))), shares

    def share_holding(self, masks: Masks, masker: Masker | None = None) -> Floats:
        """For each mask, the share of its inputs whose prediction is unchanged."""
        if not (masker or self.masker).is_random:
            return self.output.holds(self.evaluate(masks, masker)) * 1.0
        values, shares = self.on_background(masks, masker)
        return np.asarray(1 - ~self.output.holds(values) @ shares).clip(0, 1)

    def evaluate_rows(self: "Game[TableMasker]", rows: Floats) -> Values:
        """The output for each encoded row."""
        return self._of_rows(rows, lambda some: self.problem.evaluate_rows(rows[some], self.report))

    def holds_on_reference(self: "Game[TableMasker]", indices: Ints | None = None) -> Masks:
        """Which of these reference rows (by default, all) get the same prediction as the row."""
        rows = self.masker.table.values
        chosen = np.arange(len(rows)) if indices is None else indices

        def values(some: Ints) -> Floats:
            return self.problem.on_reference(chosen[some], self.report)

        return self.output.holds(self._of_rows(rows[chosen], values))

    def confirm(self, masks: Masks | Floats, masker: Masker, draws: Bits | None = None) -> Values:
        """Evaluate known samples again with the real model, bypassing caches and fast paths."""
        predictions = self.problem.ask(masker.render(masks, draws))
        return Values(*self.problem.output.values(predictions))

    def distributions(self, instances: Any) -> Floats:
        """A row of class probabilities for each of these other instances. See also `charge`."""
        model = self.problem.model
        if model.task == "regression":
            raise InputError("This method needs classes, so it does not apply to a regressor.")
        size = _SLOW_BATCH if model.slow else _BATCH
        batches = []
        for start in range(0, len(instances), size):
            self.report(start / len(instances))
            batches.append(self.problem.ask(instances[start : start + size]))
        predictions = Predictions.joined(batches)
        if predictions.probabilities is None:
            return np.eye(len(model.classes))[predictions.predicted]
        shares = predictions.probabilities.T.clip(1e-12)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def checkpoint(self) -> None:
        """Let the caller cancel a long fit. A time budget lets it finish, as its calls are paid."""
        if not self.problem.budget.is_timed:
            self.report(1.0)

    def charge(self, calls: int) -> None:
        """Count the calls that `distributions` makes, or would make without a cache."""
        self._charged += calls

    @property
    def model_calls(self) -> int:
        """The number of distinct inputs that this run has evaluated, the instance included."""
        calls = 1 + self._charged
        for batches in self._keys.values():
            if len(batches) == 1:
                calls += len(batches[0])
                continue
            keys = np.sort(np.concatenate(batches))
            calls += int(np.count_nonzero(keys[1:] != keys[:-1])) + 1
        return calls

    @contextmanager
    def limited_to(self, n_samples: int) -> Iterator[None]:
        """Within this block, asking for more samples than these raises a BudgetError."""
        self._samples_left = n_samples
        try:
            yield
        finally:
            self._samples_left = None

    def _means(self, masks: Masks, masker: Masker) -> Values:
        """The predicted class is the one that most of the background gets."""
        values, shares = self.on_background(masks, masker)
        # Measuring from the instance keeps an output that never moves exactly where it is.
        origin = np.array(self.original)
        means = Values(*(origin + (np.array(values) - origin[..., None]) @ shares))
        if self.output.tolerance or not len(masks):
            return means
        classes = np.unique(values.predicted)
        votes = np.array([(values.predicted == each) @ shares for each in classes])
        return means._replace(predicted=classes[votes.argmax(axis=0)])

    def _changed(self, masker: Masker, keys: Bits) -> Ints:
        """The samples that differ from the instance."""
        if masker not in self._original_keys:
            self._original_keys[masker] = masker.keys(masker.original)[0]
        return np.flatnonzero(keys != self._original_keys[masker])

    def _of_rows(self, rows: Floats, values: Callable[[Ints], Floats]) -> Values:
        keys = self.masker.keys(rows)
        return self._deduplicated(self.masker, keys, self._changed(self.masker, keys), values)

    def _deduplicated(
        self, masker: Masker, keys: Bits, changed: Ints, values: Callable[[Ints], Floats]
    ) -> Values:
        """Evaluate one sample for each key among `changed`. The others are the instance."""
        if self._samples_left is not None:
            self._samples_left -= len(keys)
            if self._samples_left < 0:
                raise BudgetError("The run has used all the model calls that it was allowed.")
        table = np.array(self.original)
        column = np.zeros(len(keys), dtype=np.intp)
        if len(changed):
            firsts, which = distinct(keys.take(changed))
            column[changed], rows = which + 1, changed.take(firsts)
            self._keys.setdefault(masker, []).append(keys[rows])
            table = np.concatenate([table, values(rows)], axis=1)
        return Values(*table.take(column, axis=1))

    def _overall_progress(self, masker: Masker, keys: Bits) -> Progress:
        """Turns progress through one batch into progress through the run. Cached calls are free."""
        if self._planned_calls is None:
            return self.report
        before, new = self._uncached_calls, len(self.problem.cache(masker).missing(keys))
        self._uncached_calls += new
        self._planned_calls -= len(keys) - new
        total = max(self._planned_calls, (1 + _OVERRUN) * self._uncached_calls)
        return lambda share: self.report((before + share * new) / total)
