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
    sampler_setting,
    samples_setting,
    setting,
    threshold_setting,
)
from explainers.inputs.replacements import same_tag_pools
from explainers.inputs.word_rules import coverage_details, word_rule
from explainers.methods.anchors import certified, published
from explainers.methods.anchors.certificate import Certificate, measure
from explainers.methods.anchors.trials import TextTrials
from explainers.methods.base import Method
from explainers.models.text_scorer import TextScorer

_MOST_STEPS_SHOWN = 12
_PUBLISHED_CHECK_SAMPLES = 2500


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
    sampler: str = sampler_setting()


def run(scorer: TextScorer, settings: AnchorsSettings, seed: int) -> Finding:
    trials = _trials(scorer, settings, seed)
    threshold = settings.threshold
    longest = min(settings.max_conditions or trials.size, trials.size)
    if settings.search == "published":
        return _published(trials, settings, longest)
    if trials.can_enumerate([], certified.EXHAUSTIVE_CALLS):
        anchor, certificate = certified.search_exhaustively(trials, threshold, longest)
        return _finding(trials, anchor, certificate, threshold, is_optimal=True)
    anchor, certificate = certified.search_greedily(trials, threshold, longest, settings.n_samples)
    return _finding(trials, anchor, certificate, threshold)


def try_anchor(
    scorer: TextScorer, settings: AnchorsSettings, seed: int, anchor: Sequence[int]
) -> Finding:
    """The figures of an anchor that somebody proposes."""
    trials = _trials(scorer, settings, seed)
    certificate = measure(trials, anchor, settings.n_samples)
    return _finding(trials, list(anchor), certificate, settings.threshold)


def _trials(scorer: TextScorer, settings: AnchorsSettings, seed: int) -> TextTrials:
    if settings.sampler == "mask":
        return TextTrials(scorer, scorer.masking, seed)
    corpus = scorer.need_corpus("Part-of-speech replacement")
    return TextTrials(scorer, scorer.replacing(same_tag_pools(scorer.text, corpus)), seed)


def _published(trials: TextTrials, settings: AnchorsSettings, longest: int) -> Finding:
    threshold = settings.threshold
    budget = min(limits.PUBLISHED_SEARCH_CALLS, 2 * limits.MAX_MASK_CELLS // trials.size)
    with trials.scorer.limited_to(budget):
        anchor, ending = published.search(trials, threshold, longest, settings.beam, batch=10)
    certificate = measure(trials, anchor, min(settings.n_samples, _PUBLISHED_CHECK_SAMPLES))
    notes = published.notes_on(ending, budget, met=certificate.precision >= threshold)
    if anchor and trials.estimate([[]])[0] >= threshold:
        notes.append("The empty anchor seems to be enough already, so these words explain little.")
    finding = _finding(trials, anchor, certificate, threshold, notes=notes)
    return dataclasses.replace(finding, details={**finding.details, "ending": ending})


def _finding(
    trials: TextTrials,
    anchor: list[int],
    certificate: Certificate,
    threshold: float,
    *,
    is_optimal: bool = False,
    notes: Sequence[str] = (),
) -> Finding:
    text, corpus = trials.scorer.text, trials.scorer.corpus
    rule = word_rule(
        text.positions, corpus, anchor, certificate.precision, certificate.interval, threshold
    )
    lengths = np.unique(np.linspace(0, len(anchor), _MOST_STEPS_SHOWN).round().astype(int)).tolist()
    precisions = [*trials.estimate([anchor[:n] for n in lengths[:-1]]), certificate.precision]
    details = {
        "steps": [{"length": n, "precision": p} for n, p in zip(lengths, precisions, strict=True)],
        "samples": certificate.samples,
        **coverage_details(corpus),
    }
    said = certificate.notes(threshold, len(anchor), "word")
    kind: Kind = "exact" if is_optimal else "estimated"
    return Finding(text.positions, kind, rule=rule, notes=(*said, *notes), details=details)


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
)
