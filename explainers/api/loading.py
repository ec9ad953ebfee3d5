"""load_dataset and load_model, for the catalogue and for users' files.

These open any path and may run code, so pages never call them.
"""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explainers.api.in_memory import read_object
from explainers.api.inputs import native
from explainers.core.errors import DataError, ModelError, SettingsError, unknown
from explainers.core.messages import Flag, Message
from explainers.core.progress import Progress, shows_progress, silent
from explainers.core.results import Task
from explainers.data import catalogue
from explainers.data.dataset import Dataset, Split
from explainers.data.files.assembly import assemble
from explainers.data.files.grid import RawTable
from explainers.data.files.options import ReadOptions
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.reading import read_path
from explainers.data.files.roles import ColumnRoles, assign_roles
from explainers.data.files.spelling import find_name
from explainers.data.files.splitting import joined, names_a_file
from explainers.models import catalogue as models
from explainers.models.catalogue import TrainedModel
from explainers.models.files.align_data import for_regression
from explainers.models.files.loading import Loaded, load_named
from explainers.models.files.pixel_scaling import NEEDS_NETWORK
from explainers.models.files.validation import attach
from explainers.models.generator import Generator

if TYPE_CHECKING:
    import pandas as pd


def load_dataset(name: "str | os.PathLike[str] | pd.DataFrame", **options: Any) -> Dataset:
    """A data set of the catalogue by its name, or your own from a file, a folder or a DataFrame.

    For your own, `notes` says what was assumed and left out, and `options` correct it. They are the
    fields of `ReadOptions`, such as `label`, `text_column`, `types` and `task`. `split` is a
    column that marks the test rows, or a second file or DataFrame that holds them.
    """
    frame = native(name).value
    if not isinstance(name, str | os.PathLike) and not hasattr(frame, "columns"):
        raise DataError(
            f"load_dataset takes a name, a path or a DataFrame, not a {type(name).__name__}."
        )
    if isinstance(name, str | os.PathLike) and not _is_path(name):
        if options and name in catalogue.DATASETS:
            raise SettingsError(f"{name} is in the catalogue, so it takes no {', '.join(options)}.")
        return catalogue.load_dataset(os.fspath(name))
    return assemble(load_roles(name, None, **options))


def load_roles(source: object, labels: object, /, **options: Any) -> ColumnRoles:
    """The columns of a file or of data in memory, from which a data set can be assembled."""
    known = [field.name for field in dataclasses.fields(ReadOptions)]
    for option in options.keys() - known:
        raise SettingsError(unknown("option", option, known))
    split = options.pop("split", None)
    chosen = ReadOptions(**options, split=split if isinstance(split, str) else None)
    raw = _read(source, chosen, "DataFrame" if hasattr(source, "columns") else "the data", labels)
    if split is not None and (not isinstance(split, str) or names_a_file(split, raw)):
        if not isinstance(split, Iterable | os.PathLike) and not hasattr(split, "columns"):
            raise DataError(
                f"split takes a column, a path or a DataFrame, not a {type(split).__name__}."
            )
        raw = joined(raw, _read(split, chosen, "the test DataFrame"))
    return assign_roles(raw, chosen)


def _read(source: object, options: ReadOptions, name: str, labels: object = None) -> RawTable:
    if isinstance(source, str | os.PathLike):
        return read_path(Path(source), options)
    return read_object(name, source, labels)


