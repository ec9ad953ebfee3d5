"""A saved project: one zip with the data, the models, and all that was said about them.

Opening one runs no code. Its manifest has no field for a path, a module or an address, and every
model in it passes the checks of a visitor's upload.
"""

import contextlib
import io
import os
import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, Literal

import numpy as np

from explainers.core import limits
from explainers.core.errors import (
    DataError,
    ExplainError,
    InputError,
    ModelError,
    SettingsError,
    unknown,
)
from explainers.core.progress import Progress, share_of, silent
from explainers.core.stored import Stored
from explainers.core.version import __version__
from explainers.data.files import folders, packing
from explainers.data.files.grid import RawTable
from explainers.data.files.options import ReadOptions
from explainers.data.files.reading import PROJECT_ENDING, PROJECT_MANIFEST
from explainers.data.files.records import INDEX_MARK
from explainers.data.files.splitting import JoinedTable
from explainers.models import glass_box
from explainers.models.adapters.boosters import native_file
from explainers.models.catalogue import MODEL_NAMES, TrainedModel
from explainers.models.files.booster_file import is_booster
from explainers.models.files.loading import Loaded, read_upload
from explainers.models.files.skops_file import write_skops
from explainers.models.neural.classifiers import Classifier
from explainers.project.project import Project
from explainers.project.source import Given, InMemory, SavedData, SavedModel, Source, Upload
from explainers.project.workspace import Workspace

# Some browsers and mail programs add ".zip".
_ENDING = re.compile(rf"{re.escape(PROJECT_ENDING)}(\.zip)?$", re.IGNORECASE)
# Without these, a file's name can be taken for neither a path nor module:attribute.
_NOT_IN_NAMES = re.compile(r"[/\\:\x00-\x1f]")
_LONGEST_NAME = 200
# These are no encodings of files, and take quadratic time.
_NO_ENCODINGS = re.compile("puny|idna", re.IGNORECASE)
_KEYWORDS = "stem trust task classes tolerance decision_threshold threshold_class".split()
_KEYWORDS += ["accept_mismatch", "groups", "pixel_scaling"]
_INSTEAD = (
    "To keep it, run joblib.dump(model, 'model.joblib'), and open it with: sidelight --data FILE "
    "--model model.joblib --trust"
)


@dataclass(frozen=True)
class _Model:
    """An "upload" is the user's file. Of a "trained" one of ours, the file holds what it learned.

    A "named" one has no file: it is a pretrained network of ours, or written out in its name.
    `outputs` are its first on the test set, which show whether it still predicts the same.
    """

    name: str
    kind: Literal["upload", "trained", "named"]
    label: str | None
    classes: tuple[str, ...]
    stem: bool
    outputs: tuple[float, ...]
    pixel_scaling: str | None = None


@dataclass(frozen=True)
class _SavedProject(Stored):
    """The manifest. `data` and `test_data` name files, and `reading.split` only ever a column."""

    version: str
    data: str
    test_data: str | None
    reading: ReadOptions
    groups: tuple[str, ...]
    models: tuple[_Model, ...]
    tolerance: float | None
    decision_threshold: float | None
    threshold_class: str | None
    accept_mismatch: bool


def load_project(
    path: str | os.PathLike[str],
    model: str | None = None,
    *,
    progress: Progress = silent,
    **changes: Any,
) -> TrainedModel:
    """The model of a project that was saved on Your data, with the data as its `dataset`.

    `model` names another of the project's models, or any that `load_model` takes by name.
    `changes` are keywords of `load_model`, which replace what was saved. The saved threshold,
    with its class, the tolerance and the groups hold for a new model too.
    """
    for name in changes.keys() - _KEYWORDS:
        raise SettingsError(unknown("keyword", name, _KEYWORDS))
    given = Source(model=model, **changes)
    source = _at_path(os.fspath(path)).amended(given)
    check_model_names(given, source)
    return Workspace().open(source, progress).model


def is_project(file: Given | None) -> bool:
    return isinstance(file, str | Upload) and bool(_ENDING.search(str(file)))


