"""Attaching a user's model to their data: one trial prediction, and a message for any mismatch."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from explainers.core.conditions import written
from explainers.core.errors import ModelError
from explainers.core.progress import Progress, silent
from explainers.core.prose import quoted
from explainers.data.dataset import Dataset
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import ColumnRoles
from explainers.models.adapters import FunctionModel
from explainers.models.adapters.boosters import as_estimator
from explainers.models.base import Model
from explainers.models.catalogue import TrainedModel, as_model, pretrained, with_accuracy
from explainers.models.files.align_data import align_data, for_regression
from explainers.models.files.classes import NamedFunction, match_classes
from explainers.models.files.input_schema import schema_of
from explainers.models.files.onnx_model import SCALINGS, OnnxModel
from explainers.models.predictions import Predictions

_TRIAL_IMAGES = 40
# A function of texts may well hide a slow network.
_TRIAL_TEXTS = 500


def attach(
    name: str,
    given: object,
    data: Dataset | ColumnRoles,
    progress: Progress = silent,
    notes: Sequence[str] = (),
    task: object = None,
    classes: Sequence[str] | None = None,
) -> TrainedModel:
    """`given` is anything that `ex.explain` takes as a model. It is not changed."""
    try:
        given = as_estimator(given)
        model, schema = copy.copy(as_model(given)), schema_of(given)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(
            f"{name} is not a complete, fitted model, or is from another version of its "
            f"library ({type(error).__name__}: {error})."
        ) from error
    data = data.plan if isinstance(data, OwnDataset) else data
    is_number = data.quantity if isinstance(data, Dataset) else data.choices.task == "regression"
    model = model.for_task(task or ("regression" if is_number else None))
    if model.task == "regression" and isinstance(data, ColumnRoles):
        data = for_regression(data)
    model.classes = list(model.classes)
    dataset, assumed = align_data(data, schema, model.classes)
    if isinstance(model, OnnxModel) and model.scales_pixels:
        assumed.append(_choose_scaling(model, dataset, progress))
    try:
        outputs = model.settled(partial(_trial, model, dataset, progress))
    except ModelError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ModelError(f"{cause}.{_hint(dataset)}") from error
    if model.task == "regression":
        model.quantity = dataset.quantity or model.quantity
        trained = with_accuracy(name, dataset, model, outputs)
        return replace(trained, is_own=True, notes=(*notes, *assumed))
    own_classes = tuple(map(written, model.classes))
    names, dataset, remarks = match_classes(model.classes, dataset, outputs.predicted, classes)
    if isinstance(model, FunctionModel):
        model = NamedFunction(model, names)
        outputs = model.complete(outputs)
    if len(names) < 2:
        raise ModelError(
            f"The model predicts {quoted(names)} for all the data, and lists no other class. "
            "Make it return class scores."
        )
    model.classes = list(names)
    trained = with_accuracy(name, dataset, model, outputs)
    return replace(
        trained, is_own=True, notes=(*notes, *assumed, *remarks), own_classes=own_classes
    )


def _trial(model: Model, dataset: Dataset, progress: Progress) -> Predictions:
    if model.slow or dataset.kind == "image":
        return pretrained.first_predictions(model, dataset, progress)
    if isinstance(model, FunctionModel) and dataset.kind == "table":
        # A function's classes are learned from its outputs, so collect them all now.
        model.predict(dataset.train.instances)
    most = (
        _TRIAL_TEXTS
        if isinstance(model, FunctionModel) and dataset.kind == "text"
        else dataset.size
    )
    return model.predict(dataset.test.collection.first(most).batch())


def _hint(dataset: Dataset) -> str:
    if dataset.kind != "table":
        return ""
    table = dataset.test.instances
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    gaps = table.columns[table.isna().any()]
    found = {"categories": words, "missing values": gaps}
    facts = [f"{what} in {quoted(names)}" for what, names in found.items() if len(names)]
    if not facts:
        return ""
    return (
        f" The data has {', and '.join(facts)}. If that was dealt with before training, "
        "save the model as a pipeline that includes those steps."
    )


def _choose_scaling(model: OnnxModel, dataset: Dataset, progress: Progress) -> str:
    """Set the pixel scaling that gives the best accuracy, and return a note about it."""
    images = list(dataset.test.instances[:_TRIAL_IMAGES])
    right = {}
    for number, model.scaling in enumerate(SCALINGS if dataset.classes else ()):
        progress(number / len(SCALINGS))
        predicted = model.settled(partial(model.predict, images)).predicted
        names, labelled, _ = match_classes(model.classes, dataset, predicted)
        right[model.scaling] = sum(
            np.array(names)[predicted] == labelled.test.labels[: len(images)]
        )
    model.scaling = max(right, key=right.__getitem__, default=next(iter(SCALINGS)))
    why = "which fits the labels best" if len(set(right.values())) > 1 else "which is a guess"
    return (
        f"The graph does not say how to scale pixels. They are scaled {model.scaling}, {why}. "
        "To be sure, export a graph that takes uint8 pixels and scales them itself."
    )
