"""A user's function as a model."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.conditions import as_label
from explainers.core.results import Label
from explainers.models.adapters.outputs import OutputReader
from explainers.models.base import Model
from explainers.models.calls import answer_of, finite, one_number
from explainers.models.predictions import Predictions


class FunctionModel(Model):
    """A function from a batch to class scores, one score each, class labels, or numbers."""

    # The classes of the function's columns, if they have names.
    names: Sequence[Label] = ()

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.classes: list[Label] = []
        self.outputs = OutputReader()
        self._function = function

    def predict(self, batch: Any) -> Predictions:
        given = self.convert(batch) if self.convert else batch
        return self.read(answer_of(self._function, given, len(batch)))

    @property
    def source(self) -> Any:
        return self._function

    @property
    def corrections(self) -> int:
        return self.outputs.corrections

    def as_regressor(self) -> Model:
        model = copy.copy(self)
        model.task, model.classes = "regression", []
        return model

    def read(self, answer: NDArray[Any]) -> Predictions:
        """`answer` has a column for each input."""
        if self.task == "regression":
            return Predictions.of_numbers(one_number(answer))
        may_be_labels = len(answer) == 1 and answer.dtype.kind != "f"
        if may_be_labels and self.outputs.type in (None, "labels"):
            self.outputs.observe("labels")
            return self._name_classes(answer[0])
        found = self.outputs.read(finite(answer))
        self.classes = list(self.names or range(max(2, len(answer))))
        return found

    def class_index(self, label: object) -> int | None:
        index, label = super().class_index(label), as_label(label)
        if index is None and self.outputs.type == "labels":
            # Classes become known only as the function names them.
            self.classes.append(label)
            return len(self.classes) - 1
        return index

    def caveat(self, target: int, predicted: int) -> str | None:
        if self.outputs.type == "labels" and target != predicted:
            return (
                "A function's classes cannot be listed in advance. If it never returns exactly "
                f"“{self.classes[target]}”, every weight is zero."
            )
        return self.outputs.caveat()

    def _name_classes(self, labels: NDArray[Any]) -> Predictions:
        names, which = np.unique(labels, return_inverse=True)
        return Predictions(np.array([self.class_index(name) for name in names.tolist()])[which])
