"""A prediction on a row of a table, and scoring other rows."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.errors import SettingsError
from explainers.core.progress import Progress, silent
from explainers.maskers.sampling import scramble
from explainers.maskers.table import Row
from explainers.models.base import Model
from explainers.models.scorer import Scorer
from explainers.models.structure import table_features
from explainers.models.subject import Subject, Values

_BATCH_ROWS = 16_384
_HURRIED_ROWS = 512


class TableSubject(Subject):
    kind = "table"

    def __init__(self, model: Model, row: Row, target: object, classes: Ints | None = None) -> None:
        """`classes` are the model's for the table's rows, if they are known already."""
        self.row, self.instance, self.parts = row, row.cells, row.parts
        self._classes = classes
        super().__init__(model, model.predict(row.frame(row.values[None])), target)

    def evaluate(self, rows: Floats, progress: Progress) -> Floats:
        tables = []
        block = _HURRIED_ROWS if self.is_hurried else _BATCH_ROWS
        for start in range(0, len(rows), block):
            progress(start / len(rows))
            some = rows[start : start + block]
            quick = self._features.predict(some) if self._features else None
            tables.append(self.reduce(quick or self.model.predict(self.row.frame(some))))
        return np.concatenate(tables, axis=1)

    @cached_property
    def _features(self) -> table_features.TableFeatures | None:
        return table_features.read(self.model, self.row)

    def classes_of(self, indices: Ints, progress: Progress) -> Ints:
        """The model's classes for some of the table's rows."""
        if self._classes is not None:
            return self._classes[indices]
        return Values(*self.evaluate(self.row.table.values[indices], progress)).predicted.astype(
            np.intp
        )

    def reference_classes(self, progress: Progress = silent) -> Ints:
        if self._classes is None:
            self._classes = self.classes_of(np.arange(len(self.row.table.values)), progress)
        return self._classes


class TableScorer(Scorer):
    def __init__(self, subject: TableSubject, progress: Progress = silent) -> None:
        super().__init__(subject, progress)
        self.row = subject.row
        self.table = subject.row.table
        self._subject = subject
        self._own_key = _keys(self.row.values[None])[0]

    def check_room(self, n_rows: int) -> None:
        most = limits.MAX_ROW_CELLS // self.row.size
        if n_rows > most:
            raise SettingsError(
                f"{n_rows:,} samples are too many: at most {most:,} fit this table."
            )

    def score(self, rows: Floats) -> Values:
        """The model's outputs for encoded rows."""
        return self._rows(rows, lambda some: self._subject.evaluate(rows[some], self._progress))

    def keeps_class(self, rows: Floats) -> Masks:
        return np.asarray(self.score(rows).predicted == self.predicted)

    def reference_hits(self) -> Masks:
        """Which of the table's rows the model puts in the instance's class."""
        self._subject.reference_classes(self._progress)
        return self.hits_among(np.arange(len(self.table.values)))

    def hits_among(self, indices: Ints) -> Masks:
        """The same, for these rows of the table alone."""

        def classes(some: Ints) -> Floats:
            return np.tile(self._subject.classes_of(indices[some], self._progress) * 1.0, (4, 1))

        return np.asarray(
            self._rows(self.table.values[indices], classes).predicted == self.predicted
        )

    def _rows(self, rows: Floats, evaluate: Callable[[Ints], Floats]) -> Values:
        keys = _keys(rows)
        return self._distinct("rows", keys, np.flatnonzero(keys != self._own_key), evaluate)


def _keys(rows: Floats) -> Bits:
    keys = np.zeros(len(rows), dtype=np.uint64)
    for column in np.ascontiguousarray(rows.T).view(np.uint64):
        keys = scramble(keys ^ column) + np.uint64(1)
    return keys
