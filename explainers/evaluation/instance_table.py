"""A data set's instances with their predictions, as one table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.data.dataset import first_instances, label_at
from explainers.evaluation.instance_filters import lines_of, n_listed
from explainers.models.catalogue import TrainedModel, as_model, predictions_on_test

if TYPE_CHECKING:
    import pandas as pd

_MOST_CELLS, _MOST_TEXTS, _MOST_IMAGES, _OPENING = 2_000_000, 5000, 200, 200


def instance_table(model: TrainedModel) -> "pd.DataFrame":
    """Indexed by the instances' numbers. A slow model has only those that it was tested on."""
    import pandas as pd

    dataset, adapted = model.dataset, as_model(model)
    predictions = predictions_on_test(model)
    if dataset.kind == "table":
        most = _MOST_CELLS // dataset.test.instances.shape[1]
    else:
        most = _MOST_TEXTS if dataset.kind == "text" else _MOST_IMAGES
    n = len(predictions.predicted) if adapted.slow else min(n_listed(dataset), most)
    instances = first_instances(dataset, n)
    if n != len(predictions.predicted):
        predictions = adapted.predict(instances).at_threshold(
            model.output_settings.get("decision_threshold")
        )
    own: dict[str, Any] = {}
    if model.classes:
        own["Predicted"] = np.array(model.classes)[predictions.predicted]
        scale = "Score" if predictions.probabilities is None else "Probability"
        if len(model.classes) == 2:
            own[f"{scale} of {model.classes[1]}"] = predictions.shown[1].round(3)
        else:
            own[scale] = predictions.shown.max(axis=0).round(3)
    else:
        own["Predicted"] = predictions.numbers
    labels = [label_at(dataset, index) for index in range(n)]
    if any(labels):
        own["Labelled"] = np.array(labels, dtype=float if dataset.quantity else object)
    if n > len(dataset.test):
        own["Split"] = np.where(np.arange(n) < len(dataset.test), "test", "training")
    names = pd.DataFrame([dataset.names_of(index) for index in range(n)])
    names = names.apply(
        lambda column: (
            column.astype(int) if column.str.fullmatch(r"[1-9]\d{0,14}").all() else column
        )
    )
    if dataset.kind != "table":
        texts = instances if dataset.kind == "text" else lines_of(dataset)[:n]
        instances = pd.DataFrame({dataset.kind.capitalize(): [text[:_OPENING] for text in texts]})
    table = pd.concat([names, pd.DataFrame(own), instances], axis=1)
    return pd.DataFrame(table.loc[:, ~table.columns.duplicated()])
