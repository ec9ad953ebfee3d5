"""The input that a user's model declares: its kind, its columns, and what each column holds."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from explainers.core.results import InputKind
from explainers.models.adapters.boosters import as_estimator
from explainers.models.adapters.features import (
    fitted_names,
    fitted_width,
    names_read,
    only_text_column,
)
from explainers.models.dates import as_years
from explainers.models.files.onnx_model import OnnxModel
from explainers.models.neural.classifiers import Classifier
from explainers.models.neural.tensors import is_module
from explainers.models.structure.ensembles.xgboost_trees import category_codes
from explainers.models.structure.pipelines import library_of, own_name, steps_of


@dataclass(frozen=True)
class Declared:
    """What a model takes in one column.

    `categories` are those that it was fitted on, if it stores them. NaN is among them if it takes
    missing values. A booster tells categories from numbers by pandas' `category` type alone.
    An ONNX graph has `candidates`: its encoders' lists, one of which is this column's.
    """

    kind: Literal["number", "category", "date", "text"]
    categories: Sequence[Any] = ()
    needs_category_type: bool = False
    candidates: Sequence[Sequence[Any]] = ()


_NUMBER = Declared("number")
# An entry for each of a step's columns, which is None where the step does not say.
_Declarations = list[Declared | None]


@dataclass(frozen=True)
class InputSchema:
    """A field is None if the model does not declare it.

    `declared` is by a column's name or position, and `otherwise` is for any other column.
    LightGBM may store lists of categories without their columns: those are `unplaced`.
    """

    kind: InputKind | None = None
    columns: Sequence[str] | None = None
    width: int | None = None
    declared: Mapping[str | int, Declared] = field(default_factory=dict)
    otherwise: Declared | None = None
    unplaced: Sequence[Declared] = ()
    text_column: str | None = None
    model: Any = field(default=None, repr=False)


def schema_of(model: Any) -> InputSchema:
    schema = _schema_of(model)
    # A method such as `pipeline.predict_proba` takes what its owner does.
    if (owner := getattr(model, "__self__", None)) is not None:
        of_owner = _schema_of(as_estimator(owner))
        schema = of_owner if of_owner.columns else schema
    return replace(schema, model=model)


def _schema_of(model: Any) -> InputSchema:
    if isinstance(model, OnnxModel):
        return _of_graph(model)
    if isinstance(model, Classifier):
        return InputSchema(model.kind)
    if is_module(model):
        return InputSchema(otherwise=_NUMBER)
    steps = steps_of(model)
    if _is_vectoriser(steps[0]):
        return InputSchema("text")
    if name := only_text_column(steps[0]):
        return InputSchema("text", text_column=name)
    width = fitted_width(steps[0])
    if width is None:
        return InputSchema(declared=_behind_code(steps))
    keys: list[str | int] = [*fitted_names(steps[0])] or list(range(width))
    found = {key: each for key, each in zip(keys, _declared(steps, width), strict=True) if each}
    names = names_read(steps[0])
    return InputSchema(
        "table",
        names or None,
        None if names else width,
        found or _behind_code(steps),
        unplaced=_lightgbm_categories(steps[0])[1] if _is_lightgbm(steps[0]) else (),
    )


def _of_graph(model: OnnxModel) -> InputSchema:
    if model.kind != "table":
        return InputSchema(model.kind)
    words = [name for name, (dtype, _) in model.inputs.items() if dtype == "object"]
    if len(model.inputs) == 1:
        return InputSchema("table", width=model.width, otherwise=None if words else _NUMBER)
    lists = [each for each in model.graph.categories if each and isinstance(each[0], str)]
    known = Declared("category", candidates=lists)
    return InputSchema("table", list(model.inputs), None, dict.fromkeys(words, known), _NUMBER)


def _behind_code(steps: Sequence[Any]) -> dict[str | int, Declared]:
    """The user's own step may hand a column on as it is, to a booster that needs its type."""
    names = fitted_names(steps[-1])
    return {
        name: replace(each, categories=())
        for name, each in zip(names, _declared(steps[-1:], len(names)), strict=True)
        if each and each.needs_category_type
    }


# scikit-learn


def _declared(steps: Sequence[Any], width: int) -> _Declarations:
    """From the first step that each column meets, apart from those that hand it on."""
    unknown: _Declarations = [None] * width
    if not steps or fitted_width(steps[0]) not in (None, width):
        return unknown
    step, rest, name = steps[0], steps[1:], own_name(steps[0])
    if _hands_on(step):
        return _declared(rest, width)
    if name == "FunctionTransformer":
        return [Declared("date")] * width if step.func is as_years else unknown
    if name == "ColumnTransformer":
        return _of_branches(step, rest)
    if name == "SimpleImputer":
        return [_imputed(step, each) for each in _declared(rest, width)]
    if name.endswith("Encoder") and len(getattr(step, "categories_", ())) == width:
        return [Declared("category", each.tolist()) for each in step.categories_]
    if _is_vectoriser(step):
        return [Declared("text")] * width
    if members := _members_of(step):
        return _merged((_declared(steps_of(each), width) for each in members), width)
    if name.startswith("HistGradientBoosting") and getattr(step, "_preprocessor", None):
        found = _of_branches(step._preprocessor, ())
        return [_with_missing(each, math.nan) if each else _NUMBER for each in found]
    if _is_lightgbm(step):
        placed = _lightgbm_categories(step)[0]
        return [placed.get(j, _NUMBER) for j in range(width)]
    if hasattr(step, "get_booster"):
        return _of_xgboost(step.get_booster(), width)
    if library_of(catboost := getattr(step, "catboost", step)) == "catboost":
        kinds = dict.fromkeys(catboost.get_cat_feature_indices(), Declared("category"))
        kinds |= dict.fromkeys(catboost.get_text_feature_indices(), Declared("text"))
        return [kinds.get(j, _NUMBER) for j in range(width)]
    return [_NUMBER] * width if name else unknown


