"""Finding test instances that are worth explaining."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from explainers.data.dataset import Dataset, lines_for
from explainers.data.files.assembly import OwnDataset
from explainers.models.catalogue import TrainedModel, predictions_on_test

FILTERS = ("all", "wrong", "borderline")

_BORDERLINE_SHARE = 0.1


def filter_instances(model: TrainedModel, which: str, search: str = "") -> list[int]:
    """The test instances that pass one of `FILTERS` and hold every word of `search`.

    "borderline" is the tenth with the smallest gap between the two best classes, smallest first.
    For a slow model, "borderline" and "wrong" look only at the instances that were tested.
    """
    test, outputs = model.dataset.test, predictions_on_test(model)
    indices = np.arange(len(test))
    if which == "wrong":
        labels = test.labels[: len(outputs.predicted)]
        indices = np.flatnonzero(np.array(model.classes)[outputs.predicted] != np.array(labels))
    elif which == "borderline":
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
    lines = lines_for(dataset.test.instances)
    if isinstance(dataset, OwnDataset) and dataset.kind == "table":
        return [f"{dataset.place_of(i)}: {line}" for i, line in enumerate(lines)]
    return lines