def unpacked(source: Source) -> Source:
    """If its data is a saved project, that project, with whatever else the source says."""
    if not is_project(file := source.data):
        return source
    data = read(file.name, file.content) if isinstance(file, Upload) else _at_path(str(file))
    return data.amended(source)


def check_model_names(given: Source, opened: Source) -> None:
    """Refuse a name that means both a saved model and another file, such as a retrained one."""
    for saved in (each for each in opened.models if isinstance(each, Upload)):
        file = Path(saved.name)
        is_named_twice = saved.name in given.models and file.is_file()
        if is_named_twice and packing.read_bytes(file, ModelError) != saved.content:
            raise SettingsError(
                f"The project holds a model named {file}, and the file {file} is another one. "
                f"Write ./{file} for the file, or rename the file to get the project's."
            )


def _at_path(path: str) -> SavedData:
    return read(path, packing.read_bytes(Path(path).expanduser()))


# Reading


def read(file: str, content: bytes) -> SavedData:
    """The models are checked later, when a workspace opens them."""
    name = PurePath(file).name
    packing.check_size(name, len(content))
    if not packing.is_zip(content):
        raise DataError(f"{name} is not a saved project, or its start is damaged.")
    archive = packing.open_zip(name, content)

    def member(path: str) -> bytes:
        if path not in archive.NameToInfo:
            raise DataError(f"{name} is not a whole saved project: it lacks {path}.")
        info = archive.getinfo(path)
        if path == PROJECT_MANIFEST and info.file_size > limits.MAX_MANIFEST_BYTES:
            raise DataError(f"{name} cannot be opened: its {path} is far too large.")
        try:
            return packing.read_member(archive, info)
        except DataError as error:
            raise DataError(f"{name} cannot be opened: {error}") from error

    try:
        manifest = _SavedProject.from_json(member(PROJECT_MANIFEST))
        _check(manifest)
        split: Given | None = manifest.reading.split
        if test := manifest.test_data:
            split = Upload(test, member(f"test/{test}"))
        models = []
        for number, each in enumerate(manifest.models, 1):
            held = None if each.kind == "named" else member(_place_of(number, each))
            model = Upload(each.name, held or b"") if each.kind == "upload" else each.name
            source = Source(
                reading=replace(manifest.reading, label=each.label),
                model=model,
                stem=each.stem,
                classes=each.classes,
                pixel_scaling=each.pixel_scaling,
                tolerance=manifest.tolerance,
                decision_threshold=manifest.decision_threshold,
                threshold_class=manifest.threshold_class,
                split=split,
                accept_mismatch=manifest.accept_mismatch,
                groups=manifest.groups,
            )
            models.append(
                SavedModel(source, held if each.kind == "trained" else None, each.outputs)
            )
        data = SavedData(
            manifest.data,
            member(f"data/{manifest.data}"),
            file=file,
            title=_ENDING.sub("", name),
            whole_digest=Upload(name, content).digest,
            version=manifest.version[:20],
            models=tuple(models),
        )
        # This refuses a model that is listed twice.
        data.amended(Source())
    except (InputError, SettingsError) as error:
        raise DataError(f"{name} cannot be opened. {error}") from error
    return data


def _check(manifest: _SavedProject) -> None:
    if not 0 < len(manifest.models) <= limits.MAX_SAVED_MODELS:
        raise InputError(f"A project holds 1 to {limits.MAX_SAVED_MODELS} models.")
    files = [each.name for each in manifest.models if each.kind == "upload"]
    for name in (manifest.data, *filter(None, [manifest.test_data]), *files):
        if name != _plain(name):
            raise InputError(f"{name[:_LONGEST_NAME]!r} is not the plain name of a file.")
    for each in manifest.models:
        is_written = each.kind == "named" and glass_box.has_prefix(each.name)
        if each.kind != "upload" and not (is_written or each.name in MODEL_NAMES):
            raise InputError(
                f"It names the model {each.name[:_LONGEST_NAME]!r}, which it does not hold."
            )
    if _NO_ENCODINGS.search(manifest.reading.encoding or ""):
        raise InputError("It names an encoding that no file has.")


