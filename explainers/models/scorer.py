"""The one way from a method to the model."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from explainers.core.arrays import Bits, Masks
from explainers.core.errors import BudgetError, InputError
from explainers.core.progress import Progress, silent
from explainers.core.results import Label
from explainers.inputs.corpus import Corpus
from explainers.inputs.masks import fingerprints, scramble
from explainers.inputs.text import TextView
from explainers.models.subject import Scored, Subject


class Scorer:
    """One run's access to the model: it drops duplicates, counts calls and keeps to a budget.

    Runs on one subject share its cache, but each counts its calls as if it were alone.
    """

    def __init__(self, subject: Subject, progress: Progress = silent) -> None:
        self.text = subject.text
        self.corpus = subject.corpus
        self.deleting = subject.deleting
        self.masking = subject.masking
        self.original = subject.original
        self.target = subject.target_index
        self.predicted = subject.predicted
        self._subject = subject
        self._progress = progress
        self._rows_left: int | None = None
        self._keys: dict[TextView, list[Bits]] = {}
        self._whole: dict[TextView, np.uint64] = {}

    @property
    def model_calls(self) -> int:
        """How many distinct inputs this run has had scored, the instance included."""
        calls = 1
        for batches in self._keys.values():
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

    def label(self, index: float) -> Label:
        return self._subject.model.classes[int(index)]

    def score(self, view: TextView, masks: Masks, draws: Bits | None = None) -> Scored:
        """The model's outputs for each mask. A random view needs the rows' `draws` too."""
        self._spend(len(masks))
        if view not in self._whole:
            self._whole[view] = fingerprints(np.ones((1, view.size), dtype=bool))[0]
        keys = fingerprints(masks)
        changed = (keys != self._whole[view]).nonzero()[0]
        if view.is_random:
            assert draws is not None
            keys = scramble(keys) ^ draws
        # Column 0 is the instance itself, which is already known.
        table = np.array(self.original)
        column = np.zeros(len(masks), dtype=np.intp)
        if len(changed):
            order = changed[keys[changed].argsort()]
            is_first = np.concatenate([[True], keys[order[1:]] != keys[order[:-1]]])
            column[order] = is_first.cumsum()
            rows = order[is_first]
            self._keys.setdefault(view, []).append(keys[rows])
            some_draws = None if draws is None else draws[rows]
            scored = self._subject.evaluate(
                view, masks.take(rows, axis=0), some_draws, keys[rows], self._progress
            )
            table = np.concatenate([table, scored], axis=1)
        return Scored(*table.take(column, axis=1))

    def confirm(self, texts: list[str]) -> Scored:
        """The model's own outputs for texts that were already scored as masks."""
        return Scored(*self._subject.reduce(self._subject.model.predict(texts)))

    def replacing(self, pools: list[list[str]]) -> TextView:
        """A view that writes words of these pools, one pool a position, in place of the mask."""
        return TextView(self.text, by_word=False, filler=self.masking.filler, pools=pools)

    def need_corpus(self, purpose: str) -> Corpus:
        if self.corpus is None:
            raise InputError(f"{purpose} needs a corpus to draw words from: pass texts as `data`.")
        return self.corpus

    def _spend(self, rows: int) -> None:
        if self._rows_left is not None:
            self._rows_left -= rows
            if self._rows_left < 0:
                raise BudgetError("The run has used all the model calls that it was allowed.")
