"""One prediction, put to methods and theories in any order with one shared cache."""

import dataclasses
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from explainers.core import limits, settings
from explainers.core.errors import ExplainError, InputError, NoTheory, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.results import Explanation, Finding, Outcome, Provenance, Verdict
from explainers.core.version import __version__
from explainers.data.dataset import Dataset, corpus_of
from explainers.evaluation.verdicts import judge
from explainers.inputs.corpus import Corpus
from explainers.inputs.text import Text
from explainers.inputs.word_rules import positions_named
from explainers.methods import anchors, method_named
from explainers.methods.base import Method
from explainers.models.adapters import Misread
from explainers.models.catalogue import TrainedModel, as_model
from explainers.models.scorer import Scorer
from explainers.models.subject import Subject
from explainers.theory import THEORIES
from explainers.theory.base import Request

T = TypeVar("T")
Given = Mapping[str, object]

MAX_SEED = 2**32 - 1
_LONG_RUN_FACTOR = 20


class Case:
    def __init__(
        self, model: object, instance: object, data: object = None, target: object = None
    ) -> None:
        if not isinstance(instance, str):
            raise InputError(
                f"The instance must be one text, as a string; this is a {type(instance).__name__}."
            )
        if data is None and isinstance(model, TrainedModel):
            data = model.dataset
        self.subject = Subject(as_model(model), Text(str(instance)), _corpus(data), target)

    def explain(
        self, name: str, given: Given, seed: int = 0, progress: Progress = silent
    ) -> Explanation:
        method, chosen = self._prepare(name, given)
        seed = checked_seed(seed)
        scorer = Scorer(self.subject, progress)
        finding = method.run(scorer, chosen, seed)
        return self._sign(method, finding, settings.record(chosen), seed, scorer)

    def expected(self, name: str, given: Given, progress: Progress = silent) -> Explanation:
        """`given` may hold the theory's own options beside the method's settings."""
        theory = THEORIES.get(method_named(name).name)
        if theory is None:
            raise NoTheory(f"No theory covers {method_named(name).title}.")
        own = settings.describe(theory.options)
        method, chosen = self._prepare(name, {k: v for k, v in given.items() if k not in own})
        options = settings.parse(theory.options, {k: given.get(k) for k in own}, "theory")
        scorer = Scorer(self.subject, progress)
        named = frozenset(key for key, value in given.items() if value is not None)
        finding = theory.run(Request(self.subject, scorer, named), chosen, options)
        recorded = settings.record(chosen) | settings.record(options)
        if "n_samples" not in named:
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
            verdict = Verdict("unknown", str(error))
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
        _, chosen = self._prepare(name, given)
        most = min(limits.MAX_SAMPLES, limits.MAX_MASK_CELLS // self.subject.masking.size)
        n_samples = min(_LONG_RUN_FACTOR * chosen.n_samples, most)
        return self.explain(name, {**given, "n_samples": n_samples}, seed ^ MAX_SEED, progress)

    def try_anchor(self, typed: str, given: Given, seed: int = 0) -> Explanation:
        """The precision and coverage of an anchor that somebody proposes."""
        method, chosen = self._prepare("anchors", given)
        scorer = Scorer(self.subject)
        positions = positions_named(self.subject.text, typed)
        finding = anchors.try_anchor(scorer, chosen, checked_seed(seed), positions)
        return self._sign(method, finding, settings.record(chosen), seed, scorer)

    def _prepare(self, name: str, given: Given) -> tuple[Method[Any], Any]:
        method, subject = method_named(name), self.subject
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
        if "scale" in used and (note := self.subject.output_note):
            content["notes"] += (note,)
        return Explanation(
            method.name,
            self.subject.target,
            self.subject.prediction(used.get("scale", "probability")),
            provenance=Provenance(used, seed, scorer.model_calls, __version__, kind),
            **content,
        )


def with_case(
    model: object, instance: object, data: object, target: object, work: Callable[[Case], T]
) -> T:
    """Do the work, and again if it turns out that a function's outputs were misread."""
    if data is None and isinstance(model, TrainedModel):
        data = model.dataset
    adapted = as_model(model)
    for _ in range(2):
        try:
            return work(Case(adapted, instance, data, target))
        except Misread:
            continue
    return work(Case(adapted, instance, data, target))


def _corpus(data: object) -> Corpus | None:
    if data is None or isinstance(data, Corpus):
        return data
    if isinstance(data, Dataset):
        return corpus_of(data)
    is_listed = isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping)
    texts = list(data) if is_listed and getattr(data, "ndim", 1) == 1 else []  # type: ignore[call-overload]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError(
            "For a text, `data` must be a data set of the catalogue or a list of texts, "
            "with at least one text and no missing values."
        )
    return Corpus(texts)


def checked_seed(seed: object) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise SettingsError(
            f"The seed must be a whole number from 0 to {MAX_SEED:,}, not {seed!r}."
        )
    return int(seed)
