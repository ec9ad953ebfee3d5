"""The values that a model has already given for one masker's samples."""

import hashlib

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints
from explainers.core.version import __version__
from explainers.game.output import AnyOutput, Values
from explainers.maskers.base import Masker
from explainers.models import model_cache
from explainers.models.base import Model
from explainers.models.predictions import Predictions

_WIDTH = len(Values._fields)


class ValueCache:
    """Values by their samples' keys. A slow model's are also kept on disk."""

    def __init__(self, model: Model, masker: Masker, output: AnyOutput) -> None:
        self._output = output
        self._columns: dict[int, int] = {}
        self._table: Floats = np.empty((_WIDTH, 0))
        self._filled = 0
        self._disk_key = None
        if model.slow and model.model_id and masker.name:
            # With the likeliest classes saved too, explaining one of them costs no model call.
            self._classes = sorted({*output.likeliest(), output.index})
            about = repr(
                (
                    __version__,
                    model.model_id,
                    masker.name,
                    self._classes,
                    output.is_negated,
                    output.settings,
                )
            )
            self._disk_key = hashlib.sha256(about.encode() + masker.digest()).hexdigest()
            start = _WIDTH * self._classes.index(output.index)
            for keys, table in model_cache.read_predictions(self._disk_key):
                self._append(keys, table[:, start : start + _WIDTH].T)

    def missing(self, keys: Bits) -> Ints:
        return np.flatnonzero([key not in self._columns for key in keys.tolist()])

    def add(self, keys: Bits, predictions: Predictions) -> None:
        self._append(keys, self._output.values(predictions))
        if self._disk_key:
            tables = [self._output.values(predictions, index) for index in self._classes]
            model_cache.add_predictions(self._disk_key, keys, np.vstack(tables).T)

    def get(self, keys: Bits) -> Floats:
        return self._table.take([self._columns[key] for key in keys.tolist()], axis=1)

    def _append(self, keys: Bits, table: Floats) -> None:
        start, stop = self._filled, self._filled + len(keys)
        if stop > self._table.shape[1]:
            self._table = np.hstack([self._table[:, :start], np.empty((_WIDTH, stop))])
        self._table[:, start:stop], self._filled = table, stop
        self._columns.update(zip(keys.tolist(), range(start, stop), strict=True))
