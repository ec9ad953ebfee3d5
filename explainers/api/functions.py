"""explain, expected and compare."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from explainers.api.case import Case, checked_seed
from explainers.api.comparison import Comparison, by_field
from explainers.api.table_case import TableCase
from explainers.api.text_case import TextCase
from explainers.core.errors import InputError, SettingsError
from explainers.core.results import Explanation, InputKind
from explainers.core.settings import parse
from explainers.methods import method_named, methods_for
from explainers.models.adapters import FunctionModel, Misread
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
    `load_model`, or a glass-box model as a string. `instance` is a text, or a row as a Series or a
    one-row DataFrame. `data` is the reference corpus or rows. `target` is the class to explain:
    the predicted one by default.

    >>> explain("good and not bad", "good food", "anchors").rule.conditions
    ('good',)
    """
    return _with_case(
        model,
        instance,
        data,
        target,
        lambda c: c.explain(method, settings, seed),
        settings.get("scale"),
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

    >>> expected("weights: good 2", "good good food", "lime", scale="score").attribution.values
    (4.0, 0.0)
    """
    return _with_case(
        model, instance, data, target, lambda c: c.expected(method, settings), settings.get("scale")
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
) -> Comparison:
    """Run several methods (all by default) and their theories on one prediction.

    `settings` holds each method's own, by its name, and may hold its theory's `max_calls`.
    A method that fails leaves the others standing.

    >>> compare("good and not bad", "good food").verdicts["anchors"].status
    'exact'
    """
    kind = _kind_of(instance)
    methods = [methods] if isinstance(methods, str) else methods
    listed = methods_for(kind) if methods is None else methods
    names = list(dict.fromkeys(method_named(name, kind).name for name in listed))
    given = {method_named(name, kind).name: own for name, own in (settings or {}).items()}
    budgets = {}
    for name, own in given.items():
        if not isinstance(own, Mapping):
            raise SettingsError(f"The settings of {name} must be a dict, not {own!r}.")
        budgets[name] = parse(Options, {"max_calls": own.get("max_calls")}, "theory").max_calls
        given[name] = {key: value for key, value in own.items() if key != "max_calls"}
        parse(methods_for(kind)[name].settings, given[name], methods_for(kind)[name].title)
    seed = checked_seed(seed)

    def work(case: Case[Any]) -> Comparison:
        outcomes = {
            name: case.outcome(name, given.get(name, {}), seed, max_calls=budgets.get(name))
            for name in names
        }
        subject = case.subject
        return Comparison(
            subject.instance,
            subject.target,
            subject.prediction("probability"),
            subject.parts,
            **by_field(outcomes),
        )

    return _with_case(model, instance, data, target, work)


def _kind_of(instance: object) -> InputKind:
    if isinstance(instance, str):
        return "text"
    if isinstance(instance, Mapping) or getattr(instance, "ndim", 0) in (1, 2):
        return "table"
    raise InputError(
        "The instance must be one text, as a string, or one row, as a Series or a DataFrame; "
        f"this is a {type(instance).__name__}."
    )


def _with_case(
    model: object,
    instance: Any,
    data: object,
    target: object,
    work: Callable[[Case[Any]], T],
    scale: object = None,
) -> T:
    """Do the work, and again if it turns out that a function's outputs were misread."""
    case = TextCase if _kind_of(instance) == "text" else TableCase
    # A model of the catalogue stays as it is, because it brings its data set.
    model = model if isinstance(model, TrainedModel) else as_model(model)
    if isinstance(model, FunctionModel):
        model.expects_scores = scale == "score"
    while True:
        # A function's reading only ever widens, so this ends.
        with contextlib.suppress(Misread):
            return work(case(model, instance, data, target))
