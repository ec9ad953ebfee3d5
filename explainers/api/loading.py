"""load_dataset and load_model, for the catalogue and for users' files.

These open any path and may run code, so pages never call them.
"""

import dataclasses
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explainers.api.inputs import native
from explainers.core.errors import DataError, ModelError, SettingsError, unknown
from explainers.core.progress import Progress, silent
from explainers.core.results import Task
from explainers.data import catalogue
from explainers.data.dataset import Dataset
from explainers.data.files.assembly import OwnDataset, assemble
from explainers.data.files.options import ReadOptions
from explainers.data.files.reading import read_path
from explainers.data.files.records import read_frame
from explainers.data.files.roles import ColumnRoles, assign_roles
from explainers.models import catalogue as models
from explainers.models import glass_box
from explainers.models.catalogue import TrainedModel
from explainers.models.files import loading
from explainers.models.files.align_data import for_regression
from explainers.models.files.validation import attach
from explainers.models.files.versions import load_noting_version
from explainers.models.neural import classifiers
from explainers.models.neural.loading import is_named

if TYPE_CHECKING:
    import pandas as pd


def load_dataset(name: "str | os.PathLike[str] | pd.DataFrame", **options: Any) -> Dataset:
    """A data set of the catalogue by its name, or your own from a file, a folder or a DataFrame.

    For your own, `notes` says what was assumed and left out, and `options` correct it. They are the
    fields of `ReadOptions`, such as `label`, `text_column`, `types` and `task`.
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
    known = [field.name for field in dataclasses.fields(ReadOptions)]
    for option in options.keys() - known:
        raise SettingsError(unknown("option", option, known))
    if isinstance(name, str | os.PathLike):
        return assemble(roles_for(Path(name), ReadOptions(**options)))
    return assemble(assign_roles(read_frame("DataFrame", frame), ReadOptions(**options)))


def roles_for(path: Path, options: ReadOptions, progress: Progress = silent) -> ColumnRoles:
    if not path.expanduser().exists():
        raise DataError(f"There is no file or folder {path}.")
    return assign_roles(read_path(path.expanduser(), options, progress), options)


def load_model(
    dataset: str | os.PathLike[str] | Dataset,
    name: object = None,
    *,
    stem: bool = False,
    progress: Progress = silent,
    trust: bool = False,
    task: Task | None = None,
    classes: Sequence[str] | None = None,
) -> TrainedModel:
    """A model of the catalogue, trained or downloaded on first use and then cached; or your own.

    `name` may also be a glass-box model, a Hugging Face name or folder, a skops, ONNX, XGBoost or
    LightGBM file, "module:attribute", or the model itself. A pickle or joblib file needs `trust`.
    `stem` reduces words to their stems first. A function that predicts a number needs `task`.
    `classes` names your model's classes in its own order, if it only numbers them.
    `progress` is told the share of the work that is done.
    """
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    return model_for(
        data, name, stem=stem, progress=progress, trust=trust, task=task, classes=classes
    )


def model_for(
    data: Dataset | ColumnRoles,
    name: object,
    *,
    stem: bool,
    progress: Progress,
    trust: bool,
    task: object = None,
    classes: Sequence[str] | None = None,
) -> TrainedModel:
    name = os.fspath(name) if isinstance(name, os.PathLike) else name
    if name is None or (isinstance(name, str) and not _is_own_model(name, data)):
        if classes is not None:
            raise SettingsError(
                "classes is for a model of your own. The catalogue's take the data's."
            )
        roles = data.plan if isinstance(data, OwnDataset) and task == "regression" else data
        if isinstance(roles, ColumnRoles):
            data = assemble(for_regression(roles) if task == "regression" else roles)
        assert isinstance(data, Dataset)
        trained = models.load_model(data, name, stem=stem, progress=progress)
        models.as_model(trained).for_task(task)
        return trained
    if stem:
        raise ModelError("Your model comes trained, so it cannot be trained on stems.")
    if not isinstance(name, str):
        title = getattr(name, "__name__", type(name).__name__)
        return attach(title, name, data, progress, task=task, classes=classes)
    if loading.is_file_or_code(name) and not name.startswith("hf:"):
        loaded, notes = load_noting_version(partial(loading.open_model, name, trust=trust))
        return attach(Path(name).name, loaded, data, progress, notes, task, classes)
    return attach(
        name,
        classifiers.load_classifier(name, progress),
        data,
        progress,
        task=task,
        classes=classes,
    )


def _is_path(name: object) -> bool:
    if not isinstance(name, str) or name in catalogue.DATASETS:
        return isinstance(name, os.PathLike)
    return bool(name) and (any(mark in name for mark in "./\\") or os.path.exists(name))  # noqa: PTH110


def _is_own_model(name: str, data: Dataset | ColumnRoles) -> bool:
    if name in models.MODEL_NAMES or glass_box.has_prefix(name):
        return False
    return loading.is_file_or_code(name) or is_named(name)
