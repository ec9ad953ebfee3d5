"""explain, expected and compare."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from explainers.api.budget import Clock, OutOfTime
from explainers.api.case import Case, Given, checked_seed
from explainers.api.comparison import Comparison, comparison_of
from explainers.api.image_case import SHARED, ImageCase
from explainers.api.table_case import TableCase
from explainers.api.text_case import TextCase
from explainers.core.errors import ExplainError, InputError, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.results import ONE, Explanation, InputKind, Outcome
from explainers.core.settings import parse
from explainers.evaluation.verdicts import without_theory
from explainers.maskers.image import is_image
from explainers.methods import method_named, methods_for
from explainers.methods.base import Method
from explainers.models.adapters import FunctionModel, OutputTypeChanged
from explainers.models.catalogue import TrainedModel, as_model
from explainers.theory.base import Options

T = TypeVar("T")


def explain(
    model: object,
    instance: object,
    method: str,
    data: object = None,
    target: object = None,
    seed: int = 0,
    **settings: object,
) -> Explanation:
    """Explain one prediction with one method.

    `model` is a scikit-learn pipeline, a function from a batch to class scores, a model from
    `load_model`, or a glass-box model as a string. `instance` is a text, a row as a Series or a
    one-row DataFrame, or an image as a PIL image, an array or a Path. `data` is the reference
    corpus or rows. `target` is the class to explain: the predicted one by default.

    >>> explain("good and not bad", "good food", "anchors").rule.conditions
    ('good',)
    """
    return with_case(
        model, instance, data, target, lambda c: c.explain(method, settings, seed), settings
    )


def expected(
    model: object,
    instance: object,
    method: str,
    data: object = None,
    target: object = None,
    **settings: object,
) -> Explanation:
    """What the method should return, by the strongest route that applies; or raise `NoTheory`.

    `details["route"]` names the route and its assumptions. For LIME this is the limit of infinite
    samples without ridge, or, given `n_samples`, the mean at that size with the ridge.
    `seconds` is accepted, as a method's setting, but only `max_calls` limits theory's work.

    >>> expected("weights: good 2", "good good food", "lime", scale="score").attribution.values
    (4.0, 0.0)
    """
    return with_case(
        model, instance, data, target, lambda c: c.expected(method, settings), settings
    )


def compare(
    model: object,
    instance: object,
    methods: Iterable[str] | None = None,
    data: object = None,
    target: object = None,
    seed: int = 0,
    *,
    settings: Mapping[str, Mapping[str, object]] | None = None,
    seconds: float | None = None,
    segments: object = None,
    fill: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Run several methods (all but L2X by default) and their theories on one prediction.

    `settings` holds each method's own, by its name, and may hold its theory's `max_calls`.
    `seconds` is a time budget for all together. `segments` and `fill` are for an image.
    `progress` is told the share that is done. A method that fails leaves the others standing.

    >>> compare("good and not bad", "good food").verdicts["anchors"].status
    'exact'
    """
    kind = kind_of_instance(instance, model, data)
    shared = {"segments": segments, "fill": fill}
    if kind != "image" and any(value is not None for value in shared.values()):
        raise SettingsError(f"segments and fill apply to an image, and not to {ONE[kind]}.")
    methods = [methods] if isinstance(methods, str) else methods
    listed = methods_for(kind) if methods is None else methods
    names = list(dict.fromkeys(method_named(name, kind).name for name in listed))
    given = {method_named(name, kind).name: own for name, own in (settings or {}).items()}
    budgets = {}
    for name, own in given.items():
        budgets[name], given[name] = _checked(method_named(name, kind), own)
    given = {name: given.get(name, {}) for name in names}
    seed = checked_seed(seed)
    clock = None if seconds is None else Clock(seconds, progress)

    def step(name: str) -> Progress:
        return lambda done: progress((names.index(name) + done) / len(names))

    def work(case: Case[Any]) -> Comparison:
        if clock:
            found = case.explain_within(clock, given, seed)
            outcomes = {n: _in_time(case, found[n], clock, budgets.get(n)) for n in names}
        else:
            outcomes = {n: case.outcome(n, given[n], seed, step(n), budgets.get(n)) for n in names}
        return comparison_of(case.subject, outcomes)

    return with_case(model, instance, data, target, work, shared)


def _checked(method: Method[Any], own: object) -> tuple[int, Given]:
    """One method's entry in `settings`: its theory's budget of calls, and the rest."""
    if not isinstance(own, Mapping):
        raise SettingsError(f"The settings of {method.name} must be a dict, not {own!r}.")
    max_calls = parse(Options, {"max_calls": own.get("max_calls")}, "theory").max_calls
    rest = {key: value for key, value in own.items() if key != "max_calls"}
    parse(method.settings, {k: v for k, v in rest.items() if k != "seconds"}, method.title)
    return max_calls, rest


def _in_time(
    case: Case[Any], found: Explanation | ExplainError, clock: Clock, max_calls: int | None
) -> Outcome:
    if isinstance(found, ExplainError):
        return Outcome(failure=str(found))
    try:
        return case.beside_theory(found, clock.watch(), max_calls)
    except OutOfTime:
        reason = f"The budget of {clock.seconds:g} s ran out before theory had its answer."
        return Outcome(found, no_theory=reason, verdict=without_theory(found, reason))


def kind_of_instance(instance: object, model: object, data: object) -> InputKind:
    """A matrix is a grey image unless it is one row, or comes with reference rows."""
    home = model.dataset.kind if isinstance(model, TrainedModel) else None
    is_matrix = isinstance(instance, np.ndarray) and instance.ndim == 2 and len(instance) > 1
    kind: InputKind
    if isinstance(instance, str):
        kind = "text"
    elif is_image(instance) or (is_matrix and data is None and home != "table"):
        kind = "image"
    elif isinstance(instance, Mapping) or getattr(instance, "ndim", 0) in (1, 2):
        kind = "table"
    else:
        raise InputError(
            "The instance must be one text, as a string; one row, as a Series or a DataFrame; or "
            f"one image, as a PIL image, an array or a Path. This is a {type(instance).__name__}."
        )
    if home and "image" in (home, kind) and home != kind:
        hint = " Pass a file's name as a Path." * (kind == "text")
        raise InputError(f"This model takes {ONE[home]}, and the instance is {ONE[kind]}.{hint}")
    return kind


def with_case(
    model: object,
    instance: Any,
    data: object,
    target: object,
    work: Callable[[Case[Any]], T],
    given: Given | None = None,
) -> T:
    """Do the work, and again if it turns out that a function's outputs were misread.

    Of the settings in `given`, the scale and those that fix an image's parts count here.
    """
    given = given or {}
    # A model of the catalogue stays as it is, because it brings its data set.
    model = model if isinstance(model, TrainedModel) else as_model(model)
    if isinstance(model, FunctionModel):
        model.expects_scores = given.get("scale") == "score"
    while True:
        # A function's reading only ever widens, so this ends.
        with contextlib.suppress(OutputTypeChanged):
            return work(case_of(model, instance, data, target, given))


def case_of(
    model: object,
    instance: Any,
    data: object = None,
    target: object = None,
    given: Given | None = None,
) -> Case[Any]:
    """The case for this kind of instance. `given` may fix an image's segments and fill."""
    kind = kind_of_instance(instance, model, data)
    if kind == "image":
        shared = {name: (given or {}).get(name) for name in SHARED}
        return ImageCase(model, instance, data, target, **shared)
    return (TextCase if kind == "text" else TableCase)(model, instance, data, target)
