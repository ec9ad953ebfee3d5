"""Scikit-learn models that give each input any number of labels."""

from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import ModelError
from explainers.core.results import Label
from explainers.models.adapters.margins import methods_of
from explainers.models.calls import answer_of, finite
from explainers.models.predictions import Predictions


def label_count(classifier: Any) -> int:
    """The number of yes-or-no labels of a multi-label classifier, and 0 for any other."""
    classes = getattr(classifier, "classes_", ())
    if any(np.ndim(each) for each in classes):
        if any(len(each) > 2 or not set(each) <= {0, 1} for each in classes):
            raise ModelError(
                f"The model ({type(classifier).__name__}) has several outputs that are not all "
                "0 or 1. Explain one at a time, through a function that returns it."
            )
        return len(classes)
    binariser = getattr(
        classifier, "label_binarizer_", getattr(classifier, "_label_binarizer", None)
    )
    if getattr(binariser, "y_type_", "").startswith("multilabel"):
        return len(classes)
    if type(classifier).__module__.startswith("xgboost.") and len(classes):
        n_outputs = np.size(classifier.intercept_)
        return n_outputs if n_outputs > 1 and str(classifier.objective).startswith("binary") else 0
    return 0


class MultiLabelClassifier:
    """Turns features into predictions with one row for each label. Labels go by their index."""

    threshold = None

    def __init__(self, classifier: Any) -> None:
        self.classes: list[Label] = list(range(label_count(classifier)))
        self._methods = methods_of(classifier)
        self._classifier = classifier

    def predict(self, features: Any, n: int) -> Predictions:
        labels, probabilities, scores, _ = self._methods
        assert labels
        present = answer_of(labels, features, n) > 0
        return Predictions.of_labels(
            present,
            finite(answer_of(self._probabilities, features, n)) if probabilities else None,
            finite(answer_of(scores, features, n)) if scores else None,
        )

    def _probabilities(self, features: Any) -> Floats:
        found = self._classifier.predict_proba(features)
        if not isinstance(found, list):
            return np.asarray(found)
        # One table for each label, with a column for each of its values that training saw.
        pairs = zip(found, self._classifier.classes_, strict=True)
        return np.column_stack([table @ (values == 1) for table, values in pairs])
