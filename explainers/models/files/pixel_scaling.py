"""How an ONNX graph or a torch module wants its pixels scaled, which it does not say."""

import contextlib
from functools import partial

import numpy as np

from explainers.core.arrays import Masks
from explainers.core.errors import ModelError, SettingsError, unknown
from explainers.core.messages import Flag, Message
from explainers.core.progress import Progress, share_of
from explainers.data.dataset import Dataset, Split
from explainers.models.base import Model
from explainers.models.catalogue.pretrained import first_predictions
from explainers.models.files.classes import match_classes
from explainers.models.files.evidence import is_clearly_better
from explainers.models.pixels import SCALINGS
from explainers.models.predictions import Predictions

NEEDS_NETWORK = (
    "A pixel scaling is for an ONNX graph or a torch module that takes images as floats, and is "
    "the first model."
)
# Without labels, the trial only shows whether the scaling matters.
_UNLABELLED_IMAGES = 4
_FLAG = Flag("--pixel-scaling")


def is_graph_file(model: object) -> bool:
    """Whether a second model may share the scaling that was given for the first."""
    return str(model).lower().endswith(".onnx")


def choose_scaling(
    model: Model, named: str | None, dataset: Dataset, test: Split, progress: Progress
) -> tuple[list[str], str | None]:
    """Set the named scaling, or else the most accurate. Return notes on it, and any doubt.

    Likelihood cannot break a tie: pixels that are too large make a model surer of the same answers.
    """
    if named is not None and named not in SCALINGS:
        raise SettingsError(unknown("pixel scaling", named, SCALINGS))
    if not (model.scales_pixels and dataset.kind == "image"):
        if named:
            raise SettingsError(NEEDS_NETWORK)
        return [], None
    named = named or model.scaling
    test = test if dataset.classes else test.take(np.arange(min(len(test), _UNLABELLED_IMAGES)))
    outputs = _under_each(model, Dataset(dataset.name, (), dataset.train, test), progress)
    is_right = {name: _is_right(model, dataset, test, each) for name, each in outputs.items()}
    best = max(is_right, key=lambda name: is_right[name].sum(), default=None)
    model.scaling = named or best
    if best is None or (named and named not in outputs):
        # The trial that follows reports the failure.
        return [], None
    title = SCALINGS[best].title
    if named:
        doubt = (
            f"With pixels scaled {SCALINGS[named].title}, the model is right on "
            f"{is_right[named].mean():.0%} of the labels, but on {is_right[best].mean():.0%} if "
            f"they are scaled {title}. Choose the scaling that it was trained with"
        )
        is_refuted = is_clearly_better(is_right[best], is_right[named])
        return [], Message(doubt, _FLAG, ".") if is_refuted else None
    others = [name for name, each in outputs.items() if _differ(model, each, outputs[best])]
    rivals = [name for name in others if not is_clearly_better(is_right[best], is_right[name])]
    said = f"The model does not say how to scale pixels. They are scaled {title}"
    if not rivals:
        note = Message(said, ", which fits the labels best. You can choose another way", _FLAG, ".")
        return [note] if others else [], None
    could_be = ", or ".join(SCALINGS[name].title for name in rivals)
    return [], Message(
        f"{said}, but {'by the labels ' if dataset.classes else ''}it could as well be {could_be}. "
        "Choose the scaling that it was trained with",
        _FLAG,
        ".",
    )


def _under_each(model: Model, dataset: Dataset, progress: Progress) -> dict[str, Predictions]:
    outputs = {}
    for number, name in enumerate(SCALINGS):
        model.scaling = name
        trial = partial(
            first_predictions, model, dataset, share_of(progress, number, len(SCALINGS))
        )
        # Pixels that are too large may overflow.
        with contextlib.suppress(ModelError):
            outputs[name] = model.settled(trial)
    return outputs


def _is_right(model: Model, dataset: Dataset, test: Split, outputs: Predictions) -> Masks:
    labels = test.labels[: len(outputs.predicted)]
    if model.task == "regression" or not dataset.classes:
        return np.zeros(len(labels), dtype=bool)
    match = match_classes(model.classes, dataset.classes, labels, outputs)
    truth = [match.renamed.get(label, label) for label in labels]
    return np.asarray(np.array(match.names)[outputs.predicted] == truth)


def _differ(model: Model, first: Predictions, second: Predictions) -> bool:
    if model.task == "regression":
        return not np.allclose(first.numbers, second.numbers, atol=1e-5)
    return not np.allclose(first.shown, second.shown, atol=1e-5)
