"""The prediction that is being explained."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import InputError, unknown
from explainers.core.results import InputKind, Instance, Label, Part
from explainers.models.base import Model
from explainers.models.predictions import Predictions

Scale = Literal["probability", "score"]

TOP_CLASSES = 5


class Values(NamedTuple):
    """The model's outputs for the explained class, one entry for each input.

    `margin` is its lead over the best other class, on a scale that does not saturate. A model
    with a single kind of output has the same numbers under `probability` and `score`.
    """

    predicted: Floats
    probability: Floats
    score: Floats
    margin: Floats

    def on(self, scale: str) -> Floats:
        return self.score if scale == "score" else self.probability


class Subject:
    """A model, an instance and a class. Methods reach it only through a scorer."""

    kind: ClassVar[InputKind]
    instance: Instance
    parts: tuple[Part, ...]
    segments: tuple[tuple[int, ...], ...] | None = None
    notes: tuple[str, ...] = ()

    # Under a time budget, batches are small so that the work can stop between them.
    is_hurried = False

    def __init__(self, model: Model, outputs: Predictions, target: object) -> None:
        self.model = model
        self.predicted = int(outputs.predicted[0])
        index = self.predicted if target is None else model.class_index(target)
        if index is None:
            raise InputError(unknown("class", target, model.classes))
        self.target_index = index
        self.outputs = outputs
        self.original = Values(*self.reduce(outputs))

    @property
    def target(self) -> Label:
        return self.model.classes[self.target_index]

    @property
    def scales(self) -> tuple[Scale, ...]:
        """The kinds of output that the model has. Class labels count as probabilities."""
        if self.outputs.scores is None:
            return ("probability",)
        return ("score",) if self.outputs.probabilities is None else ("probability", "score")

    @property
    def output_note(self) -> str | None:
        """A warning for the reader when the model's outputs are not probabilities."""
        if self.outputs.probabilities is not None:
            return None
        if self.outputs.scores is not None:
            return "This model gives scores, not probabilities."
        return "This model gives only class labels: its output is 1 for the class, and else 0."

    def prediction(self, scale: str) -> float:
        return float(self.original.on(scale)[0])

    def likeliest(self) -> list[int]:
        """The classes that the model favours for the instance, the likeliest first."""
        outputs = self.outputs
        table = outputs.scores if outputs.probabilities is None else outputs.probabilities
        if table is None:
            return [self.predicted]
        return list(np.argsort(-table[:, 0], kind="stable")[:TOP_CLASSES].tolist())

    def reduce(self, outputs: Predictions, target: int | None = None) -> Floats:
        """The outputs as the four rows of a `Values`, by default for the explained class."""
        target = self.target_index if target is None else target
        probabilities, scores = outputs.probabilities, outputs.scores
        if scores is not None:
            shown = scores if probabilities is None else probabilities
            rows = shown[target], scores[target], scores[target] - _best_other(scores, target)
        elif probabilities is not None:
            own, other = probabilities[target], _best_other(probabilities, target)
            rows = own, own, np.log((np.abs(own) + 1e-15) / (np.abs(other) + 1e-15))
        else:
            is_target = (outputs.predicted == target) * 1.0
            rows = is_target, is_target, is_target
        return np.array([outputs.predicted, *rows])


def _best_other(table: Floats, row: int) -> Floats:
    if len(table) == 2:
        return np.asarray(table[1 - row])
    return np.asarray(np.delete(table, row, axis=0).max(axis=0))
