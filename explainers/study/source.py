"""The data and the model that a study file names."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from explainers.api.loading import model_for, roles_for
from explainers.core.errors import unknown
from explainers.core.progress import Progress, silent
from explainers.data.catalogue import DATASETS, load_dataset
from explainers.data.files.options import ReadOptions
from explainers.models import glass_box
from explainers.models.catalogue import MODEL_NAMES, TrainedModel
from explainers.models.files import code
from explainers.study.design import StudySource
from explainers.study.errors import StudyError


def is_in_catalogue(source: StudySource) -> bool:
    """Whether the data and the model are built in, so that loading opens no user's file."""
    return source.dataset in DATASETS and _is_built_in(source.model)


def load(
    source: StudySource, folder: Path, progress: Progress = silent, *, trust: bool = False
) -> TrainedModel:
    """Load the model with its data. Relative paths start at `folder`.

    Study files get shared, so a model that runs code is loaded only with `trust`.
    """
    model = source.model or None
    if not _is_built_in(source.model):
        if (path := folder / Path(source.model).expanduser()).exists():
            model = str(path.resolve())
        elif code.REFERENCE.fullmatch(source.model) and not (
            trust or source.model.startswith("hf:")
        ):
            raise StudyError(
                f"The model {source.model} is Python code. If you know where it comes from, "
                "add --trust."
            )
    if source.dataset:
        dataset = load_dataset(source.dataset)
        return model_for(dataset, model, stem=source.stem, progress=progress, trust=trust)
    roles = roles_for(folder / Path(source.data).expanduser(), _read_options(source), progress)
    return model_for(roles, model, stem=source.stem, progress=progress, trust=trust)


def _is_built_in(model: str) -> bool:
    return not model or model in MODEL_NAMES or glass_box.has_prefix(model)


def _read_options(source: StudySource) -> ReadOptions:
    for key in source.reading.keys() - vars(ReadOptions()):
        raise StudyError(unknown("source.reading key", key, vars(ReadOptions())))
    try:
        return TypeAdapter(ReadOptions).validate_python(source.reading)
    except ValidationError as error:
        problem = error.errors()[0]
        raise StudyError(f"In source.reading.{problem['loc'][0]}: {problem['msg']}.") from error
