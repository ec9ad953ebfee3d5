"""One prediction, put to methods and theories in any order with one shared cache."""

import dataclasses
import numbers
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Generic, TypeVar

from explainers.api import budget
from explainers.core import settings
from explainers.core.errors import ExplainError, InputError, NoTheory, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.prose import in_terms_of
from explainers.core.results import ONE, Explanation, Finding, Outcome, Provenance
from explainers.core.version import __version__
from explainers.evaluation.verdicts import judge, without_theory
from explainers.methods import method_named
from explainers.methods.anchors.samplers import SLOW_SAMPLERS
from explainers.methods.base import Method
from explainers.models.adapters import OutputTypeChanged
from explainers.models.scorer import Scorer
from explainers.models.subject import Subject
from explainers.theory import THEORIES
from explainers.theory.base import Request

S = TypeVar("S", bound=Subject)
Given = Mapping[str, object]

MAX_SEED = 2**32 - 1

_FEWEST_SAMPLES = 20


class Case(ABC, Generic[S]):
    subject: S

    # Settings that were fixed with the case, for all methods. Every result records them.
    shared: Given = MappingProxyType({})

    @abstractmethod
    def scorer(self, progress: Progress = silent) -> Scorer: ...

    @abstractmethod
    def longer(self, used: Given) -> Given | None:
        """The settings of a long run, if the method has any samples to add."""

    def explain(
        self, name: str, given: Given, seed: int = 0, progress: Progress = silent
    ) -> Explanation:
        """`given` may hold a time budget, `seconds`, beside the method's settings."""
        if given.get("seconds") is not None:
            clock = budget.Clock(given["seconds"], progress)
            (found,) = self.explain_within(clock, {name: given}, seed).values()
            if isinstance(found, ExplainError):
                raise found
            return found
        method, chosen = self._prepare(name, given)
        seed = checked_seed(seed)
        scorer = self.scorer(progress)
        if self.is_slow(vars(chosen)) and method.low_budget_samples:
            scorer.planned_calls = method.calls_per_sample * chosen.n_samples
        finding = method.run(scorer, chosen, seed)
        return self._sign(method, finding, settings.record(chosen), seed, scorer)

    def explain_within(
        self, clock: budget.Clock, given: Mapping[str, Given], seed: int
    ) -> dict[str, Explanation | ExplainError]:
        """The best that these methods can do in one budget, each with its settings by its name."""
        self.subject.is_hurried = True
        ladders, refused = {}, {}
        for name, own in given.items():
            try:
                ladders[name] = [
                    partial(self.explain, name, r, seed) for r in self.rungs(name, own)
                ]
            except ExplainError as error:
                refused[name] = error
        found = budget.best_within(clock, ladders) | refused
        return {name: found[name] for name in given}

    def rungs(self, name: str, given: Given) -> list[Given]:
        """Settings with ever more samples, ending in the given ones."""
        method, chosen = self._prepare(name, given)
        used = settings.record(chosen)
        if "n_samples" not in used or method.on_request:
            return [used]
        fewest = max(_FEWEST_SAMPLES, (method.low_budget_samples or used["n_samples"]) // 16)
        return [used | {"n_samples": n} for n in budget.sample_sizes(used["n_samples"], fewest)]

    def is_slow(self, given: Given) -> bool:
        return self.subject.model.slow or given.get("sampler") in SLOW_SAMPLERS

    def expected(self, name: str, given: Given, progress: Progress = silent) -> Explanation:
        """`given` may hold the theory's own options beside the method's settings."""
        kind = self.subject.kind
        theory = THEORIES[kind].get(method_named(name, kind).name)
        if theory is None:
            raise NoTheory(f"No theory covers {method_named(name, kind).title} on {ONE[kind]}.")
        own = settings.describe(theory.options)
        method, chosen = self._prepare(name, {k: v for k, v in given.items() if k not in own})
        options = settings.parse(theory.options, {k: given.get(k) for k in own}, "theory")
        scorer = self.scorer(progress)
        named = frozenset(key for key, value in given.items() if value is not None)
        finding = theory.run(Request(self.subject, scorer, named), chosen, options)
        recorded = settings.record(chosen) | settings.record(options)
        if "n_samples" in recorded and "n_samples" not in named:
            recorded["n_samples"] = None
        return self._sign(method, finding, recorded, None, scorer)

    def outcome(
        self,
        name: str,
        given: Given,
        seed: int = 0,
        progress: Progress = silent,
        max_calls: int | None = None,
    ) -> Outcome:
        """All that a card shows. A failure is recorded, so that it leaves other cards standing."""
        try:
            found = self.explain(name, given, seed, progress)
        except OutputTypeChanged:
            raise
        except ExplainError as error:
            return Outcome(failure=str(error))
        return self.beside_theory(found, progress, max_calls)

    def beside_theory(
        self, found: Explanation, progress: Progress = silent, max_calls: int | None = None
    ) -> Outcome:
        name, seed = found.method, found.provenance.seed or 0
        # A method that could not use a setting says what it used instead.
        used = {**found.provenance.settings, **found.details.get("instead", {})}
        published = None
        try:
            if found.provenance.kind == "exact" and "search" in used:
                published = self.explain(name, {**used, "search": "published"}, seed, progress)
            theory = self.expected(name, {**used, "max_calls": max_calls}, progress)
        except OutputTypeChanged:
            raise
        except ExplainError as error:
            verdict = without_theory(found, str(error))
            calls = error.calls_needed if isinstance(error, NoTheory) else 0
            return Outcome(
                found,
                no_theory=str(error),
                verdict=verdict,
                published=published,
                calls_needed=calls,
            )
        return Outcome(found, theory, verdict=judge(found, theory), published=published)

    def long_run(self, name: str, given: Given, seed: int, progress: Progress) -> Explanation:
        """An estimate from far more samples and another seed, for where no theory applies."""
        used = settings.record(self._prepare(name, given)[1])
        return self.explain(name, {**used, **(self.longer(used) or {})}, seed ^ MAX_SEED, progress)

    def _prepare(self, name: str, given: Given) -> tuple[Method[Any], Any]:
        method, subject = method_named(name, self.subject.kind), self.subject
        own = {k: v for k, v in given.items() if k != "seconds" and k not in self.shared}
        if own.get("n_samples") is None and method.low_budget_samples and self.is_slow(own):
            own["n_samples"] = method.low_budget_samples
        chosen = settings.parse(method.settings, own, method.title)
        if method.predicted_class_only and subject.target_index != subject.predicted:
            raise InputError(
                f"{method.title} explains only the predicted class, which is "
                f"“{subject.model.classes[subject.predicted]}” and not “{subject.target}”."
            )
        if getattr(chosen, "scale", subject.scales[0]) not in subject.scales:
            chosen = dataclasses.replace(chosen, scale=subject.scales[0])
        return method, chosen

    def _sign(
        self,
        method: Method[Any],
        finding: Finding,
        used: dict[str, Any],
        seed: int | None,
        scorer: Scorer,
    ) -> Explanation:
        content = dict(vars(finding))
        kind = content.pop("kind")
        if finding.rule:
            content["notes"] = tuple(in_terms_of(method.name, note) for note in finding.notes)
        subject = self.subject
        caveat = subject.model.caveat(subject.target_index, subject.predicted)
        content["notes"] += tuple(filter(None, ["scale" in used and subject.output_note, caveat]))
        content["notes"] += subject.notes
        used = {**used, **self.shared}
        return Explanation(
            method.name,
            self.subject.target,
            self.subject.prediction(used.get("scale", "probability")),
            provenance=Provenance(used, seed, scorer.model_calls, __version__, kind),
            segments=subject.segments,
            **content,
        )


def checked_seed(seed: object) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise SettingsError(
            f"The seed must be a whole number from 0 to {MAX_SEED:,}, not {seed!r}."
        )
    return int(seed)
