"""From what a caller passes to a `Problem`. This is the one place that chooses a masker."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from explainers.core.errors import InputError, SettingsError
from explainers.core.results import ONE, InputKind
from explainers.data.dataset import Dataset, reference_of
from explainers.game.problem import Problem
from explainers.maskers.corpus import Corpus
from explainers.maskers.image import is_image, prepare
from explainers.maskers.superpixels import ImageMasker
from explainers.maskers.table import Row, Table, TableMasker
from explainers.maskers.text import Text, TextMasker
from explainers.models.adapters import FunctionModel, OutputTypeChanged
from explainers.models.catalogue import TrainedModel, as_model, classes_on_reference

T = TypeVar("T")

# The settings that decide an image's parts. All methods share them, so that their results align.
IMAGE_SETTINGS = ("segments", "fill")


def make_problem(
    model: object,
    instance: Any,
    data: object = None,
    target: object = None,
    settings: Mapping[str, object] | None = None,
) -> Problem[Any]:
    """The arguments are those of `explain`. Of the settings, only the masker's are read."""
    kind = kind_of_instance(instance, model, data)
    own_data = isinstance(model, TrainedModel) and (data is None or data is model.dataset)
    if isinstance(model, TrainedModel) and own_data:
        data = model.dataset
    adapted = as_model(model)
    if kind == "image":
        segments, fill = ((settings or {}).get(name) for name in IMAGE_SETTINGS)
        image = prepare(instance, adapted.image_size)
        return Problem(adapted, ImageMasker(image, segments, fill), target)
    if kind == "text":
        corpus = _corpus(data)
        masker = TextMasker(Text(str(instance)), corpus=corpus, mask_token=adapted.mask_token)
        return Problem(adapted, masker, target)
    table = _table(data)
    row = Row(table, _cells(instance, table))
    row = row.ignoring(adapted.unread_columns([column.key for column in table.columns]))
    classes = None
    if isinstance(model, TrainedModel) and own_data:
        classes = partial(classes_on_reference, model)
    return Problem(adapted, TableMasker(row), target, classes)


def with_problem(
    work: Callable[[Problem[Any]], T],
    model: object,
    instance: Any,
    data: object = None,
    target: object = None,
    settings: Mapping[str, object] | None = None,
) -> T:
    """Do the work on the problem, and start again if a function's type of output changes.

    A function that returned only numbers in [0, 1] at first may turn out to return scores.
    """
    # A TrainedModel is left as it is, because it brings its data set.
    model = model if isinstance(model, TrainedModel) else as_model(model)
    if isinstance(model, FunctionModel):
        model.outputs.expects_scores = (settings or {}).get("scale") == "score"
    while True:
        # The type only ever goes from labels to probabilities to scores, so this ends.
        with contextlib.suppress(OutputTypeChanged):
            return work(make_problem(model, instance, data, target, settings))


def image_settings(kind: InputKind, segments: object, fill: object) -> dict[str, object]:
    """These two settings by name, once it is checked that they apply."""
    if kind != "image" and (segments is not None or fill is not None):
        raise SettingsError(f"segments and fill apply to an image, and not to {ONE[kind]}.")
    return {"segments": segments, "fill": fill} if kind == "image" else {}


def kind_of_instance(instance: object, model: object, data: object) -> InputKind:
    """A matrix is a grey image, unless it is one row or comes with reference rows."""
    expected = model.dataset.kind if isinstance(model, TrainedModel) else None
    is_matrix = isinstance(instance, np.ndarray) and instance.ndim == 2 and len(instance) > 1
    kind: InputKind
    if isinstance(instance, str):
        kind = "text"
    elif is_image(instance) or (is_matrix and data is None and expected != "table"):
        kind = "image"
    elif isinstance(instance, Mapping) or getattr(instance, "ndim", 0) in (1, 2):
        kind = "table"
    else:
        raise InputError(
            "The instance must be one text, as a string; one row, as a Series or a DataFrame; or "
            f"one image, as a PIL image, an array or a Path. This is a {type(instance).__name__}."
        )
    if expected and "image" in (expected, kind) and expected != kind:
        hint = " Pass a file's name as a Path." if kind == "text" else ""
        raise InputError(
            f"This model takes {ONE[expected]}, and the instance is {ONE[kind]}.{hint}"
        )
    return kind


def _corpus(data: object) -> Corpus | None:
    data = reference_of(data) if isinstance(data, Dataset) else data
    if data is None or isinstance(data, Corpus):
        return data
    texts = []
    if isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping):
        texts = list(data) if getattr(data, "ndim", 1) == 1 else []
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError(
            "For a text, `data` must be a data set of texts or a list of texts, "
            "with at least one text and no missing values."
        )
    return Corpus(texts)


def _table(data: object) -> Table:
    import pandas as pd

    data = reference_of(data) if isinstance(data, Dataset) else data
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = pd.DataFrame(data)
    if not isinstance(data, Table | pd.DataFrame):
        raise InputError("To explain a row, pass reference rows as `data`: a DataFrame like it.")
    return data if isinstance(data, Table) else Table(data)


def _cells(row: Any, table: Table) -> Any:
    import pandas as pd

    if isinstance(row, pd.DataFrame):
        if len(row) != 1:
            raise InputError(f"The instance must be one row, and this DataFrame has {len(row):,}.")
        return row.astype(object).iloc[0]
    if isinstance(row, np.ndarray):
        if row.size != len(table.columns):
            raise InputError(
                f"The row has {row.size} values, and the data {len(table.columns)} columns."
            )
        return pd.Series(row.ravel(), [column.key for column in table.columns])
    return pd.Series(row, dtype=object) if isinstance(row, Mapping) else row
