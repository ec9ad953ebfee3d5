"""FRED (Lopardo, Precioso and Garreau 2023): the words whose removal lowers the output."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.capabilities import Capability
from explainers.core.diagnostics import FredDiagnostics
from explainers.core.drops import DropGoal
from explainers.core.results import Finding
from explainers.core.settings import (
    perturb_probability_setting,
    samples_setting,
    scale_setting,
    setting,
)
from explainers.core.subsets import contract, every_mask
from explainers.game.game import Game
from explainers.game.samplers import SHARED_STREAM, perturbation_of, tagger_setting
from explainers.maskers.base import Masker
from explainers.methods.base import FIRST_ESTIMATE_UNDER, Method, is_low_budget
from explainers.methods.fred.search import (
    NO_SUBSET,
    Drops,
    Perturber,
    Sample,
    confirmed,
    exhaustive,
    find,
    fitted_drops,
    mean_drops,
    published,
)
from explainers.verdicts.removals import judge

_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class FredSettings:
    epsilon: float = setting(
        0.15,
        "Drop wanted",
        "The share of the baseline by which the subset must lower the output. For a "
        "regressor, the tolerance takes its place.",
        (0.05, 0.1, 0.15, 0.25, 0.4, 0.6),
        (0.0001, 1),
    )
    baseline: str = setting(
        "sample_mean",
        "Baseline",
        "Measure drops from the mean over the samples (the paper), or from the output for "
        "the instance itself (the authors' code).",
        ("sample_mean", "original"),
    )
    scale: str = scale_setting()
    perturb_probability: float = perturb_probability_setting()
    n_samples: int = samples_setting(5000, "How many perturbed {noun}s the search draws.")
    search: str = setting(
        "confirmed",
        "Search",
        "The confirmed search is exact on few parts, and otherwise measures its subset on fresh "
        "samples. The published one is a beam search on a single set of samples.",
        ("confirmed", "published"),
    )
    max_size: int = setting(
        10, "Most {unit}s", "The largest subset allowed.", (1, 3, 5, 10, 20), (1, 100)
    )
    n_counterfactuals: int = setting(
        3, "Counterfactuals", "How many to look for.", (0, 1, 3, 5), (0, 20)
    )
    sampler: str = setting(
        "mask",
        "Replacement",
        "What takes a word's place: a token that the model does not know, "
        "or another word with the same part of speech.",
        ("mask", "pos"),
        requires=Capability.WORDS,
    )
    sentiment: str = setting(
        "opposite",
        "Sentiment of replacements",
        "With part-of-speech replacement: the polarity of the new word, unless it is neutral.",
        ("opposite", "same", "any"),
        requires=Capability.WORDS,
    )
    tagger: str = tagger_setting()


def run(game: Game[Masker], settings: FredSettings, seed: int) -> Finding:
    masker = perturbation_of(game.masker, "fred", settings).masker
    keep = 1 - settings.perturb_probability
    perturber = Perturber(
        game, masker, keep, settings.scale, seed, is_low_budget(settings.n_samples)
    )
    is_exact = (
        settings.search != "published"
        and not masker.is_random
        and masker.size < settings.n_samples.bit_length()
    )
    if is_exact:
        masks = every_mask(masker.size)
        sample = perturber.score(masks, np.zeros(len(masks), dtype=np.uint64))
        singles, all_drops = _exact_drops(sample, keep)
    else:
        sample = perturber.sample(SHARED_STREAM, settings.n_samples)
        is_published = settings.search == "published"
        singles = mean_drops(sample) if is_published else fitted_drops(sample, keep)

    prediction = float(game.original.on(settings.scale)[0])
    goal = DropGoal(
        settings.baseline,
        settings.epsilon,
        prediction,
        singles.mean,
        game.output.tolerance_on(settings.scale),
    )
    blank = perturber.score(np.zeros((1, masker.size), dtype=bool), sample.draws[:1]).values
    output_range = float(np.ptp([*blank, prediction, sample.values.min(), sample.values.max()]))
    is_constant = not output_range
    if is_constant or not goal.is_meaningful:
        subset = NO_SUBSET
    elif is_exact:
        subset = exhaustive(all_drops, goal.needed_from_mean, settings.max_size)
    elif is_published:
        subset = published(sample, singles, goal.needed_from_mean, settings.max_size)
    else:
        subset = confirmed(perturber, sample, singles, goal.needed_from_mean, settings.max_size)

    # If drops are measured from the original output, the mean's error adds to each of them.
    baseline_error = singles.mean_error if settings.baseline == "original" else 0.0
    errors = np.hypot(singles.errors, baseline_error)
    if not is_exact and np.mean(sample.values == np.median(sample.values)) > _NEARLY_ALL:
        # An output that hardly ever moves shows too few events for its spread to be trusted.
        errors = np.maximum(errors, output_range / len(sample.values))
    finding = goal.finding(
        masker.parts,
        "exact" if is_exact else "estimated",
        singles.values,
        errors,
        subset.positions,
        subset.drop,
        is_constant=is_constant,
        unit=masker.unit,
        noun=masker.noun,
    )
    wanted = settings.n_counterfactuals if settings.n_samples >= FIRST_ESTIMATE_UNDER else 0
    found = find(perturber, sample, singles.values, wanted)
    notes = []
    if wanted and not found:
        notes.append("The search found no counterfactual.")
    diagnostics = FredDiagnostics(
        drop_error=float(np.hypot(subset.error, singles.mean_error)),
        support=subset.support,
        degrees_of_freedom=max(2, len(sample.values) * min(keep, 1 - keep) / 2),
    )
    return dataclasses.replace(finding, counterfactuals=found).with_more(diagnostics, *notes)


def _exact_drops(every: Sample, keep: float) -> tuple[Drops, Floats]:
    """The drop of each position, and of every subset."""
    origin = every.values[-1]
    means = contract(every.values - origin, [(keep, 0.0)] * every.masks.shape[1])
    drops = means[0] - means
    singles = drops[1 << np.arange(every.masks.shape[1])]
    return Drops(singles, np.zeros_like(singles), float(origin + means[0]), 0.0), drops


FRED = Method(
    name="fred",
    title="FRED",
    question="Which {unit}s must go?",
    summary=(
        "FRED replaces each {unit} at random, by default half the time. The drop of a set of "
        "{unit}s is how far the mean output falls when all of them are replaced. FRED returns each "
        "{unit}'s drop, the smallest set whose drop is large enough, and similar {noun}s that get "
        "another class."
    ),
    formula=(r"\Delta(c) = E[f(x)] - E[f(x) \mid c \text{ perturbed}] \ge \varepsilon \, E[f(x)]"),
    citation="Lopardo, Precioso and Garreau (2023), “Faithful and Robust Local Interpretability "
    "for Textual Predictions”",
    settings=FredSettings,
    run=run,
    judge=judge,
    published_search={"search": "published"},
    low_budget_samples=600,
    calls_per_sample=1.5,
    costly_defaults={"n_counterfactuals": 1},
)