def _hands_on(step: Any) -> bool:
    if isinstance(step, str):
        return step == "passthrough"
    return own_name(step) == "FunctionTransformer" and step.func is None


def _is_vectoriser(step: Any) -> bool:
    return own_name(step).endswith("Vectorizer") and own_name(step) != "DictVectorizer"


def _of_branches(step: Any, rest: Sequence[Any]) -> _Declarations:
    """A column that a ColumnTransformer passes through is declared by the steps after it."""
    after = _declared(rest, max(span.stop for span in step.output_indices_.values()))
    branches = []
    for name, inner, _ in step.transformers_:
        picked = step._transformer_to_input_indices[name]
        if len(picked) and not (isinstance(inner, str) and inner == "drop"):
            is_passed = _hands_on(inner)
            found = (
                after[step.output_indices_[name]]
                if is_passed
                else _declared(steps_of(inner), len(picked))
            )
            by_position = dict(zip(picked, found, strict=True))
            branches.append([by_position.get(j) for j in range(step.n_features_in_)])
    return _merged(branches, step.n_features_in_)


def _members_of(step: Any) -> list[Any]:
    """The models inside a wrapper that gives each of them its input as it is."""
    name = own_name(step)
    if name == "CalibratedClassifierCV":
        return [each.estimator for each in step.calibrated_classifiers_]
    if name == "TransformedTargetRegressor":
        return [step.regressor_]
    if name == "FeatureUnion":
        return [each for _, each in step.transformer_list if not isinstance(each, str)]
    is_ensemble = name.startswith(("Voting", "Stacking", "OneVsRest", "MultiOutput"))
    return list(step.estimators_) if is_ensemble else []


def _merged(branches: Iterable[_Declarations], width: int) -> _Declarations:
    """Where several branches read a column, it has the categories of them all."""
    merged: _Declarations = [None] * width
    for branch in branches:
        for j, (known, new) in enumerate(zip(merged, branch, strict=True)):
            if known and new and known.kind == new.kind == "category":
                needs_type = known.needs_category_type or new.needs_category_type
                merged[j] = Declared("category", [*known.categories, *new.categories], needs_type)
            elif new and (known is None or new.kind == "category"):
                merged[j] = new
    return merged


def _imputed(imputer: Any, after: Declared | None) -> Declared | None:
    if after and after.kind == "category":
        return _with_missing(after, imputer.missing_values)
    return _NUMBER if imputer.strategy in ("mean", "median") else after


def _with_missing(declared: Declared, missing: Any) -> Declared:
    return replace(declared, categories=[*declared.categories, missing])


# Boosters


def _booster_column(categories: Sequence[Any]) -> Declared:
    return Declared("category", [*categories, math.nan] if categories else (), True)


def _is_lightgbm(step: Any) -> bool:
    return hasattr(getattr(step, "booster_", None), "pandas_categorical")


def _lightgbm_categories(step: Any) -> tuple[dict[int, Declared], list[Declared]]:
    """The columns of categories by their positions, or else the lists that have none.

    There is a list for each column of type `category`, but not every such column is marked.
    """
    lists = [_booster_column(each) for each in step.booster_.pandas_categorical or ()]
    saved = step.booster_.model_to_string(num_iteration=1) if lists else ""
    # A number's entry is a range in brackets, and that of a column without splits is "none".
    entries = re.search(r"^feature_infos=(.*)$", saved, re.M)
    described = enumerate(entries[1].split() if entries else ())
    positions = [j for j, entry in described if not entry.startswith(("[", "none"))]
    if len(positions) != len(lists):
        return {}, lists
    return dict(zip(positions, lists, strict=True)), []


def _of_xgboost(booster: Any, width: int) -> _Declarations:
    # Fitted on an array, it has seen codes, and takes them as numbers.
    if "c" not in (booster.feature_types or ()) or not booster.feature_names:
        return [_NUMBER] * width
    learner = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    stored = learner.get("gbtree", learner)["model"].get("cats", {}).get("enc", [])
    found: _Declarations = []
    for j, kind in enumerate(booster.feature_types):
        names = list(category_codes(stored[j])) if stored and kind == "c" else []
        # Before 3.1 no names are stored, and since then those with accents may be cut short.
        is_whole = all(str(name).isascii() for name in names)
        found.append(_booster_column(names if is_whole else ()) if kind == "c" else _NUMBER)
    return found
