"""A user's function as a model."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from explainers.core.conditions import as_label
from explainers.core.errors import ModelError
from explainers.core.results import Label
from explainers.models.adapters.calls import answer_of, finite
from explainers.models.base import Model
from explainers.models.predictions import Predictions, both_scores

OutputType = Literal["labels", "probabilities", "scores"]
_WIDENING: tuple[OutputType, ...] = ("labels", "probabilities", "scores")


class OutputTypeChanged(ModelError):
    """A function's first outputs looked like labels or probabilities, and later ones do not.

    The model has corrected its reading by the time this is raised, so the work can start again.
    """


class FunctionModel(Model):
    """A function from a batch to class scores, one score each, or class labels."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.classes: list[Label] = []
        self._function = function
        self._output_type: OutputType | None = None
        self._is_single = False
        self.expects_scores = False

    def predict(self, batch: Any) -> Predictions:
        answer = answer_of(self._function, batch)
        seen, self._is_single = _output_type_of(answer), len(answer) == 1
        if self.expects_scores and seen == "probabilities":
            seen = "scores"
        if self._output_type is None:
            self._output_type = seen
        elif _WIDENING.index(seen) > _WIDENING.index(self._output_type):
            before, self._output_type, self.classes = self._output_type, seen, []
            raise OutputTypeChanged(f"The model returned {before} at first, and then {seen}.")
        if self._output_type == "labels":
            return self._name_classes(answer[0])
        values = finite(answer)
        if len(values) == 1 and self._output_type == "probabilities":
            values = np.concatenate([1 - values, values])
        values = both_scores(values)
        if self.classes and len(values) != len(self.classes):
            raise ModelError(
                f"The model returned {len(self.classes)} scores an input at first, "
                f"and then {len(values)}."
            )
        self.classes = list(range(len(values)))
        return (
            Predictions.of(scores=values)
            if self._output_type == "scores"
            else Predictions.of(values)
        )

    def class_index(self, label: object) -> int | None:
        index, label = super().class_index(label), as_label(label)
        if index is None and self._output_type == "labels":
            # Classes become known only as the function names them.
            self.classes.append(label)
            return len(self.classes) - 1
        return index

    def _name_classes(self, labels: NDArray[Any]) -> Predictions:
        names, which = np.unique(labels, return_inverse=True)
        return Predictions(np.array([self.class_index(name) for name in names.tolist()])[which])

    def caveat(self, target: int, predicted: int) -> str | None:
        if self._output_type == "labels" and target != predicted:
            return (
                "A function's classes cannot be listed. If it never returns "
                f"“{self.classes[target]}”, spelled just so, every weight is zero."
            )
        if self._output_type == "probabilities" and self._is_single:
            return (
                "The function's one output is read as the probability of class 1. "
                'If it is a score, pass scale="score".'
            )
        return None


def _output_type_of(answer: NDArray[Any]) -> OutputType:
    if len(answer) == 1 and answer.dtype.kind != "f":
        return "labels"
    values = finite(answer)
    slack = 1e-6
    return "probabilities" if values.min() >= -slack and values.max() <= 1 + slack else "scores"