def _plain(name: str) -> str:
    return _NOT_IN_NAMES.sub("_", name)[-_LONGEST_NAME:].strip().lstrip(".~") or "file"


def _place_of(number: int, model: _Model) -> str:
    return f"model-{number}/{model.name}{'.skops' if model.kind == 'trained' else ''}"


# Writing


def written(workspace: Workspace, source: Source, progress: Progress = silent) -> bytes:
    """The file of a source that has data of the user's own.

    It is opened again before it is handed over, and refused unless it gives the same numbers.
    """
    if len(source.models) > limits.MAX_SAVED_MODELS:
        raise SettingsError(f"A project holds {limits.MAX_SAVED_MODELS} models at most.")
    projects = workspace.open_each(source, share_of(progress, 0, 3))
    members: dict[str, bytes] = {}
    models = []
    for number, project in enumerate(projects, 1):
        model, content = _model_of(workspace, project)
        models.append(model)
        members |= {} if content is None else {_place_of(number, model): content}
        progress((1 + number / len(projects)) / 3)
    data, test = _file_of(workspace, source, source.data), None
    members[f"data/{data.name}"] = data.content
    if isinstance(workspace.table(source), JoinedTable) and source.split:
        test = _file_of(workspace, source, source.split)
        members[f"test/{test.name}"] = test.content
    if not projects[0].output_settings:
        # Those of an earlier project may not have suited this model.
        source = source.without_output_settings()
    manifest = _SavedProject(
        __version__,
        data.name,
        test.name if test else None,
        replace(source.read_options, label=None, split=None if test else source.read_options.split),
        source.groups,
        tuple(models),
        source.tolerance,
        source.decision_threshold,
        source.threshold_class,
        source.accept_mismatch,
    )
    content = _zipped({PROJECT_MANIFEST: manifest.to_json(indent=1).encode()} | members)
    again = read("The project", content).amended(Source())
    try:
        reopened = Workspace(is_private=True).open_each(again, share_of(progress, 2, 3))
    except ModelError as error:
        raise ModelError(
            f"This project cannot be saved, since a model would not open from its file. {error} "
            + _INSTEAD
        ) from error
    for before, after in zip(projects, reopened, strict=True):
        if not _are_alike(before.model, after.model):
            raise ModelError(
                f"This project cannot be saved: from a file, {before.model.name} would not give "
                f"the same numbers. {_INSTEAD}"
            )
    return content


def _are_alike(first: TrainedModel, second: TrainedModel) -> bool:
    outputs = [each.test_outputs for each in (first, second)]
    return (
        (first.classes, first.test_labels) == (second.classes, second.test_labels)
        and outputs[0].shape == outputs[1].shape
        and np.allclose(outputs[0], outputs[1], rtol=1e-6, atol=1e-9)
    )


def _model_of(workspace: Workspace, project: Project) -> tuple[_Model, bytes | None]:
    source, model = project.source, project.model
    entry = _Model(
        model.name,
        "named",
        source.reading.label,
        source.classes,
        source.stem,
        SavedModel.outputs_of(model),
        source.pixel_scaling,
    )
    if source.has_own_model:
        file = _own_file(workspace, source)
        if is_booster(file.content) and not source.classes and _names_classes(workspace, source):
            # A booster's file only numbers them.
            entry = replace(entry, classes=model.classes)
        return replace(entry, name=_plain(file.name), kind="upload"), file.content
    if model.learned is None:
        return entry, None
    if isinstance(source.data, SavedData) and (saved := source.data.model_for(source)):
        return replace(entry, kind="trained"), saved.learned or write_skops(model.learned)
    return replace(entry, kind="trained"), write_skops(model.learned)


def _held(workspace: Workspace, source: Source) -> object:
    """The user's own object, such as an estimator."""
    loaded = workspace.loaded(source)
    model = loaded.model if isinstance(loaded, Loaded) else loaded
    return model.pipeline if isinstance(model, TrainedModel) else model


