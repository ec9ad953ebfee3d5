"""The control that says when a prediction counts as unchanged: a threshold, or a tolerance."""

import contextlib
import math
from typing import Any

from explainers.core.errors import SettingsError
from explainers.evaluation.instance_filters import decision_threshold_of
from explainers.models.catalogue import (
    TrainedModel,
    as_model,
    predictions_on_test,
    with_output_settings,
)
from explainers.models.output_settings import takes_threshold
from pages.widgets import url

# These are in a model's own units, so they are cleared when the data set changes.
PARAMETERS = ("tolerance", "decision_threshold")

_TIMES_USUAL = (0.1, 0.2, 0.35, 0.5, 0.75, 1.5, 2, 3, 4)
_THRESHOLDS = (0.01, 0.02, *(step / 20 for step in range(1, 20)), 0.98, 0.99)


def as_chosen(model: TrainedModel) -> TrainedModel:
    """The model with the URL's threshold or tolerance, where that applies to it."""
    for name in PARAMETERS:
        with contextlib.suppress(SettingsError):
            model = with_output_settings(model, **{name: url.read(name)})
    return model


def tolerance_slider(usual: TrainedModel, chosen: TrainedModel, place: Any) -> None:
    default, value = (model.output_settings["tolerance"] for model in (usual, chosen))
    stops = {_two_digits(times * default) for times in _TIMES_USUAL} | {default, value}
    place.select_slider(
        "Tolerance",
        sorted(stops),
        format_func="± {:,.10g}".format,
        help="How far the prediction may move and still count as the same, for rules and subsets.",
        **url.bind("tolerance", value, default),
    )


def threshold_slider(usual: TrainedModel, chosen: TrainedModel, place: Any) -> None:
    outputs = predictions_on_test(usual)
    if not takes_threshold(as_model(usual), outputs) or outputs.probabilities is None:
        return
    default, value = (decision_threshold_of(model) or 0.5 for model in (usual, chosen))
    place.select_slider(
        "Decision threshold",
        sorted({*_THRESHOLDS, default, value}),
        format_func="{:.3g}".format,
        help="The second class is predicted from this probability up.",
        **url.bind("decision_threshold", value, default),
    )


def _two_digits(number: float) -> float:
    return round(number, 1 - math.floor(math.log10(number)))
