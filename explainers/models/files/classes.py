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
from explainers.models.base import Model
from explainers.models.predictions import Predictions

_SAME = {"false": "0", "true": "1"}


class NamedFunction(Model):
    """A function learns its classes as it is called, so they cannot be renamed once and for all.

    One that only names a class gives it probability 1, as a rule does.
    """

    def __init__(self, function: FunctionModel, names: Sequence[str]) -> None:
        self._function, self._names = function, list(names)
        self.classes = list(names)

    def predict(self, batch: Any) -> Predictions:
        return self.complete(self._function.predict(batch))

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


def match_classes(own: Sequence[Label], dataset: Dataset) -> tuple[list[str], Dataset, list[str]]:
    """The model's classes and the data set, named alike where they can be, and what to say."""
    ours = dataset.classes
    spelled = {key_of(label): label for label in ours}
    plain = list(map(written, own))
    names = [name if name in ours else spelled.get(key_of(name), name) for name in plain]
    names = names if len(set(names)) == len(names) else plain
    if set(ours) <= set(names):
        return names, dataset, []
    if len(ours) == len(names) and not set(ours) & set(names):
        if _are_numbered(plain):
            names = [ours[int(key_of(name))] for name in plain]
            return names, dataset, [_assumed("The model", sorted(names))]
        if _are_numbered(ours):
            renamed = {label: plain[int(key_of(label))] for label in ours}
            return plain, _relabelled(dataset, renamed), [_assumed("The data", plain)]
    strange = [label for label in ours if label not in names]
    outcome = "so those count as wrong" if len(strange) < len(ours) else "so it has no accuracy"
    note = (
        f"The model's classes are {quoted(names)}. It never predicts the data's "
        f"{quoted(strange)}, {outcome}."
    )
    return names, dataset, [note]


def _are_numbered(labels: Sequence[str]) -> bool:
    return set(map(key_of, labels)) == set(map(str, range(len(labels))))


def _assumed(who: str, names: Sequence[str]) -> str:
    pairs = ", ".join(f"{number} as {cited(name)}" for number, name in enumerate(names[:5]))
    return (
        f"{who} only numbers its classes. They were read in order: {pairs}"
        f"{' and so on' * (len(names) > 5)}. If the accuracy is far too low, that order is wrong."
    )


def _relabelled(dataset: Dataset, names: dict[str, str]) -> Dataset:
    train, test = (
        Split(split.instances, tuple(names[label] for label in split.labels))
        for split in (dataset.train, dataset.test)
    )
    return dataclasses.replace(
        dataset, classes=tuple(sorted(names.values())), train=train, test=test
    )
