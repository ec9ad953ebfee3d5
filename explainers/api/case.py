"""One prediction, put to methods and theories in any order with one shared cache."""

import dataclasses
import numbers
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from explainers.core import settings
from explainers.core.errors import ExplainError, InputError, NoTheory, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.prose import in_terms_of
from explainers.core.results import Explanation, Finding, Outcome, Provenance
from explainers.core.version import __version__
from explainers.evaluation.verdicts import judge, without_theory
from explainers.methods import method_named
from explainers.methods.base import Method
from explainers.models.adapters import Misread
from explainers.models.scorer import Scorer
from explainers.models.subject import Subject
from explainers.theory import THEORIES
from explainers.theory.base import Request

S = TypeVar("S", bound=Subject)
Given = Mapping[str, object]

MAX_SEED = 2**32 - 1


class Case(ABC, Generic[S]):
    subject: S

    @abstractmethod
    def scorer(self, progress: Progress = silent) -> Scorer: ...

    @abstractmethod
    def longer(self, used: Given) -> Given | None:
        """The settings of a long run, if the method has any samples to add."""

    def explain(
        self, name: str, given: Given, seed: int = 0, progress: Progress = silent
    ) -> Explanation:
        method, chosen = self._prepare(name, given)
        seed = checked_seed(seed)
        scorer = self.scorer(progress)
        finding = method.run(scorer, chosen, seed)
        return self._sign(method, finding, settings.record(chosen), seed, scorer)

    def expected(self, name: str, given: Given, progress: Progress = silent) -> Explanation:
        """`given` may hold the theory's own options beside the method's settings."""
        kind = self.subject.kind
        theory = THEORIES[kind].get(method_named(name, kind).name)
        if theory is None:
            raise NoTheory(f"No theory covers {method_named(name, kind).title} on a {kind}.")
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
        except Misread:
            raise
        except ExplainError as error:
            return Outcome(failure=str(error))
        used = found.provenance.settings
        published = None
        try:
            if found.provenance.kind == "exact" and "search" in used:
                published = self.explain(name, {**used, "search": "published"}, seed, progress)
            theory = self.expected(name, {**used, "max_calls": max_calls}, progress)
        except Misread:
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
        chosen = settings.parse(method.settings, given, method.title)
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
        return Explanation(
            method.name,
            self.subject.target,
            self.subject.prediction(used.get("scale", "probability")),
            provenance=Provenance(used, seed, scorer.model_calls, __version__, kind),
            **content,
        )


def checked_seed(seed: object) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise SettingsError(
            f"The seed must be a whole number from 0 to {MAX_SEED:,}, not {seed!r}."
        )
    return int(seed)
