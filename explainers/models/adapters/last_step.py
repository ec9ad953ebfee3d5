"""The last step of a pipeline: a classifier, one with several labels, or a regressor."""

import copy
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.errors import ModelError
from explainers.core.prose import quoted
from explainers.core.results import Label
from explainers.models.adapters.margins import Method, label_count, link_of, methods_of, numbers_of
from explainers.models.calls import answer_of, finite, one_number
from explainers.models.predictions import Predictions, Threshold, both_scores, highest, softmax_link
from explainers.models.structure.pipelines import (
    PREDICT_THE_HIGHEST,
    library_of,
    own_name,
    steps_of,
    threshold_wrapper_of,
)

_CHECKED_ROWS = 16
# XGBoost computes in single precision.
_ROUNDING = 1e-6


class Classifier:
    """Turns features into predictions.

    Asking for labels, probabilities and scores would take three passes over a model's trees. Where
    the classifier declares how they follow from each other, one is asked for and the others are
    computed. The first rows are checked against its own answers, and it decides close calls itself.
    """

    def __init__(self, estimator: Any) -> None:
        last, wrapper = steps_of(estimator)[-1], threshold_wrapper_of(estimator)
        self.classes = _classes_of(last)
        self._methods = methods_of(last)
        self._predicts_the_highest = wrapper is None and own_name(last) in PREDICT_THE_HIGHEST
        self.threshold = self._methods.threshold
        if wrapper is not None:
            self.threshold = _threshold_of(wrapper, self.classes)
            self._methods = self._methods._replace(labels=_around(wrapper, last).predict)
        self._has_shortcut = self._methods.is_log_odds or self.threshold is not None
        self._rows_to_check = _CHECKED_ROWS

    def predict(self, features: Any, n: int) -> Predictions:
        if self._has_shortcut:
            found = self._by_shortcut(features, n)
            if self._rows_to_check <= 0 or self._is_confirmed(found, features, n):
                return found
            self._has_shortcut = False
        return self._by_asking(features, n)

    def _by_asking(self, features: Any, n: int) -> Predictions:
        probabilities = self._table(self._methods.probabilities, features, n)
        scores = self._table(self._methods.scores, features, n)
        if self._predicts_the_highest and scores is not None:
            # Probabilities that are clipped or that round to 1 can tie where the scores do not.
            return Predictions(highest(scores), probabilities, scores)
        if self._predicts_the_highest or self._methods.labels is None:
            return Predictions.of(probabilities, scores)
        return Predictions(self._labels(features, n), probabilities, scores)

    def _by_shortcut(self, features: Any, n: int) -> Predictions:
        probabilities: Floats | None
        scores: Floats | None
        if self._methods.is_log_odds and self._methods.scores:
            margins = finite(answer_of(self._methods.scores, features, n))
            probabilities, scores = softmax_link(margins), both_scores(margins)
        else:
            probabilities = self._table(self._methods.probabilities, features, n)
            scores = self._table(self._methods.scores, features, n)
        found = Predictions.of(probabilities, scores)
        if self.threshold:
            found, lead = found.at_threshold(self.threshold), self.threshold.lead(found)
        else:
            assert probabilities is not None
            lead = np.diff(np.sort(probabilities, axis=0)[-2:], axis=0)[0]
        if len(close := np.flatnonzero(np.abs(lead) < _ROUNDING)):
            found.predicted[close] = self._labels(_rows(features, close), len(close))
        return found

    def _is_confirmed(self, found: Predictions, features: Any, n: int) -> bool:
        n = min(n, _CHECKED_ROWS)
        self._rows_to_check -= n
        first = _rows(features, np.arange(n))
        if self._methods.is_log_odds:
            own = self._table(self._methods.probabilities, first, n)
            assert own is not None
            assert found.probabilities is not None
            if not np.allclose(own, found.probabilities[:, :n], rtol=0, atol=_ROUNDING):
                return False
        return np.array_equal(self._labels(first, n), found.predicted[:n])

    def _table(self, method: Method | None, features: Any, n: int) -> Floats | None:
        if method is None:
            return None
        table = both_scores(finite(answer_of(method, features, n)))
        if len(table) != len(self.classes):
            raise ModelError(
                f"The model has {len(self.classes)} classes but returned {len(table)} "
                "scores an input."
            )
        return table

    def _labels(self, features: Any, n: int) -> Ints:
        assert self._methods.labels
        answer = answer_of(self._methods.labels, features, n)
        if len(answer) > 1:
            raise ModelError(
                f"The model predicts {len(answer)} labels for each input. Explain one at a time, "
                "through a function that returns it."
            )
        names, which = np.unique(answer[0], return_inverse=True)
        if unknown := [str(name) for name in names if name not in self.classes]:
            raise ModelError(
                f"The model predicted {quoted(unknown)}, which is not in its classes_."
            )
        return np.array([self.classes.index(name) for name in names])[which]


