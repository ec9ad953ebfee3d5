"""How an ONNX graph wants its pixels scaled, which it does not say."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from explainers.core.errors import SettingsError, unknown
from explainers.core.messages import Flag, Message
from explainers.core.progress import Progress
from explainers.data.dataset import Split
from explainers.models.base import Model
from explainers.models.files.classes import match_classes
from explainers.models.files.evidence import is_clearly_better
from explainers.models.files.onnx_model import SCALINGS, OnnxModel

_TRIAL_IMAGES = 100
# Without labels, the trial only shows whether the scaling matters.
_UNLABELLED_IMAGES = 4
_FLAG = Flag("--pixel-scaling")
NEEDS_GRAPH = "A pixel scaling is for an ONNX graph that takes images as floats, given first."


def is_graph_file(model: object) -> bool:
    """Whether a second model shares the scaling that was given for the first."""
    return str(model).lower().endswith(".onnx")


def set_scaling(model: Model, scaling: str) -> None:
    if scaling not in SCALINGS:
        raise SettingsError(unknown("pixel scaling", scaling, SCALINGS))
    if not (isinstance(model, OnnxModel) and model.scales_pixels):
        raise SettingsError(NEEDS_GRAPH)
    model.scaling = scaling


def choose_scaling(
    model: OnnxModel, classes: Sequence[str], test: Split, progress: Progress
) -> tuple[list[str], str | None]:
    """Set the most accurate scaling. Return notes on it, and a doubt if others may be right too.

    Likelihood cannot break a tie: pixels that are too large make a model surer of the same answers.
    """
    images = list(test.instances[: _TRIAL_IMAGES if classes else _UNLABELLED_IMAGES])
    labels = test.labels[: len(images)]
    shown, is_right = {}, {}
    for number, name in enumerate(SCALINGS):
        progress(number / len(SCALINGS))
        model.scaling = name
        outputs = model.settled(partial(model.predict, images))
        shown[name] = outputs.numbers if model.task == "regression" else outputs.shown
        is_right[name] = np.zeros(len(images), dtype=bool)
        if classes and model.task != "regression":
            match = match_classes(model.classes, classes, labels, outputs)
            truth = [match.renamed.get(label, label) for label in labels]
            is_right[name] = np.array(match.names)[outputs.predicted] == truth
    model.scaling = best = max(SCALINGS, key=lambda name: is_right[name].sum())
    others = [name for name in SCALINGS if not np.allclose(shown[name], shown[best], atol=1e-5)]
    rivals = [name for name in others if not is_clearly_better(is_right[best], is_right[name])]
    said = f"The graph does not say how to scale pixels. They are scaled {SCALINGS[best].title}"
    if not rivals:
        note = Message(said, ", which fits the labels best. You can choose another way", _FLAG, ".")
        return [note] if others else [], None
    could_be = ", or ".join(SCALINGS[name].title for name in rivals)
    return [], Message(
        f"{said}, but {'by the labels ' if classes else ''}it could as well be {could_be}. "
        "Choose the scaling that it was trained with",
        _FLAG,
        ".",
    )
