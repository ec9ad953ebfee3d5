"""From what a caller passes to a `Problem`. This is the one place that chooses a masker."""

import contextlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from explainers.api.inputs import Convert, corpus_of, native, row_of
from explainers.core.errors import InputError, ModelError, SettingsError
from explainers.core.results import ONE, InputKind
from explainers.game.problem import Budget, Problem
from explainers.maskers.base import Masker
from explainers.maskers.image import is_image, prepare
from explainers.maskers.superpixels import ImageMasker
from explainers.maskers.table import TableMasker
from explainers.maskers.text import Text, TextMasker
from explainers.models.adapters import FunctionModel, OutputTypeChanged
from explainers.models.allowance import Allowance
from explainers.models.base import Model
from explainers.models.catalogue import TrainedModel, as_model, predictions_on_reference

T = TypeVar("T")

# The settings that belong to the problem and not to a method. All methods share them, so that
# their results align. Some apply to only one kind of input.
PROBLEM_SETTINGS: dict[str, InputKind | None] = {
    "segments": "image",
    "fill": "image",
    "feature_names": "table",
    "task": None,
    "tolerance": None,
    "decision_threshold": None,
}


def make_problem(
    model: object,
    instance: Any,
    data: object = None,
    target: object = None,
    settings: Mapping[str, object] | None = None,
    budget: Budget | None = None,
) -> Problem[Any]:
    """The arguments are those of `explain`. Of the settings, only the problem's own are read."""
    kind = kind_of_instance(instance, model, data)
    given, stored = problem_settings(kind, settings or {}), None
    if isinstance(model, TrainedModel):
        given = {**model.output_settings, **given}
        if data is None or data is model.dataset:
            data, stored = model.dataset, partial(predictions_on_reference, model)
    adapted = as_model(model).for_task(given.get("task"))
    masker, forms = _masker(kind, adapted, instance, data, given)
    budget = budget or Budget(Allowance(parent=adapted.allowance))
    failures = []
    for form in forms:
        try:
            return Problem(
                adapted.taking(form),
                masker,
                target,
                stored,
                tolerance=given.get("tolerance"),
                decision_threshold=given.get("decision_threshold"),
                budget=budget,
            )
        except OutputTypeChanged:
            raise
        except ModelError as error:
            failures.append(error)
    raise failures[0]


def with_problem(
    work: Callable[[Problem[Any]], T],
    model: object,
    instance: Any,
    data: object = None,
    target: object = None,
    settings: Mapping[str, object] | None = None,
    *,
    max_calls: object = None,
    is_timed: bool = False,
) -> T:
    """Do the work on the problem, and start again if a function's type of output changes.

    A function that returned only numbers in [0, 1] at first may turn out to return scores.
    """
    # A TrainedModel is left as it is, because it brings its data set.
    adapted = as_model(model)
    model = model if isinstance(model, TrainedModel) else adapted
    if isinstance(model, FunctionModel):
        model.outputs.expects_scores = (settings or {}).get("scale") == "score"
    budget = Budget(Allowance(max_calls, adapted.allowance), is_timed)
    while True:
        # The type only ever goes from labels to probabilities to scores, so this ends.
        with contextlib.suppress(OutputTypeChanged):
            return work(make_problem(model, instance, data, target, settings, budget))


def problem_settings(kind: InputKind, settings: Mapping[str, object]) -> dict[str, object]:
    """The problem's own among these settings, once it is checked that they apply."""
    given = {k: v for k, v in settings.items() if k in PROBLEM_SETTINGS and v is not None}
    for name in given:
        if (only := PROBLEM_SETTINGS[name]) and only != kind:
            raise SettingsError(f"{name} applies to {ONE[only]}, and not to {ONE[kind]}.")
    return given


def _masker(
    kind: InputKind, model: Model, instance: Any, data: object, given: Mapping[str, object]
) -> tuple[Masker, tuple[Convert, ...]]:
    if kind == "text":
        text = Text(str(instance))
        return TextMasker(text, corpus=corpus_of(data), mask_token=model.mask_token), (None,)
    if kind == "image":
        values, forms = native(instance)
        image = prepare(values, model.image_size, model.resize)
        return ImageMasker(image, given.get("segments"), given.get("fill")), forms
    row, forms = row_of(native(instance), data, given.get("feature_names"))
    unread = {row.table.keys[j] for j in model.unread_columns(row.table.keys)}
    groups = {group.name: set(group.columns) for group in row.table.groups}
    ignored = [j for j, c in enumerate(row.columns) if groups.get(c.name, {c.key}) <= unread]
    return TableMasker(row.ignoring(ignored)), forms


def kind_of_instance(instance: object, model: object, data: object) -> InputKind:
    """A matrix is a grey image, unless it is one row or comes with reference rows."""
    instance = native(instance).value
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