def _rows(features: Any, indices: Ints) -> Any:
    from sklearn.utils import _safe_indexing

    return _safe_indexing(features.tocsr() if hasattr(features, "tocsr") else features, indices)


def _around(wrapper: Any, classifier: Any) -> Any:
    """A copy of the threshold wrapper that takes features, as it holds the last step alone."""
    wrapper = copy.copy(wrapper)
    wrapper.estimator = wrapper.estimator_ = classifier
    return wrapper


def _threshold_of(wrapper: Any, classes: list[Label]) -> Threshold:
    method = wrapper.response_method
    on_score = method == "decision_function" or not hasattr(wrapper, "predict_proba")
    if own_name(wrapper) == "FixedThresholdClassifier":
        value, label = wrapper.threshold, wrapper.pos_label
    elif hasattr(wrapper, "best_threshold_"):
        value, label = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        raise ModelError("The model (TunedThresholdClassifierCV) has not been fitted.")
    if value == "auto":
        value = 0 if on_score else 0.5
    positive = classes.index(label) if label in classes else 1
    return Threshold(float(value), "score" if on_score else "probability", positive)


def _classes_of(classifier: Any) -> list[Label]:
    name = type(classifier).__name__
    # CatBoost has None for them until it is fitted.
    if getattr(classifier, "classes_", None) is not None:
        return list(np.asarray(classifier.classes_).tolist())
    cause = f"The model ({name}) has no classes: a fitted classifier or regressor is expected."
    if hasattr(classifier, "n_features_in_"):
        cause += ' For a ranking or an anomaly score, pass its function with task="regression".'
    raise ModelError(cause)


# Any number of labels for each input.


class MultiLabelClassifier:
    """Turns features into predictions with one row for each label. Labels go by their index."""

    threshold = None

    def __init__(self, classifier: Any) -> None:
        self.classes: list[Label] = list(range(label_count(classifier)))
        self._methods = methods_of(classifier)
        self._classifier = classifier

    def predict(self, features: Any, n: int) -> Predictions:
        labels, probabilities, scores, *_ = self._methods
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


# A number for each input.


def is_regressor(estimator: Any) -> bool:
    last = steps_of(estimator)[-1]
    if getattr(last, "_estimator_type", None) == "regressor":
        return True
    if not hasattr(last, "__sklearn_tags__"):
        return False
    from sklearn import base

    return isinstance(last, base.BaseEstimator) and bool(base.is_regressor(last))


class Regressor:
    """Turns features into predictions. `output` picks one of several numbers."""

    threshold = None

    def __init__(self, last: Any, output: int | None = None) -> None:
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        self.classes: list[Label] = []
        try:
            if own_name(last) or library_of(last) in ("xgboost", "lightgbm"):
                check_is_fitted(last)
        except NotFittedError:
            raise ModelError(f"The model ({type(last).__name__}) has not been fitted.") from None
        self.link = link_of(last)
        self._last, self._output = last, output

    def predict(self, features: Any, n: int) -> Predictions:
        answer = answer_of(numbers_of(self._last, self.link), features, n)
        return Predictions.of_numbers(one_number(answer, self._output))
