"""A prediction that is perturbed through masks, and all that the model has said about them."""

import hashlib

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.progress import Progress
from explainers.core.version import __version__
from explainers.maskers.base import Masker
from explainers.maskers.corpus import Corpus
from explainers.models import prediction_cache
from explainers.models.base import Model
from explainers.models.predictions import Predictions
from explainers.models.subject import Subject, Values

_SMALL_BATCH = 32


class _Known:
    """The columns of a `Values` by their masks' keys."""

    def __init__(self) -> None:
        self._places: dict[int, int] = {}
        self._table: Floats = np.empty((len(Values._fields), 0))
        self._filled = 0

    def add(self, keys: Bits, table: Floats) -> None:
        start, stop = self._filled, self._filled + len(keys)
        if stop > self._table.shape[1]:
            self._table = np.hstack([self._table[:, :start], np.empty((len(table), stop))])
        self._table[:, start:stop], self._filled = table, stop
        self._places.update(zip(keys.tolist(), range(start, stop), strict=True))

    def missing(self, keys: Bits) -> Ints:
        return np.flatnonzero([key not in self._places for key in keys.tolist()])

    def table(self, keys: Bits) -> Floats:
        return self._table.take([self._places[key] for key in keys.tolist()], axis=1)


class MaskSubject(Subject):
    """`deleting` is the view of LIME, SHAP and MAIRE, and `masking` that of Anchors and FRED."""

    deleting: Masker
    masking: Masker
    corpus: Corpus | None = None

    def __init__(self, model: Model, outputs: Predictions, target: object) -> None:
        super().__init__(model, outputs, target)
        self._known: dict[Masker, _Known] = {}

    def contents(self) -> bytes:
        """All about the instance that decides what a named view renders."""
        return str(self.instance).encode(errors="surrogatepass")

    def n_unknown(self, masker: Masker, keys: Bits) -> int:
        return len(self._known_for(masker).missing(keys))

    def evaluate(
        self, masker: Masker, masks: Masks, draws: Bits | None, keys: Bits, progress: Progress
    ) -> Floats:
        """Score distinct rows, asking the model only about those that it has not seen."""
        known = self._known_for(masker)
        missing = known.missing(keys)
        is_brief = self.model.slow or self.is_hurried
        block = min(masker.batch_size, _SMALL_BATCH) if is_brief else masker.batch_size
        for start in range(0, len(missing), block):
            progress(start / len(missing))
            rows = missing[start : start + block]
            inputs = masker.render(masks.take(rows, axis=0), None if draws is None else draws[rows])
            outputs = self.model.predict(inputs)
            known.add(keys[rows], self.reduce(outputs))
            if question := self._question(masker):
                tables = [self.reduce(outputs, index) for index in self._stored_classes]
                prediction_cache.remember(question, keys[rows], np.vstack(tables).T)
        return known.table(keys)

    def _known_for(self, masker: Masker) -> _Known:
        if masker not in self._known:
            known = self._known[masker] = _Known()
            question, width = self._question(masker), len(Values._fields)
            for keys, table in prediction_cache.recall(question) if question else ():
                own = table[:, width * self._stored_classes.index(self.target_index) :][:, :width]
                known.add(keys, own.T)
        return self._known[masker]

    @property
    def _stored_classes(self) -> list[int]:
        """The likeliest classes too, so that turning to another of them costs no model call."""
        return sorted({*self.likeliest(), self.target_index})

    def _question(self, masker: Masker) -> str | None:
        """What the outputs are stored under, if they are worth storing."""
        if not (self.model.slow and self.model.model_id and masker.name):
            return None
        about = repr((__version__, self.model.model_id, masker.name, self._stored_classes))
        return hashlib.sha256(about.encode() + self.contents()).hexdigest()
