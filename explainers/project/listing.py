"""Finding the instances that are worth explaining."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.models.catalogue import TrainedModel, as_model

if TYPE_CHECKING:
    import pandas as pd

_BORDERLINE_SHARE = 0.1


class Listing:
    """A data set's instances, with a model's predictions for them."""

    def __init__(self, model: TrainedModel) -> None:
        self._model, self._dataset = model, model.dataset

    @property
    def filters(self) -> list[str]:
        applies = {
            "all": True,
            "wrong": self._dataset.classes or self._model.test_errors is not None,
            "borderline": self._model.classes,
        }
        return [name for name in applies if applies[name]]

    def matching(self, which: str, search: str = "") -> list[int]:
        """The indices of the instances that pass one of `filters` and that `search` finds.

        "all" includes an upload's training instances. The other two are about the test split, or
        for a slow model the part of it that was tested. "borderline" is the tenth with the smallest
        gap to another class, smallest first. For a regressor, "wrong" is off by more than the
        tolerance, the furthest first.
        """
        model, outputs = self._model, self._model.test_predictions
        indices = np.arange(self._dataset.n_listed)
        if which == "wrong" and (errors := model.test_errors) is not None:
            order = np.argsort(-np.abs(errors), kind="stable")
            indices = order[np.abs(errors[order]) > model.output_settings["tolerance"]]
        elif which == "wrong":
            labels = self._dataset.test.labels[: len(outputs.predicted)]
            indices = np.flatnonzero(np.array(model.classes)[outputs.predicted] != np.array(labels))
        elif which == "borderline":
            gaps = np.diff(np.sort(outputs.shown, axis=0)[-2:], axis=0)[0]
            if threshold := model.threshold:
                gaps = np.abs(threshold.lead(outputs))
            indices = np.argsort(gaps, kind="stable")[: int(_BORDERLINE_SHARE * len(gaps)) + 1]
        if search.strip():
            indices = indices[np.isin(indices, self._dataset.search(search))]
        return list(indices.tolist())

    def was_trained_on(self, index: int) -> bool:
        """Of a user's model, that is not known."""
        return index >= len(self._dataset.test) and not self._model.is_own

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each of the first instances. A slow model has those that it was tested on."""
        import pandas as pd

        model, dataset, predictions = self._model, self._dataset, self._model.test_predictions
        n = len(predictions.predicted)
        if not as_model(model).slow:
            n = min(dataset.n_listed, dataset.collection.most_tabulated)
        instances = dataset.collection.first(n)
        if n != len(predictions.predicted):
            predictions = as_model(model).predict(instances.batch())
            predictions = predictions.at_threshold(model.chosen_threshold)
        own: dict[str, Any] = {}
        if model.classes:
            own["Predicted"] = np.array(model.classes)[predictions.predicted]
            scale = "Score" if predictions.probabilities is None else "Probability"
            if len(model.classes) == 2:
                shown = model.threshold.positive if model.threshold else 1
                own[f"{scale} of {model.classes[shown]}"] = predictions.shown[shown].round(3)
            else:
                own[scale] = predictions.shown.max(axis=0).round(3)
        else:
            own["Predicted"] = predictions.numbers
        labels = [dataset.label(index) for index in range(n)]
        if any(labels):
            own["Labelled"] = np.array(labels, dtype=float if dataset.quantity else object)
        if n > len(dataset.test):
            own["Split"] = np.where(np.arange(n) < len(dataset.test), "test", "training")
        names = pd.DataFrame([dataset.names_of(index) for index in range(n)]).apply(_sortable)
        table = pd.concat([names, pd.DataFrame(own), instances.frame()], axis=1)
        return pd.DataFrame(table.loc[:, ~table.columns.duplicated()])


def _sortable(names: "pd.Series[Any]") -> "pd.Series[Any]":
    return names.astype(int) if names.str.fullmatch(r"[1-9]\d{0,14}").all() else names
