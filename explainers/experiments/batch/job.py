"""What a batch does to each instance."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from explainers.api import runner
from explainers.api.comparison import comparison_of
from explainers.api.problems import make_problem, problem_settings, with_problem
from explainers.api.scoring import ScoreSettings, reruns, scores_of
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.results import InputKind, Outcome
from explainers.core.settings import Setting, as_json, checked_seed, describe, resolve
from explainers.core.version import __version__
from explainers.data.dataset import digest_of, instance_at, label_at
from explainers.experiments.batch.record import Record
from explainers.game.problem import Problem
from explainers.maskers.base import Masker
from explainers.methods import method_named, methods_for, registered
from explainers.methods.base import Method
from explainers.models.catalogue import TrainedModel, as_model, predictions_on_test, without_caches
from explainers.models.predictions import Predictions
from explainers.theory.base import Options

T = TypeVar("T")
Settings = Mapping[str, Mapping[str, Any]]

_DIGEST_LENGTH = 16
_MIXTURES = 200


@dataclass(frozen=True)
class Job:
    """`recipe` holds all that the results depend on. Every line of a batch file repeats it."""

    model: TrainedModel
    recipe: Mapping[str, Any]
    # A worker does not know these until it is sent them.
    plugins: tuple[Method, ...] = ()

    @property
    def methods(self) -> list[str]:
        return list(self.recipe["methods"])

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"model": without_caches(self.model)}

    def line(self, index: int) -> str:
        """One instance's results as JSON. Any error is recorded there, so the batch continues."""
        for plugin in self.plugins:
            registered(plugin)
        dataset = self.model.dataset
        instance = instance_at(dataset, index)
        blank = Record(index, label_at(dataset, index), self.recipe, names=dataset.names_of(index))
        try:
            return self._with_problem(instance, partial(self._fill, blank, instance)).to_line()
        except Exception as error:
            kind = "" if isinstance(error, ExplainError) else f"{type(error).__name__}: "
            return dataclasses.replace(blank, error=f"{kind}{error}").to_line()

    def _with_problem(self, instance: object, work: Callable[[Problem[Any]], T]) -> T:
        return with_problem(
            work,
            self.model,
            instance,
            settings=self.recipe.get("pictures") or self.recipe.get("texts"),
        )

    def _fill(self, blank: Record, instance: object, problem: Problem[Any]) -> Record:
        # For fair timings, each method gets a prediction cache of its own. That is needless on
        # the fast path, which caches nothing, and too costly with a slow model.
        may_share = problem.model.structure or problem.model.slow
        outcomes: dict[str, Outcome] = {}
        for name in self.methods:
            run = partial(self._run, name)
            outcomes |= run(problem) if may_share else self._with_problem(instance, run)
        seconds = {name: round(o.seconds, 6) for name, o in outcomes.items() if o.explanation}
        comparison = comparison_of(problem, outcomes)
        chosen = ScoreSettings(**{name: self.recipe[name] for name in describe(ScoreSettings)})
        again = {
            n: reruns(problem, each, chosen.runs) for n, each in comparison.explanations.items()
        }
        scores = scores_of(problem, comparison, again, chosen)
        return dataclasses.replace(blank, comparison=comparison, scores=scores, seconds=seconds)

    def _run(self, name: str, problem: Problem[Any]) -> dict[str, Outcome]:
        recipe = self.recipe
        given = {name: recipe["settings"].get(name, {})}
        return dict(runner.run(problem, given, recipe["seed"], with_references=recipe["theory"]))


def plan(
    model: TrainedModel,
    methods: Iterable[str] = (),
    settings: Settings | None = None,
    seed: int = 0,
    *,
    theory: bool = True,
    scoring: Mapping[str, object] | None = None,
    segments: str | None = None,
    fill: str | None = None,
    units: str | None = None,
) -> Job:
    """Validate the request. Equivalent requests give the same recipe."""
    texts = {"units": units} if units not in (None, "words") else {}
    masker_settings = {"segments": segments, "fill": fill}
    problem_settings(model.dataset.kind, masker_settings | texts)
    kind: InputKind | Masker = model.dataset.kind
    if kind == "image" or texts or model.dataset.text_columns or as_model(model).text_columns():
        # Trying the first instance refuses a bad value before anything is written.
        kind = make_problem(
            model, instance_at(model.dataset, 0), settings=masker_settings | texts
        ).masker
    asked = {method_named(name, kind).name for name in methods} or set(methods_for(kind))
    names = [name for name in methods_for(kind, on_request=True) if name in asked]
    changed = {}
    for name, given in (settings or {}).items():
        method = method_named(name, kind)
        if method.name not in names:
            raise SettingsError(f"There is a setting for {method.title}, which is not being run.")
        changed[method.name] = _changed(
            {**method.described_settings, **describe(Options)}, given, method.title
        )
    recipe = {
        "version": __version__,
        "data": digest_of(model.dataset)[:_DIGEST_LENGTH],
        "model": _digest_of_model(model),
        "methods": names,
        "settings": {name: changed[name] for name in names if changed.get(name)},
        "seed": checked_seed(seed),
        "theory": theory,
        **resolve(describe(ScoreSettings), scoring or {}, "score"),
    }
    if model.output_settings:
        recipe["output"] = dict(model.output_settings)
    if model.dataset.kind == "image":
        recipe["pictures"] = masker_settings
    if texts:
        recipe["texts"] = texts
    plugins = tuple(method for method in map(registered, names) if method.is_plugin)
    if plugins:
        recipe["plugins"] = {each.name: _digest_of_plugin(each) for each in plugins}
    return Job(model, recipe, plugins)


def _digest_of_plugin(method: Method) -> str:
    """Of its function's code, so that a batch does not resume after an edit."""
    code = method.run.args[0].__code__  # type: ignore[attr-defined]
    constants = [each for each in code.co_consts if isinstance(each, int | float | str)]
    return hashlib.sha256(repr((code.co_code, code.co_names, constants)).encode()).hexdigest()[
        :_DIGEST_LENGTH
    ]


def _changed(
    described: Mapping[str, Setting], given: Mapping[str, object], owner: str
) -> dict[str, Any]:
    chosen = resolve(described, given, owner)
    return as_json({name: v for name, v in chosen.items() if v != described[name].default})


def _digest_of_model(model: TrainedModel) -> str:
    """A hash of the model's name and predictions, so that it changes when the model is refitted."""
    digest = hashlib.sha256(repr((model.name, model.classes)).encode(errors="replace"))
    for outputs in filter(None, (predictions_on_test(model), _on_mixtures(model))):
        for table in vars(outputs).values():
            if table is not None:
                digest.update((np.round(np.asarray(table, dtype=float), 4) + 0.0).tobytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _on_mixtures(model: TrainedModel) -> Predictions | None:
    """Predictions on perturbed instances, where models that agree on real ones may differ."""
    adapted, some = as_model(model), model.dataset.test.instances[:_MIXTURES]
    if adapted.slow or model.dataset.kind == "image":
        return None
    if model.dataset.kind == "text":
        mixed = [" ".join(text.split()[::2]) for text in some]
    else:
        mixed = some.copy()
        for turn, name in enumerate(some.columns):
            mixed[name] = some[name].iloc[np.roll(range(len(some)), turn)].set_axis(some.index)
    try:
        return adapted.predict(mixed)
    except ExplainError:
        return None
