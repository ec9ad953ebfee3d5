"""The one way from a method to the model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints
from explainers.core.errors import BudgetError
from explainers.core.progress import Progress
from explainers.core.results import Label
from explainers.maskers.sampling import distinct
from explainers.models.predictions import Predictions
from explainers.models.subject import Subject, Values

_BLOCK, _SLOW_BLOCK = 2000, 16


class Scorer:
    """One run's access to the model: it drops duplicates, counts calls and keeps to a budget.

    Runs on one subject share its cache, but each counts its calls as if it were alone. Given
    `planned_calls`, it reports progress through the whole run rather than through each step.
    """

    def __init__(self, subject: Subject, progress: Progress) -> None:
        self.original = subject.original
        self.target = subject.target_index
        self.predicted = subject.predicted
        self.planned_calls: float | None = None
        self.model_id = subject.model.model_id
        self._model = subject.model
        self._charged = 0
        self._progress = progress
        self._rows_left: int | None = None
        self._keys: dict[object, list[Bits]] = {}

    @property
    def model_calls(self) -> int:
        """How many distinct inputs this run has had scored, the instance included."""
        calls = 1 + self._charged
        for batches in self._keys.values():
            if len(batches) == 1:
                calls += len(batches[0])
                continue
            keys = np.sort(np.concatenate(batches))
            calls += int(np.count_nonzero(keys[1:] != keys[:-1])) + 1
        return calls

    @contextmanager
    def limited_to(self, rows: int) -> Iterator[None]:
        """Within this block, asking for more rows than these raises a BudgetError."""
        self._rows_left = rows
        try:
            yield
        finally:
            self._rows_left = None

    def distributions(self, instances: Any) -> Floats:
        """For whole instances, a row each, how the model shares its belief among the classes."""
        block = _SLOW_BLOCK if self._model.slow else _BLOCK
        blocks = []
        for start in range(0, len(instances), block):
            self.report(start / len(instances))
            blocks.append(self._model.predict(instances[start : start + block]))
        outputs = Predictions.joined(blocks)
        if outputs.probabilities is None:
            return np.eye(len(self._model.classes))[outputs.predicted]
        shares = outputs.probabilities.T.clip(1e-12)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def charge(self, calls: int) -> None:
        """Count calls that `distributions` makes, or would make but for a cache."""
        self._charged += calls

    def report(self, done: float) -> None:
        """Progress through work that does not call the model."""
        self._progress(done)

    def label(self, index: float) -> Label:
        return self._model.classes[int(index)]

    def _distinct(
        self, family: object, keys: Bits, changed: Ints, evaluate: Callable[[Ints], Floats]
    ) -> Values:
        """Evaluate one row for each key among `changed`. All other rows are the instance."""
        if self._rows_left is not None:
            self._rows_left -= len(keys)
            if self._rows_left < 0:
                raise BudgetError("The run has used all the model calls that it was allowed.")
        table = np.array(self.original)
        column = np.zeros(len(keys), dtype=np.intp)
        if len(changed):
            firsts, which = distinct(keys.take(changed))
            column[changed], rows = which + 1, changed.take(firsts)
            self._keys.setdefault(family, []).append(keys[rows])
            table = np.concatenate([table, evaluate(rows)], axis=1)
        return Values(*table.take(column, axis=1))