@shows_progress("Preparing the model")
def load_model(
    dataset: str | os.PathLike[str] | Dataset | ColumnRoles | None,
    name: object = None,
    *,
    stem: bool = False,
    progress: Progress = silent,
    trust: bool = False,
    task: Task | None = None,
    classes: Sequence[str] | None = None,
    tolerance: float | None = None,
    decision_threshold: float | None = None,
    threshold_class: object = None,
    pixel_scaling: str | None = None,
    accept_mismatch: bool = False,
    groups: Sequence[str] = (),
) -> TrainedModel:
    """A model of the catalogue, trained or downloaded on first use and then cached; or your own.

    `name` may also be a glass-box model, a Hugging Face name or folder, a skops, ONNX, XGBoost or
    LightGBM file, "module:attribute", or the model itself. A pickle or joblib file needs `trust`.
    `stem` reduces words to their stems first. A function that predicts a number needs `task`.
    `classes` names your model's classes in its own order, if it only numbers them. `tolerance`,
    `decision_threshold` and `threshold_class` are as in `compare`, and become the model's defaults.
    `groups` are columns such as sex: the model need not read them, and counterfactuals keep them.
    `pixel_scaling`, for a network, is "0-to-1", "imagenet", "minus-1-to-1" or "0-to-255".
    `progress` is told the share of the work that is done.

    Your own model raises `MismatchError` if it is no better than chance on the data's labels, or if
    they do not show which class is which, or how to scale pixels. `accept_mismatch` goes on anyway.
    """
    name = os.fspath(name) if isinstance(name, os.PathLike) else name
    data = dataset if isinstance(dataset, Dataset | ColumnRoles | None) else load_dataset(dataset)
    own = _own_model(name, progress, trust=trust)
    data = data or _default_dataset(name, own)
    if own and stem:
        raise ModelError("Your model comes trained, so it cannot be trained on stems.")
    if own:
        model = attach(
            own.name,
            own.model,
            data,
            progress,
            own.notes,
            task,
            classes,
            pixel_scaling=pixel_scaling,
            accept_mismatch=accept_mismatch,
        )
    elif pixel_scaling is not None:
        raise SettingsError(NEEDS_NETWORK)
    elif classes is not None:
        raise SettingsError("classes is for a model of your own. The catalogue's take the data's.")
    else:
        model = models.load_model(_to_train_on(data, task), name, stem=stem, progress=progress)  # type: ignore[arg-type]
        models.as_model(model).for_task(task)
    return with_groups(model, groups).with_output_settings(
        tolerance=tolerance, decision_threshold=decision_threshold, threshold_class=threshold_class
    )


def with_groups(model: TrainedModel, names: Sequence[str]) -> TrainedModel:
    if not names:
        return model
    columns = group_columns(model.dataset)
    if not columns:
        raise DataError(f"A group is a column of the data, and {model.dataset.name} has none.")
    wanted = [names] if isinstance(names, str) else names
    found = (find_name("column for a group", name, list(columns)) for name in wanted)
    return dataclasses.replace(model, groups={name: columns[name] for name in found})


def group_columns(dataset: Dataset) -> dict[str, "pd.Series[Any]"]:
    """All the columns but the label and the text, also those that a model does not read."""
    if isinstance(dataset, OwnDataset):
        plan = dataset.plan
        return {
            name: column.values.iloc[dataset.rows].reset_index(drop=True)
            for name, column in plan.columns.items()
            if name not in (plan.label, plan.text_column) and not plan.raw.is_folder
        }
    if dataset.kind != "table":
        return {}
    whole = catalogue.load_dataset(dataset.name) if catalogue.entry_of(dataset) else dataset
    return {str(name): each for name, each in whole.whole.instances.reset_index(drop=True).items()}


def _own_model(name: object, progress: Progress, *, trust: bool) -> Loaded | None:
    if name is None or isinstance(name, Loaded):
        return name
    if not isinstance(name, str):
        return Loaded(getattr(name, "__name__", type(name).__name__), name)
    return None if name in models.MODEL_NAMES else load_named(name, progress, trust=trust)


def _default_dataset(name: object, own: Loaded | None) -> Dataset:
    """A user's file or function has classes of its own, so it is given only the texts."""
    writers = catalogue.DATASETS[catalogue.QUESTIONS].models
    if isinstance(own.model, Generator) if own else name in writers:
        return catalogue.load_dataset(catalogue.QUESTIONS)
    dataset = catalogue.load_dataset(catalogue.DEFAULT_DATASET)
    if not own:
        return dataset
    note = Message(
        "No data was given, so film reviews from Rotten Tomatoes stand in: a rule's coverage is "
        "counted on them. You can give texts of your own",
        Flag("--data"),
        ".",
    )
    dataset = dataclasses.replace(dataset, notes=(note,), stands_in="film review")
    if not own.is_file_or_code:
        return dataset
    train, test = (Split(s.instances, ("",) * len(s)) for s in (dataset.train, dataset.test))
    return dataclasses.replace(dataset, classes=(), train=train, test=test)


def _to_train_on(data: Dataset | ColumnRoles, task: Task | None) -> Dataset:
    if isinstance(data, OwnDataset) and task == "regression" and not data.quantity:
        data = data.plan
    if isinstance(data, Dataset):
        return data
    return assemble(for_regression(data) if task == "regression" else data)


def _is_path(name: object) -> bool:
    if not isinstance(name, str) or name in catalogue.DATASETS:
        return isinstance(name, os.PathLike)
    return bool(name) and (any(mark in name for mark in "./\\") or os.path.exists(name))  # noqa: PTH110
