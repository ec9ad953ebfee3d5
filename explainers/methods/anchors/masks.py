"""Anchors on masks: for a text's words and an image's superpixels."""

from collections.abc import Sequence

import numpy as np

from explainers.core import limits
from explainers.core.diagnostics import PrecisionStep, RuleDiagnostics
from explainers.core.results import Finding, Kind
from explainers.game.game import Game
from explainers.game.samplers import perturbation_of
from explainers.maskers.base import Masker
from explainers.maskers.word_rules import corpus_diagnostics, word_rule
from explainers.methods.anchors import certified, published
from explainers.methods.anchors.settings import AnchorsSettings, SearchSettings
from explainers.methods.rules.certificate import Certificate, measure
from explainers.methods.rules.precision import MaskPrecision

_MOST_STEPS_SHOWN = 12
_PUBLISHED_CHECK_SAMPLES = 2500
_PUBLISHED_CALLS_PER_SAMPLE = 25


def run_on_masks(game: Game[Masker], settings: AnchorsSettings, seed: int) -> Finding:
    estimator = _estimator(game, settings, seed)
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


def measure_anchor(
    game: Game[Masker], settings: AnchorsSettings, seed: int, anchor: Sequence[int]
) -> Finding:
    """The precision and coverage of an anchor that a user proposes."""
    estimator = _estimator(game, settings, seed)
    certificate = measure(estimator, anchor, settings.n_samples)
    return _finding(estimator, list(anchor), certificate, settings.threshold)


def _estimator(game: Game[Masker], settings: AnchorsSettings, seed: int) -> MaskPrecision:
    perturbation = perturbation_of(game.masker, "anchors", settings)
    return MaskPrecision(game, perturbation, seed, settings.n_samples)


def _published(estimator: MaskPrecision, settings: SearchSettings, longest: int) -> Finding:
    threshold = settings.threshold
    budget = min(limits.PUBLISHED_SEARCH_CALLS, 2 * limits.MAX_MASK_CELLS // estimator.size)
    if estimator.is_low_budget:
        budget = min(budget, _PUBLISHED_CALLS_PER_SAMPLE * settings.n_samples)
    with estimator.game.limited_to(budget):
        anchor, ending = published.search(estimator, threshold, longest, settings.beam, batch=10)
    certificate = measure(estimator, anchor, min(settings.n_samples, _PUBLISHED_CHECK_SAMPLES))
    notes = published.notes_on(ending, budget, met=certificate.precision >= threshold)
    if anchor and estimator.estimate([[]])[0] >= threshold:
        notes.append("The empty anchor seems to be enough already, so this one explains little.")
    finding = _finding(estimator, anchor, certificate, threshold, notes=notes)
    return finding.with_more(RuleDiagnostics(ending=ending))


def _finding(
    estimator: MaskPrecision,
    anchor: list[int],
    certificate: Certificate,
    threshold: float,
    *,
    is_optimal: bool = False,
    notes: Sequence[str] = (),
) -> Finding:
    parts, corpus = estimator.masker.parts, estimator.game.masker.corpus
    rule = word_rule(
        parts,
        corpus,
        anchor,
        certificate.precision,
        certificate.interval,
        threshold,
        estimator.keep,
    )
    lengths = np.unique(np.linspace(0, len(anchor), _MOST_STEPS_SHOWN).round().astype(int)).tolist()
    if estimator.is_low_budget:
        lengths = [n for n in lengths[:-1] if frozenset(anchor[:n]) in estimator.estimates]
        lengths.append(len(anchor))
    precisions = [*estimator.estimate([anchor[:n] for n in lengths[:-1]]), certificate.precision]
    steps = [PrecisionStep(length=n, precision=p) for n, p in zip(lengths, precisions, strict=True)]
    diagnostics = RuleDiagnostics(steps=steps, samples=certificate.samples) | corpus_diagnostics(
        corpus
    )
    said = certificate.notes(threshold, len(anchor), estimator.masker.unit, "anchor")
    kind: Kind = "exact" if is_optimal else "estimated"
    return Finding(parts, kind, rule=rule, notes=(*said, *notes), diagnostics=diagnostics)
