"""How to ask a classifier for its raw scores, and how its probabilities follow from them."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from explainers.models.structure.pipelines import own_name

Method = Callable[[Any], Any]

_XGBOOST_LOG_ODDS = {"binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax"}


class Methods(NamedTuple):
    """A classifier's own methods. Each is None if it has no such output.

    `is_log_odds` is set if the classifier declares that its probabilities are the sigmoid or
    softmax of its scores, and that it predicts the likeliest class.
    """

    labels: Method | None
    probabilities: Method | None
    scores: Method | None
    is_log_odds: bool = False


def methods_of(classifier: Any) -> Methods:
    library = type(classifier).__module__.partition(".")[0]
    return {"xgboost": _xgboost, "lightgbm": _lightgbm}.get(library, _scikit_learn)(classifier)


def _scikit_learn(classifier: Any) -> Methods:
    if getattr(classifier, "decision_function_shape", None) == "ovo":
        # These scores belong to pairs of classes. A copy gives the same model's for each class.
        classifier = copy.copy(classifier)
        classifier.decision_function_shape = "ovr"
    labels, probabilities, scores = (
        getattr(classifier, name, None)
        for name in ("predict", "predict_proba", "decision_function")
    )
    is_boosting = own_name(classifier).endswith("GradientBoostingClassifier")
    return Methods(labels, probabilities, scores, is_boosting and classifier.loss == "log_loss")


def _xgboost(classifier: Any) -> Methods:
    # With this objective, predict_proba returns the margin and one minus the margin.
    is_raw = classifier.objective == "binary:logitraw"
    return Methods(
        classifier.predict,
        None if is_raw else classifier.predict_proba,
        partial(classifier.predict, output_margin=True),
        classifier.objective in _XGBOOST_LOG_ODDS,
    )


def _lightgbm(classifier: Any) -> Methods:
    scores = partial(classifier.predict, raw_score=True)
    if callable(classifier.objective_):
        # With a custom objective, predict and predict_proba also return raw scores.
        return Methods(None, None, scores)
    is_log_odds = classifier.objective_ in ("binary", "multiclass")
    return Methods(classifier.predict, classifier.predict_proba, scores, is_log_odds)
