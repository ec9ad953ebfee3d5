"""A scikit-learn classifier or pipeline as a model."""

import operator
import weakref
from typing import Any

from explainers.core.arrays import Floats
from explainers.maskers.base import Masker
from explainers.maskers.table import TableMasker
from explainers.models.adapters.calls import call
from explainers.models.adapters.classifier import Classifier
from explainers.models.base import Model
from explainers.models.predictions import Predictions
from explainers.models.structure import table_features
from explainers.models.structure.bag_of_words import BagOfWords
from explainers.models.structure.heads import FastPath
from explainers.models.structure.pipelines import (
    Unreadable,
    read_pipeline,
    steps_of,
    threshold_wrapper_of,
)


class EstimatorModel(Model):
    """A fitted scikit-learn classifier or pipeline.

    `steps` are the transformers and, last, the classifier, taken out of any pipelines, searches
    and threshold wrappers. `threshold` is the wrapper's decision threshold, if there is one. The
    predicted class then follows from it, and need not be the one with the highest score.
    """

    def __init__(self, estimator: Any) -> None:
        self.steps = steps_of(estimator)
        self._classifier = Classifier(estimator)
        self.classes = list(self._classifier.classes)
        self.threshold = self._classifier.threshold
        self.structure, self.opaque_reason = _structure_of(estimator, self)
        self.image_size = getattr(self.steps[0], "image_size", None)

    def predict(self, batch: Any) -> Predictions:
        return self._classifier.predict(self.features(batch), len(batch))

    def fast_path(self, masker: Masker) -> FastPath | None:
        if not isinstance(masker, TableMasker):
            return super().fast_path(masker)
        encoder = table_features.read(self.steps, self.features, masker.row)
        if encoder is None:
            return None

        def predict(rows: Floats) -> Predictions:
            features = encoder.encode(rows)
            if features is None:
                return self.predict(masker.render(rows))
            return self._classifier.predict(features, len(rows))

        return predict

    def features(self, batch: Any) -> Any:
        """What the last step is given."""
        if hasattr(batch, "columns"):
            batch = _as_fitted(self.steps[0], batch)
        elif getattr(batch, "ndim", 0) > 2 and hasattr(self.steps[0], "n_features_in_"):
            batch = batch.reshape(len(batch), -1)
        for transformer in self.steps[:-1]:
            batch = call(transformer.transform, batch)
        return batch


def _as_fitted(step: Any, rows: Any) -> Any:
    """The rows with the columns that the step was fitted on, or bare if it knew no names."""
    if not hasattr(step, "feature_names_in_"):
        is_bare = type(step).__module__.startswith("sklearn.") and hasattr(step, "n_features_in_")
        return rows.to_numpy() if is_bare else rows
    names = list(step.feature_names_in_)
    return rows[names] if names != list(rows.columns) and set(names) <= set(rows.columns) else rows


_prepared: "weakref.WeakKeyDictionary[Any, tuple[list[Any], BagOfWords | None, str]]" = (
    weakref.WeakKeyDictionary()
)


def _structure_of(estimator: Any, model: EstimatorModel) -> tuple[BagOfWords | None, str]:
    """The pipeline's fast path, prepared and checked once, and again whenever it is refitted."""
    if len(steps_of(estimator)) < 2:
        return None, "it is not a pipeline that starts with a word vectoriser"
    known = _prepared.get(estimator)
    state = _state_of(estimator)
    if known and len(known[0]) == len(state) and all(map(operator.is_, known[0], state)):
        return known[1], known[2]
    structure: BagOfWords | None
    try:
        structure, reason = read_pipeline(estimator, model._classifier.predict, model.predict), ""
    except Unreadable as error:
        structure, reason = None, str(error)
    _prepared[estimator] = (_state_of(estimator), structure, reason)
    return structure, reason


def _state_of(estimator: Any) -> list[Any]:
    """The objects that fitting or `set_params` would replace."""
    state: list[Any] = []
    for step in (*steps_of(estimator), threshold_wrapper_of(estimator)):
        for holder in (step, getattr(step, "_tfidf", None)):
            state += getattr(holder, "__dict__", {}).values()
    return state
