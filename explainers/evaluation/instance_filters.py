"""Finding test instances that are worth explaining."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from explainers.core.conditions import written
from explainers.data.dataset import Dataset
from explainers.data.files.assembly import OwnDataset
from explainers.models.catalogue import TrainedModel, predictions_on_test

FILTERS = ("all", "wrong", "borderline")

_BORDERLINE_SHARE = 0.1


def filter_instances(model: TrainedModel, shelf: str, search: str = "") -> list[int]:
    """The test instances on a shelf that hold every word of `search`.

    "borderline" is the tenth on which the two best classes are nearest, the nearest first. For
    a slow model, it and "wrong" come from the instances that were tested.
    """
    test, outputs = model.dataset.test, predictions_on_test(model)
    indices = np.arange(len(test))
    if shelf == "wrong":
        labels = test.labels[: len(outputs.predicted)]
        indices = np.flatnonzero(np.array(model.classes)[outputs.predicted] != np.array(labels))
    elif shelf == "borderline":
        table = outputs.scores if outputs.probabilities is None else outputs.probabilities
        assert table is not None
        second, best = np.sort(table, axis=0)[-2:]
        indices = np.argsort(best - second, kind="stable")[: int(_BORDERLINE_SHARE * len(best)) + 1]
    words = search.casefold().split()
    lines = lines_of(model.dataset)
    return [i for i in indices.tolist() if all(word in lines[i].casefold() for word in words)]


# Weak, so that an upload is freed as soon as its visitor removes it.
_lines: WeakKeyDictionary[Dataset, Sequence[str]] = WeakKeyDictionary()


def lines_of(dataset: Dataset) -> Sequence[str]:
    """Each test instance as text, to list it and to search it by."""
    if dataset not in _lines:
        _lines[dataset] = _as_lines(dataset)
    return _lines[dataset]


def _as_lines(dataset: Dataset) -> Sequence[str]:
    instances = dataset.test.instances
    if dataset.kind != "table":
        return list(instances if dataset.kind == "text" else instances.names)
    rows = instances.astype(object).where(instances.notna(), None).to_numpy()
    lines = [
        ", ".join(f"{name} {written(v)}" for name, v in zip(instances, row, strict=True))
        for row in rows
    ]
    if isinstance(dataset, OwnDataset):
        return [f"{dataset.place_of(i)}: {line}" for i, line in enumerate(lines)]
    return lines
