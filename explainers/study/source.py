"""The data and the model that a study file names."""

import hashlib
import re
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import TypeAdapter, ValidationError

from explainers.api.loading import model_for, roles_for
from explainers.core.errors import unknown
from explainers.core.progress import Progress, silent
from explainers.core.writing import naming_write_errors, write_file
from explainers.data.catalogue import DATASETS, load_dataset
from explainers.data.dataset import Dataset
from explainers.data.files.assembly import assemble
from explainers.data.files.options import ReadOptions
from explainers.data.files.roles import ColumnRoles
from explainers.models import glass_box
from explainers.models.catalogue import MODEL_NAMES, TrainedModel
from explainers.models.files import code
from explainers.models.files.hub_names import read_hub_name
from explainers.models.files.validation import attach
from explainers.study.design import StudySource
from explainers.study.errors import StudyError

HUB_PREFIX = "hf:"

_UPLOADS = ".files"
# An upload's folder is named after its content, so a new upload changes the design.
_UPLOAD = re.compile(rf"[^/\\:]+{re.escape(_UPLOADS)}/[0-9a-f]{{12}}/[^/\\:]+")


def is_managed(source: StudySource) -> bool:
    """Whether the data and the model are built in or were uploaded.

    Only such a source is loaded by a page, since any other may name any file on this machine.
    """
    has_data = source.dataset in DATASETS or is_upload(source.data)
    is_from_hub = is_upload(source.data) and source.model.startswith(HUB_PREFIX)
    return has_data and (is_built_in(source.model) or is_upload(source.model) or is_from_hub)


def is_upload(name: str) -> bool:
    return bool(_UPLOAD.fullmatch(name))


def is_built_in(model: str) -> bool:
    return not model or model in MODEL_NAMES or glass_box.has_prefix(model)


def keep_upload(study: Path, name: str, content: bytes) -> str:
    """Copy an upload into the study's own folder. Returns its path from the study file."""
    safe_name = re.sub(r"[^\w .()-]+", "_", name).strip(". ")[-100:] or "upload"
    digest = hashlib.sha256(content).hexdigest()[:12]
    relative = PurePosixPath(study.with_suffix(_UPLOADS).name, digest, safe_name)
    with naming_write_errors(path := study.parent / relative):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, content)
    return str(relative)


def delete_unused_uploads(study: Path, source: StudySource) -> None:
    """Uploads that another study file in the folder names are kept, since it may be a copy."""
    others = b"".join(each.read_bytes() for each in study.parent.glob("*.toml") if each != study)
    used = f"{source.data} {source.model}".encode() + others
    for folder in study.with_suffix(_UPLOADS).glob("[0-9a-f]" * 12):
        if folder.name.encode() not in used:
            shutil.rmtree(folder, ignore_errors=True)


def reading_of(options: ReadOptions) -> dict[str, Any]:
    """Read options as a study file holds them."""
    written: dict[str, Any] = TypeAdapter(ReadOptions).dump_python(options, mode="json")
    usual = TypeAdapter(ReadOptions).dump_python(ReadOptions(), mode="json")
    return {key: value for key, value in written.items() if value != usual[key]}


def dataset_of(source: StudySource, folder: Path, progress: Progress = silent) -> Dataset:
    """The data set as its model sees it. A model is loaded only if it may rename the classes."""
    if not is_built_in(source.model):
        return load(source, folder, progress).dataset
    data = _data(source, folder, progress)
    return data if isinstance(data, Dataset) else assemble(data)


def load(
    source: StudySource, folder: Path, progress: Progress = silent, *, trust: bool = False
) -> TrainedModel:
    """Load the model with its data. Relative paths start at `folder`.

    Study files get shared, so a model that runs code is loaded only with `trust`.
    """
    name = source.model or None
    if is_managed(source) and source.model.startswith(HUB_PREFIX):
        network = read_hub_name(source.model, progress)
        return attach(source.model, network, _data(source, folder, progress), progress)
    if not is_built_in(source.model):
        if (path := folder / Path(source.model).expanduser()).exists():
            name = str(path.resolve())
        elif code.REFERENCE.fullmatch(source.model) and not (
            trust or source.model.startswith(HUB_PREFIX)
        ):
            raise StudyError(
                f"The model {source.model} is Python code. If you know where it comes from, "
                "add --trust."
            )
    data = _data(source, folder, progress)
    return model_for(data, name, stem=source.stem, progress=progress, trust=trust)


def _data(source: StudySource, folder: Path, progress: Progress) -> Dataset | ColumnRoles:
    if source.dataset:
        return load_dataset(source.dataset)
    return roles_for(folder / Path(source.data).expanduser(), _read_options(source), progress)


def _read_options(source: StudySource) -> ReadOptions:
    for key in source.reading.keys() - vars(ReadOptions()):
        raise StudyError(unknown("source.reading key", key, vars(ReadOptions())))
    try:
        return TypeAdapter(ReadOptions).validate_python(source.reading)
    except ValidationError as error:
        problem = error.errors()[0]
        raise StudyError(f"In source.reading.{problem['loc'][0]}: {problem['msg']}.") from error
