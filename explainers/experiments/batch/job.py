"""What a batch does to each instance."""

import dataclasses
import hashlib
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from explainers.api.case import Case, checked_seed
from explainers.api.comparison import comparison_of
from explainers.api.functions import with_case
from explainers.api.image_case import ImageCase
from explainers.api.scoring import ScoreSettings, reruns, scores_of
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.results import ONE, Outcome
from explainers.core.settings import describe, parse, record
from explainers.core.version import __version__
from explainers.data.dataset import Dataset, digest_of, instance_at
from explainers.evaluation.verdicts import without_theory
from explainers.experiments.batch.record import Record
from explainers.methods import method_named, methods_for
from explainers.models.adapters import OutputTypeChanged
from explainers.models.catalogue import TrainedModel, as_model, predictions_on_test
from explainers.models.predictions import Predictions
from explainers.theory.base import Options

T = TypeVar("T")
Settings = Mapping[str, Mapping[str, Any]]

_NO_THEORY = "Theory was not asked for."
_DIGEST_LENGTH = 16
_MIXTURES = 200


@dataclass(frozen=True)
class Job:
    """`recipe` holds all that the results depend on. Every line of a batch file repeats it."""

    model: TrainedModel
    recipe: Mapping[str, Any]

    @property
    def methods(self) -> list[str]:
        return list(self.recipe["methods"])

    def line(self, index: int) -> str:
        """Whatever goes wrong with one instance is recorded, so that the batch goes on."""
        instance, label = numbered(self.model.dataset, index)
        blank = Record(index, label, self.recipe)
        try:
            return self._with_case(instance, partial(self._fill, blank, instance)).to_line()
        except Exception as error:
            kind = "" if isinstance(error, ExplainError) else f"{type(error).__name__}: "
            return dataclasses.replace(blank, error=f"{kind}{error}").to_line()

    def _with_case(self, instance: object, work: Callable[[Case[Any]], T]) -> T:
        return with_case(self.model, instance, None, None, work, self.recipe.get("pictures"))

    def _fill(self, blank: Record, instance: object, case: Case[Any]) -> Record:
        # A method that found another's answers cached would seem quick. The fast path caches
        # nothing, and with a slow model the sharing is worth more than fair times.
        may_share = case.subject.model.structure or case.subject.model.slow
        outcomes, seconds = {}, {}
        for name in self.methods:
            run = partial(self._timed, name)
            outcomes[name], taken = run(case) if may_share else self._with_case(instance, run)
            if outcomes[name].explanation:
                seconds[name] = round(taken, 6)
        comparison = comparison_of(case.subject, outcomes)
        chosen = ScoreSettings(**{name: self.recipe[name] for name in describe(ScoreSettings)})
        again = {n: reruns(case, each, chosen.runs) for n, each in comparison.explanations.items()}
        scores = scores_of(case, comparison, again, chosen)
        return dataclasses.replace(blank, comparison=comparison, scores=scores, seconds=seconds)

    def _timed(self, name: str, case: Case[Any]) -> tuple[Outcome, float]:
        given = dict(self.recipe["settings"].get(name, {}))
        max_calls = given.pop("max_calls", None)
        start = time.perf_counter()
        try:
            found = case.explain(name, given, self.recipe["seed"])
        except OutputTypeChanged:
            raise
        except ExplainError as error:
            return Outcome(failure=str(error)), 0.0
        taken = time.perf_counter() - start
        if self.recipe["theory"]:
            return case.beside_theory(found, max_calls=max_calls), taken
        verdict = without_theory(found, _NO_THEORY)
        return Outcome(found, no_theory=_NO_THEORY, verdict=verdict), taken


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
) -> Job:
    """Check everything before any work. Two ways of asking for the same give one recipe."""
    kind = model.dataset.kind
    asked = {method_named(name, kind).name for name in methods} or set(methods_for(kind))
    names = [name for name in methods_for(kind, on_request=True) if name in asked]
    changed = {}
    for name, given in (settings or {}).items():
        method = method_named(name, kind)
        if method.name not in names:
            raise SettingsError(f"There is a setting for {method.title}, which is not being run.")
        own = {key: value for key, value in given.items() if key != "max_calls"}
        changed[method.name] = _changed(method.settings, own, method.title)
        changed[method.name] |= _changed(Options, {"max_calls": given.get("max_calls")}, "theory")
    recipe = {
        "version": __version__,
        "data": digest_of(model.dataset)[:_DIGEST_LENGTH],
        "model": _digest_of_model(model),
        "methods": names,
        "settings": {name: changed[name] for name in names if changed.get(name)},
        "seed": checked_seed(seed),
        "theory": theory,
        **record(parse(ScoreSettings, scoring or {}, "score")),
    }
    if kind == "image":
        # Trying the first image refuses a bad value before anything is written.
        ImageCase(model, instance_at(model.dataset, 0), segments=segments, fill=fill)
        recipe["pictures"] = {"segments": segments, "fill": fill}
    elif segments or fill:
        raise SettingsError(f"segments and fill apply to an image, and not to {ONE[kind]}.")
    return Job(model, recipe)


def numbered(dataset: Dataset, index: int) -> tuple[Any, str]:
    """An instance and its true class. The training instances are numbered after the test ones."""
    if index >= len(dataset.test):
        index -= len(dataset.test)
        dataset = dataclasses.replace(dataset, test=dataset.train)
    return instance_at(dataset, index), dataset.test.labels[index]


def _changed(settings: type, given: Mapping[str, object], owner: str) -> dict[str, Any]:
    usual, chosen = record(settings()), record(parse(settings, given, owner))
    return {name: value for name, value in chosen.items() if value != usual[name]}


def _digest_of_model(model: TrainedModel) -> str:
    """A model is known by its name and its answers, so one that was retrained counts as another."""
    digest = hashlib.sha256(repr((model.name, model.classes)).encode(errors="replace"))
    for outputs in filter(None, (predictions_on_test(model), _on_mixtures(model))):
        for table in vars(outputs).values():
            if table is not None:
                digest.update((np.round(np.asarray(table, dtype=float), 4) + 0.0).tobytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _on_mixtures(model: TrainedModel) -> Predictions | None:
    """Two models may agree on every real instance, and still differ where methods look."""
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