def _names_classes(workspace: Workspace, source: Source) -> bool:
    classes = list(map(str, getattr(_held(workspace, source), "classes_", ())))
    return classes != list(map(str, range(len(classes))))


def _own_file(workspace: Workspace, source: Source) -> Upload:
    """A user's model as a file that could be uploaded, whatever it was loaded from."""
    from sklearn.base import BaseEstimator

    if isinstance(source.model, Upload):
        return source.model
    name, model = source.model_name, _held(workspace, source)
    if isinstance(source.model, str) and not source.prompt:
        with contextlib.suppress(ExplainError):
            content = packing.read_bytes(Path(source.model).expanduser())
            read_upload(name, content)
            return Upload(PurePath(name).name, content)
    why, instead = "it is code, and opening a project never runs any", ""
    if source.prompt or isinstance(model, Classifier):
        why = "it is fetched or called by its name, and opening a project never does that"
    elif (native := native_file(model)) or isinstance(model, BaseEstimator):
        try:
            ending, content = native or (".skops", write_skops(model))
            read_upload(name, content)
            if isinstance(source.model, InMemory):
                # Under another name, asking for the user's "tree" would train ours.
                return Upload(name, content)
            return Upload(f"{PurePath(name).name.removesuffix(ending)}{ending}", content)
        except ModelError as error:
            why, instead = str(error).partition(". ")[0].replace(name, "it", 1), f" {_INSTEAD}"
    raise ModelError(
        f"{name} cannot be saved: {why}. A project can hold a model that is trained here, or a "
        f"skops, XGBoost, LightGBM or ONNX file that can be uploaded.{instead}"
    )


def _file_of(workspace: Workspace, source: Source, given: Given | None) -> Upload:
    """Data as one file. The workspace has read it already, so it may be opened."""
    if isinstance(given, Upload):
        return Upload(_plain(given.name), given.content)
    if isinstance(given, InMemory):
        raw = workspace.table(replace(source, data=given, split=None))
        return Upload(_plain(f"{given.name}.parquet"), _as_parquet(raw))
    if not (path := Path(str(given)).expanduser()).is_dir():
        return Upload(_plain(path.name), packing.read_bytes(path))
    members = folders.members_of_folder(path)
    packing.check_unpacked(path.name, sum(member.size for member in members))
    content = _zipped({str(member.path): member.read() for member in members})
    return Upload(_plain(f"{path.resolve().name}.zip"), content)


def _as_parquet(raw: RawTable) -> bytes:
    import pandas as pd
    import pyarrow
    from pyarrow import parquet

    if raw.images:
        raise DataError(
            "Images in memory cannot be saved, since a project holds files. Write them into a "
            "folder for each class, and open that."
        )
    columns = {name: raw.original(name) for name in raw.columns}
    if isinstance(labels := columns.get(folders.LABEL), list):
        # An empty cell is a text, which Parquet cannot hold among numbers.
        columns[folders.LABEL] = pd.Series([None if c == "" else c for c in labels], dtype=object)
    frame = pd.DataFrame(columns)
    for name in frame.select_dtypes("category"):
        # Nor can it hold the ranges of pd.cut, other than by their names.
        if isinstance(frame[name].cat.categories, pd.IntervalIndex):
            frame[name] = frame[name].cat.rename_categories(str)
    try:
        # In other units, durations come back in another spelling, and links would miss their rows.
        durations = dict.fromkeys(frame.select_dtypes("timedelta"), "timedelta64[ns]")
        table = pyarrow.Table.from_pandas(frame.astype(durations))
        marks = {**table.schema.metadata, INDEX_MARK: "\n".join(raw.index_columns).encode()}
        parquet.write_table(table.replace_schema_metadata(marks), file := io.BytesIO())
        return file.getvalue()
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise DataError(f"{raw.name} cannot be saved as Parquet: {error}") from error


def _zipped(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for path, content in members.items():
            # A skops file is a zip that is not compressed.
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, 1)
            packing.check_size("The project", file.tell())
    return file.getvalue()
