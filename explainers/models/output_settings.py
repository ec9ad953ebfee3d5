"""The settings that say when a model's prediction counts as unchanged."""

import math

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import SettingsError, unknown
from explainers.core.results import Label
from explainers.core.settings import Setting
from explainers.models.base import Model
from explainers.models.predictions import Predictions, Threshold

_LARGEST = 1e30
_TOLERANCE = Setting(1.0, "Tolerance", "", (), (1e-30, _LARGEST))
_ON_PROBABILITY = Setting(0.5, "Decision threshold", "", (), (1e-6, 1 - 1e-6))
_ON_SCORE = Setting(0.0, "Decision threshold", "", (), (-_LARGEST, _LARGEST))


def usual_tolerance(numbers: Floats) -> float:
    """Half the standard deviation of some predictions, to two digits."""
    spread = float(np.std(numbers)) / 2 or 1e-6 * max(1.0, float(np.abs(numbers).max()))
    return round(spread, 1 - math.floor(math.log10(spread)))


def checked_tolerance(model: Model, tolerance: object) -> float | None:
    if tolerance is None:
        return None
    if model.task != "regression":
        raise SettingsError(
            'tolerance applies to a regressor. If this model is one, pass task="regression".'
        )
    return float(_TOLERANCE.check("tolerance", tolerance))


def checked_threshold(
    model: Model, some: Predictions, threshold: object, threshold_class: object = None
) -> Threshold | None:
    """`some` are any of the model's predictions, which show the kind of its outputs."""
    if threshold is None:
        if threshold_class is not None:
            raise SettingsError("threshold_class needs a decision_threshold to apply.")
        return None
    if model.task == "regression":
        raise SettingsError("decision_threshold applies to a classifier, and this is a regressor.")
    if some.probabilities is None and some.scores is None:
        raise SettingsError("This model gives only class labels, so it has no decision threshold.")
    if not takes_threshold(model, some):
        raise SettingsError(
            f"decision_threshold applies to two classes, and this model has {len(some.shown)}."
        )
    if threshold_class is not None and some.present is not None:
        raise SettingsError(
            "This model has several labels, and decision_threshold applies to each of them. "
            "It takes no threshold_class."
        )
    positive = 1 if threshold_class is None else model.class_index(threshold_class)
    if positive is None:
        raise SettingsError(unknown("class", threshold_class, model.classes))
    setting = _ON_SCORE if some.probabilities is None else _ON_PROBABILITY
    value = float(setting.check("decision_threshold", threshold))
    return Threshold(value, "score" if some.probabilities is None else "probability", positive)


def threshold_settings(model: Model, some: Predictions, threshold: Threshold) -> dict[str, Label]:
    """The threshold as `compare` takes it, with its class named."""
    named = (
        {} if some.present is not None else {"threshold_class": model.classes[threshold.positive]}
    )
    return {"decision_threshold": threshold.value, **named}


def takes_threshold(model: Model, some: Predictions) -> bool:
    return model.task != "regression" and (len(some.shown) == 2 or some.present is not None)
