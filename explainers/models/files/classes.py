"""Matching a user's model's classes with their data's."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from explainers.core.arrays import Ints
from explainers.core.conditions import written
from explainers.core.errors import SettingsError
from explainers.core.messages import Flag, Message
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
        self.batch_size, self.has_gradients = function.batch_size, function.has_gradients

    def predict(self, batch: Any) -> Predictions:
        return self.complete(self._function.predict(batch))

    def predict_within(
        self, batch: Any, allowance: Allowance, *, again: bool = False
    ) -> Predictions:
        return self.complete(self._function.predict_within(batch, allowance, again=again))

    @property
    def corrections(self) -> int:
        return self._function.corrections

    @property
    def source(self) -> Any:
        return self._function.source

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
    model_classes: Sequence[Label],
    dataset: Dataset,
    predicted: Ints,
    given: Sequence[str] | None = None,
) -> tuple[list[str], Dataset, list[str]]:
    """The model's classes and the data set, with matching class names where possible, and notes.

    `predicted` are its classes for the first test instances. `given` are a user's names for them.
    """
    if given is not None:
        if len(set(given)) != len(given) or len(given) != len(model_classes):
            raise SettingsError(
                f"The model has {len(model_classes)} classes, so they need as many different names."
            )
        model_classes = list(given)
    data_classes = dataset.classes
    spelled = {key_of(label): label for label in data_classes}
    plain = list(map(written, model_classes))
    names = [name if name in data_classes else spelled.get(key_of(name), name) for name in plain]
    names = names if len(set(names)) == len(names) else plain
    if set(data_classes) <= set(names):
        return names, dataset, []
    is_other_naming = len(data_classes) == len(names) and not set(data_classes) & set(names)
    if is_other_naming and (_are_numbered(plain) or _are_numbered(data_classes)):
        paired, note = _by_agreement(plain, dataset, predicted)
        if _are_numbered(plain):
            return paired, dataset, [note]
        return plain, _relabelled(dataset, dict(zip(paired, plain, strict=True))), [note]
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


def _by_agreement(names: Sequence[str], dataset: Dataset, predicted: Ints) -> tuple[list[str], str]:
    """The data's class for each of the model's, paired so that most predictions are right."""
    from scipy.optimize import linear_sum_assignment

    labels = np.array(dataset.test.labels[: len(predicted)])
    counts = np.array(
        [np.bincount(predicted[labels == label], minlength=len(names)) for label in dataset.classes]
    ).T
    # Each class counts alike, so that a model which seldom predicts a rare one is matched rightly.
    recalls = counts / counts.sum(axis=0).clip(1)
    order = linear_sum_assignment(recalls + 1e-9 * np.eye(len(names)), maximize=True)[1]
    paired = [dataset.classes[at] for at in order]
    pairs = ", ".join(
        f"{cited(a)} is {cited(b)}" for a, b in list(zip(names, paired, strict=True))[:5]
    )
    agreement = counts[range(len(names)), order].sum() / len(predicted)
    return paired, Message(
        f"The model's classes were matched to the data's by agreement ({agreement:.0%}): {pairs}"
        f"{' and so on' if len(names) > 5 else ''}. You can name them yourself",
        Flag("--class-name"),
        ".",
    )


def _relabelled(dataset: Dataset, names: dict[str, str]) -> Dataset:
    train, test = (
        Split(split.instances, tuple(names[label] for label in split.labels))
        for split in (dataset.train, dataset.test)
    )
    return dataclasses.replace(
        dataset, classes=tuple(sorted(names.values())), train=train, test=test
    )
