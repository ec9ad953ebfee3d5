"""A model's predictions for all the rows of its table, kept while the model still gives them."""

import numpy as np

from explainers.data.dataset import Dataset
from explainers.models.base import Model
from explainers.models.predictions import Predictions

_CHECKED_ROWS = 256
_ROUNDING = 1e-4


class ReferencePredictions:
    def __init__(self) -> None:
        self._stored: Predictions | None = None

    def get(self, model: Model, dataset: Dataset) -> Predictions:
        """For the training rows and then the test rows.

        The user may have changed the model since the last call, so a spread of rows is always
        predicted again. If any answer differs, they all are.
        """
        import pandas as pd

        rows = pd.concat([dataset.train.instances, dataset.test.instances])
        stored = self._stored
        if stored is not None and len(stored.predicted) == len(rows):
            some = np.arange(0, len(rows), max(1, len(rows) // _CHECKED_ROWS))
            if model.predict(rows.iloc[some]).matches(stored.take(some), _ROUNDING):
                return stored
        self._stored = stored = model.predict(rows)
        return stored
