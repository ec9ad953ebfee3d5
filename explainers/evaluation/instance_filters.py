"""Finding instances that are worth explaining."""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from explainers.core.conditions import written
from explainers.data.dataset import Dataset, instance_count, lines_for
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
    """The instances that pass one of `FILTERS` and hold every word of `search`.

    "all" includes an upload's training instances. The other two are about the test split.

    "borderline" is the tenth with the smallest gap to another class, smallest first.
    For a regressor, "wrong" is off by more than the tolerance, the furthest first.
    For a slow model, "borderline" and "wrong" look only at the instances that were tested.
    """
    test, outputs = model.dataset.test, predictions_on_test(model)
    indices = np.arange(n_listed(model.dataset))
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
    if not (wanted := search.casefold().strip()):
        return list(indices.tolist())
    if exact := named(model.dataset, wanted):
        return [index for index in indices.tolist() if index in exact]
    # A number must match whole, so that 17 does not find 617.
    patterns = [
        re.compile(rf"(?<![\d.]){word}(?!\d)" if word.isdecimal() else re.escape(word))
        for word in wanted.split()
    ]
    lines = lines_of(model.dataset)
    return [
        i for i in indices.tolist() if all(each.search(lines[i].casefold()) for each in patterns)
    ]


def n_listed(dataset: Dataset) -> int:
    return instance_count(dataset) if isinstance(dataset, OwnDataset) else len(dataset.test)


def named(dataset: Dataset, wanted: str) -> set[int] | None:
    """The instances with this very id or name, or at a place such as "row 17"."""
    if not isinstance(dataset, OwnDataset):
        return None
    raw, rows = dataset.plan.raw, dataset.rows[: n_listed(dataset)].tolist()
    if place := re.fullmatch(r"(?:row|line) *(\d+)", wanted):
        # If no instance is there, nothing else may be shown in its place.
        return {at for at, row in enumerate(rows) if str(raw.places[row]) == place[1]} or {-1}
    columns = [raw.columns[name] for name in dataset.plan.naming_columns]
    return {
        at
        for at, row in enumerate(rows)
        if any(written(c[row]).casefold() == wanted for c in columns)
    }


# Weak, so that an upload is freed as soon as its visitor removes it.
_lines: WeakKeyDictionary[Dataset, Sequence[str]] = WeakKeyDictionary()


def lines_of(dataset: Dataset) -> Sequence[str]:
    """Each listed instance as text, to list it and to search it by."""
    if dataset not in _lines:
        _lines[dataset] = _as_lines(dataset)
    return _lines[dataset]


def title_of(dataset: Dataset, index: int) -> str:
    """What a list calls an instance."""
    if not isinstance(dataset, OwnDataset):
        return str(index)
    place = dataset.place_of(index)
    names = [name for key, name in dataset.names_of(index).items() if f"{key} {name}" != place]
    return " · ".join(filter(None, [*names, "" if dataset.kind == "image" else place])) or str(
        index
    )


def _as_lines(dataset: Dataset) -> Sequence[str]:
    lines = lines_for(dataset.test.instances)
    if not isinstance(dataset, OwnDataset):
        return lines
    lines += lines_for(dataset.train.instances[: n_listed(dataset) - len(lines)])
    return [f"{title_of(dataset, index)} · {line}" for index, line in enumerate(lines)]
