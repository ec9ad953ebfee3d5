"""The input that a user's model declares: its kind, columns and categories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from explainers.core.results import InputKind
from explainers.models.adapters import boosters
from explainers.models.adapters.features import branches, fitted_names, names_read, only_text_column
from explainers.models.files.onnx_model import OnnxModel
from explainers.models.neural.classifiers import Classifier
from explainers.models.structure.pipelines import own_name, steps_of

_BOOSTERS = ("xgboost", "lightgbm")


@dataclass(frozen=True)
class InputSchema:
    """A field is None if the model does not declare it.

    `categories` has the values that a column was fitted on, by its name or its position.
    """

    kind: InputKind | None = None
    columns: Sequence[str] | None = None
    width: int | None = None
    categories: Mapping[str | int, Sequence[Any]] = field(default_factory=dict)
    wants_category_type: bool = False
    text_column: str | None = None


def schema_of(model: Any) -> InputSchema:
    if isinstance(model, OnnxModel):
        if model.kind != "table" or len(model.inputs) == 1:
            return InputSchema(model.kind, width=model.width if model.kind == "table" else None)
        words = [name for name, (dtype, _) in model.inputs.items() if dtype == "object"]
        known = dict.fromkeys(words if model.graph.categories else (), model.graph.categories)
        return InputSchema("table", list(model.inputs), categories={**known})
    if isinstance(model, Classifier):
        return InputSchema(model.kind)
    first = steps_of(model)[0]
    if own_name(first).endswith("Vectorizer") and own_name(first) != "DictVectorizer":
        return InputSchema("text")
    if name := only_text_column(first):
        return InputSchema("text", text_column=name)
    width = getattr(first, "n_features_in_", None)
    if width is None:
        return InputSchema()
    keys: list[str | int] = [*fitted_names(first)] or list(range(width))
    categories, names = dict(_categories(model, keys)), names_read(first)
    is_booster = type(first).__module__.startswith((*_BOOSTERS, boosters.__name__))
    return InputSchema("table", names or None, None if names else width, categories, is_booster)


def _categories(model: Any, keys: Sequence[str | int]) -> Iterator[tuple[str | int, list[Any]]]:
    """From the first encoder that each column meets, if nothing but an imputer comes before."""
    step: Any = next((step for step in steps_of(model) if own_name(step) != "SimpleImputer"), None)
    if own_name(step) == "ColumnTransformer" and step.n_features_in_ == len(keys):
        for inner, picked in branches(step, keys):
            yield from _categories(inner, picked)
    elif own_name(step).endswith("Encoder") and len(getattr(step, "categories_", ())) == len(keys):
        yield from zip(keys, (each.tolist() for each in step.categories_), strict=True)
