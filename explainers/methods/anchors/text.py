"""Anchors for text (Ribeiro, Singh and Guestrin 2018)."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core import limits
from explainers.core.results import Finding, Kind
from explainers.core.settings import (
    conditions_setting,
    samples_setting,
    setting,
    threshold_setting,
)
from explainers.maskers.base import Masker
from explainers.maskers.word_rules import coverage_details, word_rule
from explainers.methods.anchors import certified, published
from explainers.methods.anchors.certificate import Certificate, measure
from explainers.methods.anchors.precision import MaskPrecision
from explainers.methods.anchors.samplers import SAMPLERS, masker_of
from explainers.methods.base import Method
from explainers.models.mask_scorer import MaskScorer
from explainers.models.text_scorer import TextScorer

_MOST_STEPS_SHOWN = 12
_PUBLISHED_CHECK_SAMPLES = 2500
_PUBLISHED_CALLS_A_SAMPLE = 25


@dataclass(frozen=True)
class SearchSettings:
    threshold: float = threshold_setting()
    search: str = setting(
        "certified",
        "Search",
        "Ours proves its precision on fresh samples. The published one is KL-LUCB beam search.",
        ("certified", "published"),
    )
    n_samples: int = samples_setting(10_000, "The most fresh samples spent on one certificate.")
    max_conditions: int = conditions_setting(0, "conditions")
    beam: int = setting(
        1, "Beam", "How many anchors the published search keeps at each length.", (1, 2, 4), (1, 20)
    )


@dataclass(frozen=True)
class AnchorsSettings(SearchSettings):
    sampler: str = setting(
        "mask",
        "Replacement",
        "What takes a word's place: a token that the model does not know; a word with the same "
        "part of speech, or a similar one; or a language model's proposal.",
        SAMPLERS,
    )


def run(scorer: TextScorer, settings: AnchorsSettings, seed: int) -> Finding:
    return search(scorer, masker_of(scorer, settings.sampler), settings, seed)


def search(scorer: MaskScorer, masker: Masker, settings: SearchSettings, seed: int) -> Finding:
    estimator = MaskPrecision(scorer, masker, seed, settings.n_samples)
    threshold = settings.threshold
    longest = min(settings.max_conditions or estimator.size, estimator.size)
    if settings.search == "published":
        return _published(estimator, settings, longest)
    if certified.can_exhaust(estimator, settings.n_samples):
        anchor, certificate = certified.search_exhaustively(estimator, threshold, longest)
        return _finding(estimator, anchor, certificate, threshold, is_optimal=True)
    anchor, certificate = certified.search_greedily(
        estimator, threshold, longest, settings.n_samples
    )
    return _finding(estimator, anchor, certificate, threshold)


def try_anchor(
    scorer: TextScorer, settings: AnchorsSettings, seed: int, anchor: Sequence[int]
) -> Finding:
    """The figures of an anchor that somebody proposes."""
    estimator = MaskPrecision(scorer, masker_of(scorer, settings.sampler), seed, settings.n_samples)
    certificate = measure(estimator, anchor, settings.n_samples)
    return _finding(estimator, list(anchor), certificate, settings.threshold)


def _published(estimator: MaskPrecision, settings: SearchSettings, longest: int) -> Finding:
    threshold = settings.threshold
    budget = min(limits.PUBLISHED_SEARCH_CALLS, 2 * limits.MAX_MASK_CELLS // estimator.size)
    if estimator.is_low_budget:
        budget = min(budget, _PUBLISHED_CALLS_A_SAMPLE * settings.n_samples)
    with estimator.scorer.limited_to(budget):
        anchor, ending = published.search(estimator, threshold, longest, settings.beam, batch=10)
    certificate = measure(estimator, anchor, min(settings.n_samples, _PUBLISHED_CHECK_SAMPLES))
    notes = published.notes_on(ending, budget, met=certificate.precision >= threshold)
    if anchor and estimator.estimate([[]])[0] >= threshold:
        notes.append("The empty anchor seems to be enough already, so this one explains little.")
    finding = _finding(estimator, anchor, certificate, threshold, notes=notes)
    return dataclasses.replace(finding, details={**finding.details, "ending": ending})


def _finding(
    estimator: MaskPrecision,
    anchor: list[int],
    certificate: Certificate,
    threshold: float,
    *,
    is_optimal: bool = False,
    notes: Sequence[str] = (),
) -> Finding:
    parts, corpus = estimator.masker.parts, estimator.scorer.corpus
    rule = word_rule(parts, corpus, anchor, certificate.precision, certificate.interval, threshold)
    lengths = np.unique(np.linspace(0, len(anchor), _MOST_STEPS_SHOWN).round().astype(int)).tolist()
    if estimator.is_low_budget:
        lengths = [n for n in lengths[:-1] if frozenset(anchor[:n]) in estimator.estimates]
        lengths.append(len(anchor))
    precisions = [*estimator.estimate([anchor[:n] for n in lengths[:-1]]), certificate.precision]
    details = {
        "steps": [{"length": n, "precision": p} for n, p in zip(lengths, precisions, strict=True)],
        "samples": certificate.samples,
        **coverage_details(corpus),
    }
    said = certificate.notes(threshold, len(anchor), estimator.masker.unit)
    kind: Kind = "exact" if is_optimal else "estimated"
    return Finding(parts, kind, rule=rule, notes=(*said, *notes), details=details)


ANCHORS: Method[Any] = Method(
    name="anchors",
    title="Anchors",
    question="Which words are enough?",
    summary=(
        "An anchor is a set of words that, held fixed, keeps the prediction when each other word "
        "is replaced half the time. Its precision is how often the prediction survives, and its "
        "coverage is the share of the corpus that holds its words. The shortest one is wanted."
    ),
    formula=r"\min_A |A| \quad\text{with}\quad P(f(x) = f(\xi) \mid A \text{ intact}) \ge T",
    citation="Ribeiro, Singh and Guestrin (2018), “Anchors: High-Precision Model-Agnostic "
    "Explanations”",
    settings=AnchorsSettings,
    run=run,
    predicted_class_only=True,
    low_budget_samples=200,
    calls_per_sample=6,
)
