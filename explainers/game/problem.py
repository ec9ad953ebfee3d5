"""The prediction that is explained."""

import time
import zlib
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.capabilities import Capability
from explainers.core.progress import Progress, silent
from explainers.game import trial
from explainers.game.cache import ValueCache
from explainers.game.output import Values, output_of
from explainers.maskers.base import Masker
from explainers.maskers.table import TableMasker
from explainers.models.base import Model
from explainers.models.predictions import Predictions
from explainers.models.structure.heads import FastPath

M = TypeVar("M", bound=Masker, covariant=True)

_FAST_BATCH_CELLS = 1 << 21
_SMALL_BATCH_MASKS, _SMALL_BATCH_ROWS = 32, 512


class Problem(Generic[M]):
    """A model, a masker and an output. All the runs on one problem share its caches."""

    # Set under a time budget, so that the work can stop between batches.
    small_batches = False

    def __init__(
        self,
        model: Model,
        masker: M,
        target: object = None,
        stored_classes: Callable[[], Ints] | None = None,
    ) -> None:
        """`stored_classes` gives the model's classes for the reference rows from a cache."""
        self.model, self.masker = model, masker
        self._reference_classes: Ints | None = None
        self._fast_paths: dict[Masker, FastPath | None] = {}
        self._caches: dict[Masker, ValueCache] = {}
        self._seconds, self._timed_calls = 0.0, 0
        model.check_structure(masker)
        # Preparing a table's fast path costs more than predicting one row.
        fast_path = self._fast_path(masker) if self.supports(Capability.MASKS) else None
        original = masker.original
        self.predictions = fast_path(original) if fast_path else self._ask(masker.render(original))
        self.output = output_of(model, self.predictions, target)
        self.original = Values(*self.output.values(self.predictions))
        # The cache holds one class for each row, which says nothing of a single label.
        self._stored_classes = stored_classes if self.predictions.present is None else None
        self.is_random = model.needs_trial and trial.is_random(
            model, masker, self.predictions, self._ask
        )
        self.notes = masker.notes + model.notes_on(masker.instance)
        if self.is_random:
            self.notes += (trial.RANDOM_NOTE,)

    def supports(self, capability: Capability) -> bool:
        return capability in self.masker.capabilities

    @property
    def seconds_per_call(self) -> float:
        """The real model's mean time for one input so far, or 0 if only a fast path has run.

        This is for telling a user how long to wait. No result may depend on it.
        """
        return self._seconds / max(1, self._timed_calls)

    def prediction(self, scale: str = "probability") -> float:
        """The explained output for the instance itself."""
        return float(self.original.on(scale)[0])

    def own_seed(self, seed: int) -> int:
        """The seed, mixed with the instance.

        With the caller's seed alone, all instances would get the same samples and so the same
        sampling error, which a mean over many instances would show as an effect.
        """
        return seed | zlib.crc32(self.masker.digest()) << 32

    def evaluate_masks(
        self, masker: Masker, masks: Masks, draws: Bits | None, keys: Bits, progress: Progress
    ) -> Floats:
        """The values of distinct masks. The model is asked only about those it has not seen."""
        if fast_path := self._fast_path(masker):
            size = max(64, _FAST_BATCH_CELLS // masker.size)
            return self._in_batches(fast_path, masks, size, progress)
        cache, size = self.cache(masker), masker.batch_size
        if self.model.slow or self.small_batches:
            size = min(size, _SMALL_BATCH_MASKS)
        missing = cache.missing(keys)
        for start in range(0, len(missing), size):
            progress(start / len(missing))
            batch = missing[start : start + size]
            inputs = masker.render(
                masks.take(batch, axis=0), None if draws is None else draws[batch]
            )
            cache.add(keys[batch], self._ask(inputs))
        return cache.get(keys)

    def evaluate_rows(self, rows: Floats, progress: Progress = silent) -> Floats:
        """The values of encoded rows. They are not cached, because methods seldom share any."""
        masker = self.masker
        predict = self._fast_path(masker) or (lambda some: self._ask(masker.render(some)))
        size = _SMALL_BATCH_ROWS if self.small_batches else masker.batch_size
        return self._in_batches(predict, rows, size, progress)

    def reference_classes(
        self: "Problem[TableMasker]", indices: Ints | None = None, progress: Progress = silent
    ) -> Ints:
        """The model's classes for these reference rows, or for all of them."""
        if self._reference_classes is None and self._stored_classes:
            self._reference_classes = self._stored_classes()
        if self._reference_classes is not None:
            return self._reference_classes if indices is None else self._reference_classes[indices]
        rows = self.masker.table.values
        values = self.evaluate_rows(rows if indices is None else rows[indices], progress)
        classes = Values(*values).predicted.astype(np.intp)
        if indices is None:
            self._reference_classes = classes
        return classes

    def cache(self, masker: Masker) -> ValueCache:
        if masker not in self._caches:
            self._caches[masker] = ValueCache(self.model, masker, self.output)
        return self._caches[masker]

    def _ask(self, batch: Any) -> Predictions:
        start = time.perf_counter()
        predictions = self.model.predict(batch)
        self._seconds += time.perf_counter() - start
        self._timed_calls += len(batch)
        return predictions

    def _fast_path(self, masker: Masker) -> FastPath | None:
        if masker not in self._fast_paths:
            self._fast_paths[masker] = self.model.fast_path(masker)
        return self._fast_paths[masker]

    def _in_batches(
        self, predict: FastPath, samples: NDArray[Any], size: int, progress: Progress
    ) -> Floats:
        tables = []
        for start in range(0, len(samples), size):
            progress(start / len(samples))
            tables.append(self.output.values(predict(samples[start : start + size])))
        return np.concatenate(tables, axis=1)
