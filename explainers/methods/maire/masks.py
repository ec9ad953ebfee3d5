"""MAIRE with one Boolean attribute for each distinct word or superpixel: greedy elimination.

Few samples of a fixed set would keep all the words of a long rule, so each rule is measured on
samples that are drawn to keep them.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core.diagnostics import RuleDiagnostics
from explainers.core.results import Finding
from explainers.core.settings import (
    conditions_setting,
    perturb_probability_setting,
    samples_setting,
    setting,
    threshold_setting,
)
from explainers.game.game import Game
from explainers.game.samplers import perturbation_of
from explainers.maskers.base import Masker
from explainers.maskers.word_rules import corpus_diagnostics, word_rule
from explainers.methods.anchors.certified import ranking_samples
from explainers.methods.base import FIRST_ESTIMATE_UNDER
from explainers.methods.maire import gradient
from explainers.methods.rules.certificate import measure
from explainers.methods.rules.precision import MarginRegression, MaskPrecision

_SEARCH_SAMPLES = 600
_STEP_SAMPLES = 200
_ONE_BY_ONE = 8
_STEP_CELLS = 4_000_000
_ASCENT_CELLS = 20_000
# The search aims this share of the way from the threshold to 1, so that the rule holds up.
_HEADROOM = 0.25


@dataclass(frozen=True)
class MaskMaireSettings:
    threshold: float = threshold_setting()
    max_conditions: int = conditions_setting(0, "{unit}s")
    perturb_probability: float = perturb_probability_setting()
    search: str = setting(
        "regression",
        "Search",
        "The regression search ranks the parts and eliminates most of them at once. The published "
        "one starts from the gradient ascent's box, and tries every part at each step.",
        ("regression", "published"),
    )
    n_samples: int = samples_setting(4000, "How many fresh samples measure the rule.")


def run_on_masks(game: Game[Masker], settings: MaskMaireSettings, seed: int) -> Finding:
    perturbation = perturbation_of(game.masker, "maire", settings)
    estimator = MaskPrecision(game, perturbation, seed, settings.n_samples)
    is_published = settings.search == "published"
    aim = settings.threshold + (0 if is_published else _HEADROOM * (1 - settings.threshold))
    n_ranking = ranking_samples(settings.n_samples)
    n_search = estimator.estimate_samples if estimator.is_low_budget else _SEARCH_SAMPLES
    if is_published:
        ranking = _by_ascent(estimator, settings.threshold, n_ranking)
    else:
        ranking = _by_regression(estimator, n_ranking)

    def passes(length: int) -> bool:
        words = ranking[:length]
        exact = estimator.exact_precision(words, n_search)
        if exact is not None:
            return exact >= settings.threshold
        same_class = estimator.sample_until(
            words, estimator.stream("elimination"), n_search, (1 - aim) * n_search
        )
        return bool(len(same_class) == n_search and same_class.mean() >= aim)

    def shortest() -> int:
        return bisect_left(range(estimator.size), True, key=passes)

    # Words far down the ranking go in bulk. The last few go one by one, each time the cheapest.
    head = min(shortest() + 2, estimator.size)
    if head <= _ONE_BY_ONE and not is_published and settings.n_samples >= FIRST_ESTIMATE_UNDER:
        ranking[:head] = _eliminate(estimator, ranking[:head])
    rule_words = ranking[: min(shortest(), settings.max_conditions or estimator.size)]
    return measure_rule(game, settings, seed, rule_words).with_more(
        RuleDiagnostics(ranking=ranking)
    )


def measure_rule(
    game: Game[Masker], settings: MaskMaireSettings, seed: int, rule_words: Sequence[int]
) -> Finding:
    """The precision and coverage of a rule that is already chosen."""
    perturbation = perturbation_of(game.masker, "maire", settings)
    estimator = MaskPrecision(game, perturbation, seed, settings.n_samples)
    found = measure(estimator, rule_words, settings.n_samples)
    parts, corpus = estimator.masker.parts, game.masker.corpus
    rule = word_rule(
        parts,
        corpus,
        rule_words,
        found.precision,
        found.interval,
        settings.threshold,
        estimator.keep,
    )
    notes = found.notes(settings.threshold, len(rule_words), estimator.masker.unit, "rule")
    diagnostics = RuleDiagnostics(samples=found.samples) | corpus_diagnostics(corpus)
    return Finding(parts, "estimated", rule=rule, notes=tuple(notes), diagnostics=diagnostics)


def _eliminate(estimator: MaskPrecision, words: list[int]) -> list[int]:
    """The words, last removed first. All removals gain equal coverage, so precision decides."""
    removed: list[int] = []
    most = max(2, estimator.estimate_samples // 8) if estimator.is_low_budget else _STEP_SAMPLES
    while len(words) > 1:
        n = int(np.clip(_STEP_CELLS // (len(words) * estimator.size), 1, most))
        held = np.zeros((len(words), 1, estimator.size), dtype=bool)
        held[:, 0, words] = ~np.eye(len(words), dtype=bool)
        random_masks = estimator.random_masks(estimator.stream("one by one"), n)
        # Only the samples that lose the word say anything about it.
        masks = (random_masks | held) & (
            np.arange(estimator.size) != np.array(words)[:, None, None]
        )
        batch = estimator.run(masks.reshape(-1, estimator.size), "one by one")
        rates, margins = (a.reshape(-1, n).mean(axis=1) for a in (batch.same_class, batch.margins))
        # A difference of a sample or two is noise, so the model's margin breaks the tie.
        order = np.lexsort((-margins, rates < rates.max() - 2 / most))
        removed += [words[index] for index in order[: max(1, len(words) // (2 * _ONE_BY_ONE))]]
        words = sorted(set(words).difference(removed))
    return words + removed[::-1]


def _by_regression(estimator: MaskPrecision, n: int) -> list[int]:
    ranking = MarginRegression(estimator)
    ranking.add(estimator.sample([], estimator.stream("ranking"), n))
    return list(np.argsort(-ranking.effects(), kind="stable").tolist())


def _by_ascent(estimator: MaskPrecision, threshold: float, n: int) -> list[int]:
    """Eliminate from the words that the ascent's box keeps; from all, if it is not precise."""
    n = max(50, min(n, _ASCENT_CELLS // estimator.size))
    batch = estimator.sample([], estimator.stream("ascent"), n)
    rows = np.where(batch.masks.T, gradient.YES, gradient.NO).astype(np.float32)
    query = np.full(estimator.size, gradient.YES)
    found = gradient.optimise(query, rows, batch.same_class, threshold, steps=500)
    kept = np.flatnonzero(found.boxes[found.best or 0][0] >= gradient.NO).tolist()
    if estimator.estimate([kept])[0] < threshold:
        kept = list(range(estimator.size))
    return _eliminate(estimator, kept) + sorted(set(range(estimator.size)).difference(kept))
