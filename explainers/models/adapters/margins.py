"""How each library gives a model's raw scores, and how its predictions follow from them."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explainers.core.errors import ModelError
from explainers.models.adapters.boosters import (
    CATBOOST_MULTI_LABEL,
    catboost_loss,
    lightgbm_header,
    lightgbm_margins,
    xgboost_learner,
)
from explainers.models.predictions import LOG, LOGIT, ROOT, SOFTPLUS, Link, Threshold
from explainers.models.structure.pipelines import GENERALISED_LINEAR, library_of, own_name

Method = Callable[[Any], Any]

_XGBOOST_LOG_ODDS = {"binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax"}
_CATBOOST_LOG_ODDS = {"Logloss", "CrossEntropy", "MultiClass"}


class Methods(NamedTuple):
    """A classifier's own methods. Each is None if it has no such output.

    `is_log_odds` is set if the classifier declares that its probabilities are the sigmoid or
    softmax of its scores, and that it predicts the likeliest class, or else by its `threshold`.
    """

    labels: Method | None
    probabilities: Method | None
    scores: Method | None
    is_log_odds: bool = False
    threshold: Threshold | None = None


def methods_of(classifier: Any) -> Methods:
    by_library = {"xgboost": _xgboost, "lightgbm": _lightgbm, "catboost": _catboost}
    return by_library.get(library_of(classifier), _scikit_learn)(classifier)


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
    scores = lightgbm_margins(classifier.booster_, classifier.predict)
    if callable(classifier.objective_):
        # With a custom objective, predict and predict_proba also return raw scores.
        return Methods(None, None, scores)
    is_log_odds = classifier.objective_ in ("binary", "multiclass")
    return Methods(classifier.predict, classifier.predict_proba, scores, is_log_odds)


def _catboost(classifier: Any) -> Methods:
    loss = catboost_loss(classifier)
    cut = classifier.get_probability_threshold() if loss in ("Logloss", "CrossEntropy") else 0.5
    return Methods(
        classifier.predict,
        classifier.predict_proba,
        partial(classifier.predict, prediction_type="RawFormulaVal"),
        loss in _CATBOOST_LOG_ODDS,
        None if cut == 0.5 else Threshold(cut, "probability"),
    )


def label_count(classifier: Any) -> int:
    """The number of yes-or-no labels of a multi-label classifier, and 0 for any other."""
    classes = getattr(classifier, "classes_", None)
    if classes is None or not len(classes):
        return 0
    if any(np.ndim(each) for each in classes):
        if any(len(each) > 2 or not set(each) <= {0, 1} for each in classes):
            raise ModelError(
                f"The model ({type(classifier).__name__}) has several outputs that are not all "
                "0 or 1. Explain one at a time, through a function that returns it."
            )
        return len(classes)
    if library_of(catboost := getattr(classifier, "catboost", classifier)) == "catboost":
        return len(classes) if catboost_loss(catboost) in CATBOOST_MULTI_LABEL else 0
    if hasattr(classifier, "get_booster"):
        sizes = xgboost_learner(classifier.get_booster())["learner_model_param"]
        n_targets = int(sizes.get("num_target", 1))
        return n_targets if n_targets > 1 else 0
    binariser = getattr(
        classifier, "label_binarizer_", getattr(classifier, "_label_binarizer", None)
    )
    return len(classes) if getattr(binariser, "y_type_", "").startswith("multilabel") else 0


# Regressors.

_XGBOOST_LINKS = {
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], LOG),
    **dict.fromkeys(["survival:aft", "survival:cox"], LOG),
    **dict.fromkeys(["reg:logistic", "binary:logistic"], LOGIT),
}
_LIGHTGBM_LINKS = {
    **dict.fromkeys(["poisson", "gamma", "tweedie"], LOG),
    "cross_entropy": LOGIT,
    "cross_entropy_lambda": SOFTPLUS,
}


def link_of(regressor: Any) -> Link | None:
    """None if the regressor's raw score is its prediction."""
    name = own_name(regressor)
    if name in GENERALISED_LINEAR or name == "HistGradientBoostingRegressor":
        loss = getattr(regressor, "_base_loss", None) or regressor._loss
        return LOG if type(loss.link).__name__ == "LogLink" else None
    if hasattr(regressor, "get_booster"):
        return _XGBOOST_LINKS.get(xgboost_learner(regressor.get_booster())["objective"]["name"])
    if library_of(getattr(regressor, "booster_", None)) == "lightgbm":
        objective, *options = lightgbm_header(regressor.booster_).get("objective", "").split(" ")
        if slopes := [float(each.partition(":")[2]) for each in options if "sigmoid:" in each]:
            return LOGIT._replace(slope=slopes[0]) if objective == "binary" else None
        return ROOT if "sqrt" in options else _LIGHTGBM_LINKS.get(objective)
    if library_of(regressor) == "catboost" and hasattr(regressor, "_get_default_prediction_type"):
        return LOG if regressor._get_default_prediction_type() == "Exponent" else None
    return None


def numbers_of(regressor: Any, link: Link | None) -> Method:
    """The regressor's `predict`. XGBoost would round a share near 1 too far to give its score."""
    from scipy.special import expit

    if link != LOGIT or not hasattr(regressor, "get_booster"):
        return regressor.predict  # type: ignore[no-any-return]
    margins = getattr(regressor, "decision_function", None) or partial(
        regressor.predict, output_margin=True
    )
    return lambda features: expit(np.asarray(margins(features), dtype=float))
