"""Finding test instances that are worth explaining."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from explainers.data.dataset import Dataset, lines_for
from explainers.data.files.assembly import OwnDataset
from explainers.models.catalogue import TrainedModel, as_model, errors_on_test, predictions_on_test

FILTERS = ("all", "wrong", "borderline")

_BORDERLINE_SHARE = 0.1


def filters_for(model: TrainedModel) -> list[str]:
    applies = {
        "wrong": model.dataset.classes or errors_on_test(model) is not None,
        "borderline": model.classes,
    }
    return [name for name in FILTERS if applies.get(name, True)]


def decision_threshold_of(model: TrainedModel) -> float | None:
    """The threshold on the second class's output: the user's, or else the model's own."""
    own = getattr(as_model(model), "threshold", None)
    has_probabilities = predictions_on_test(model).probabilities is not None
    if "decision_threshold" in model.output_settings or not own:
        return model.output_settings.get("decision_threshold")
    if (own.scale == "probability") != has_probabilities:
        return None
    return float(own.value if own.positive else has_probabilities - own.value)


def filter_instances(model: TrainedModel, which: str, search: str = "") -> list[int]:
    """The test instances that pass one of `FILTERS` and hold every word of `search`.

    "borderline" is the tenth with the smallest gap to another class, smallest first.
    For a regressor, "wrong" is off by more than the tolerance, the furthest first.
    For a slow model, "borderline" and "wrong" look only at the instances that were tested.
    """
    test, outputs = model.dataset.test, predictions_on_test(model)
    indices = np.arange(len(test))
    if which == "wrong" and (errors := errors_on_test(model)) is not None:
        order = np.argsort(-np.abs(errors), kind="stable")
        indices = order[np.abs(errors[order]) > model.output_settings["tolerance"]]
    elif which == "wrong":
        labels = test.labels[: len(outputs.predicted)]
        indices = np.flatnonzero(np.array(model.classes)[outputs.predicted] != np.array(labels))
    elif which == "borderline":
        gaps = np.diff(np.sort(outputs.shown, axis=0)[-2:], axis=0)[0]
        if (threshold := decision_threshold_of(model)) is not None:
            gaps = np.abs(outputs.shown[1] - threshold)
        indices = np.argsort(gaps, kind="stable")[: int(_BORDERLINE_SHARE * len(gaps)) + 1]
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
