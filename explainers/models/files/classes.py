"""Matching a user's model's classes with their data's."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from explainers.core.conditions import written
from explainers.core.prose import quoted
from explainers.core.results import Label
from explainers.data.dataset import Dataset, Split
from explainers.data.files.spelling import cited, fold
from explainers.models.adapters import FunctionModel
from explainers.models.allowance import Allowance
from explainers.models.base import Model
from explainers.models.predictions import Predictions

_SAME = {"false": "0", "true": "1"}


class NamedFunction(Model):
    """A function with renamed classes. It may return new classes later, which keep their names.

    If the function returns only a class, that class gets probability 1.
    """

    def __init__(self, function: FunctionModel, names: Sequence[str]) -> None:
        self._function, self._names = function, list(names)
        self.classes = list(names)
        self.slow, self.allowance = function.slow, function.allowance
        self.batch_size = function.batch_size

    def predict(self, batch: Any) -> Predictions:
        return self.complete(self._function.predict(batch))

    def predict_within(
        self, batch: Any, allowance: Allowance, *, again: bool = False
    ) -> Predictions:
        return self.complete(self._function.predict_within(batch, allowance, again=again))

    def complete(self, outputs: Predictions) -> Predictions:
        self.classes = self._names + list(map(written, self._function.classes[len(self._names) :]))
        if outputs.probabilities is None and outputs.scores is None:
            return Predictions(outputs.predicted, np.eye(len(self.classes))[:, outputs.predicted])
        return outputs

    def caveat(self, target: int, predicted: int) -> str | None:
        return self._function.caveat(target, predicted)


def key_of(label: Label) -> str:
    key = fold(written(label)).removeprefix("label_")
    return _SAME.get(key, key)


def match_classes(
    model_classes: Sequence[Label], dataset: Dataset
) -> tuple[list[str], Dataset, list[str]]:
    """The model's classes and the data set, with matching class names where possible, and notes."""
    data_classes = dataset.classes
    spelled = {key_of(label): label for label in data_classes}
    plain = list(map(written, model_classes))
    names = [name if name in data_classes else spelled.get(key_of(name), name) for name in plain]
    names = names if len(set(names)) == len(names) else plain
    if set(data_classes) <= set(names):
        return names, dataset, []
    if len(data_classes) == len(names) and not set(data_classes) & set(names):
        if _are_numbered(plain):
            names = [data_classes[int(key_of(name))] for name in plain]
            return names, dataset, [_assumed("The model", sorted(names))]
        if _are_numbered(data_classes):
            renamed = {label: plain[int(key_of(label))] for label in data_classes}
            return plain, _relabelled(dataset, renamed), [_assumed("The data", plain)]
    unseen = [label for label in data_classes if label not in names]
    outcome = (
        "so those count as wrong" if len(unseen) < len(data_classes) else "so it has no accuracy"
    )
    note = (
        f"The model's classes are {quoted(names)}. It never predicts the data's "
        f"{quoted(unseen)}, {outcome}."
    )
    return names, dataset, [note]


def _are_numbered(labels: Sequence[str]) -> bool:
    return set(map(key_of, labels)) == set(map(str, range(len(labels))))


def _assumed(who: str, names: Sequence[str]) -> str:
    pairs = ", ".join(f"{number} as {cited(name)}" for number, name in enumerate(names[:5]))
    more = " and so on" if len(names) > 5 else ""
    return (
        f"{who} only numbers its classes. They were read in order: {pairs}"
        f"{more}. If the accuracy is far too low, that order is wrong."
    )


def _relabelled(dataset: Dataset, names: dict[str, str]) -> Dataset:
    train, test = (
        Split(split.instances, tuple(names[label] for label in split.labels))
        for split in (dataset.train, dataset.test)
    )
    return dataclasses.replace(
        dataset, classes=tuple(sorted(names.values())), train=train, test=test
    )
