"""LIME on masks, by the published estimator or by ours.

It follows the package lime 0.2.0.1, except that "Good" and "good" are one word here, and "don't"
is not cut in two.
"""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import Diagnostics
from explainers.core.errors import InputError
from explainers.core.results import Attribution, Finding
from explainers.core.settings import setting
from explainers.core.subsets import every_mask
from explainers.game.game import Game
from explainers.game.samplers import DELETIONS, draws_for, lime_sampler
from explainers.maskers.base import Masker
from explainers.maskers.sampling import distinct, fingerprints, masks_by_size, n_kept
from explainers.methods.lime import control
from explainers.methods.lime.surrogate import (
    FitSettings,
    WeightedSamples,
    fit_exactly,
    fit_surrogate,
)

_LEAST_WEIGHT = 1e-10
# Keeps the rarest sizes from getting so large a weight that one sample could spoil the fit.
_FLOOR = 0.03
# Up to this many parts, samples repeat so often that merging them speeds up the fit.
_MERGE_UP_TO = 20


@dataclass(frozen=True)
class LimeSettings(FitSettings):
    bandwidth: float = setting(
        0.25,
        "Bandwidth",
        "How far from the instance a sample still counts. The package lime's kernel_width is "
        "100 times this.",
        (0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 1.0, math.inf),
        (0.005, math.inf),
    )
    estimator: str = setting(
        "published",
        "Estimator",
        "The controlled estimator usually has less sampling error for the same model calls. It "
        "uses a control variate, or evaluates every combination, and has no ridge.",
        ("published", "controlled"),
    )


def run_on_masks(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding:
    masker = game.masker
    if masker.size == 1:
        return _single_part(game, settings, seed)
    if masker.size > limits.MAX_REGRESSION_PARTS:
        raise InputError(
            f"LIME takes up to {limits.MAX_REGRESSION_PARTS:,} distinct words, "
            f"and this text has {masker.size:,}."
        )
    if settings.estimator == "published":
        return _published(game, settings, seed)
    unpenalised = dataclasses.replace(settings, ridge=0.0)
    can_enumerate = masker.size < settings.n_samples.bit_length() and not masker.is_random
    if found := (_enumerated if can_enumerate else _controlled)(game, unpenalised, seed):
        return found
    found = _published(game, settings, seed)
    note = (
        "At this bandwidth the effective sample size is too small for the controlled estimator, "
        "so this is the published fit."
    )
    return found.with_more(Diagnostics(instead={"estimator": "published"}), note)


def _draw(masker: Masker, settings: LimeSettings, seed: int) -> Masks:
    """All the samples but the first, which is the instance."""
    sampler = lime_sampler(masker)
    return sampler.draw(seed, sampler.stream, settings.n_samples - 1, masker.size)


def _sampled(game: Game[Masker], masks: Masks, settings: LimeSettings, seed: int) -> Floats:
    """Beside a text, each sample takes its hidden columns from a reference row of its own."""
    draws = draws_for(game.masker, seed, "lime", len(masks))
    return game.evaluate(masks, draws=draws).on(settings.scale)


def _published(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding:
    masker = game.masker
    masks = with_instance(_draw(masker, settings, seed))
    copies = None
    if masker.size <= _MERGE_UP_TO and not masker.is_random:
        firsts, which = distinct(fingerprints(masks))
        masks, copies = masks.take(firsts, axis=0), np.bincount(which) * 1.0
    outputs = _sampled(game, masks, settings, seed)
    samples = WeightedSamples(masks, outputs, kernel(masks, settings.bandwidth), copies)
    return fit_surrogate(masker.parts, samples, settings, masker.unit)


def _controlled(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding | None:
    """The instance itself is left out, since it has no weight in the limit."""
    masker, sampler = game.masker, lime_sampler(game.masker)
    by_size = sampler.size_probabilities(masker.size) * _kernel_by_size(
        masker.size, settings.bandwidth
    )
    if sampler is DELETIONS and by_size.any():
        masks, importance = _by_importance(by_size, settings.n_samples - 1, seed)
    else:
        masks = _draw(masker, settings, seed)
        importance = kernel(masks, settings.bandwidth)
    weights = _relative(importance, masks)
    if weights is None or not control.is_possible(weights, masker.size):
        return None
    outputs = _sampled(game, masks, settings, seed)
    noise, optimism = control.noise(masks, outputs, weights, by_size, game.checkpoint)
    samples = WeightedSamples(masks, outputs, weights, noise=noise)
    found = fit_surrogate(masker.parts, samples, settings, masker.unit)
    assert found.attribution
    errors = tuple(optimism * error for error in found.attribution.errors)
    return dataclasses.replace(
        found, attribution=dataclasses.replace(found.attribution, errors=errors)
    )


def _by_importance(by_size: Floats, n: int, seed: int) -> tuple[Masks, Floats]:
    """Masks drawn where they tell most about the slopes, with the weights that undo this.

    The published sampler spends a third of its calls on texts so short that the kernel all but
    ignores them. A mask that keeps nearly everything tells little too: few parts vary in it, and
    its output has little noise left to average out.
    """
    kept = np.linspace(0, 1, len(by_size))
    drawn = by_size * np.sqrt(kept + _FLOOR) * (1 - kept + _FLOOR)
    masks, sizes = masks_by_size(seed, "deletions by importance", n, drawn)
    return masks, by_size[sizes] / drawn[sizes]


def _enumerated(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding | None:
    """The exact limit, for when there are no more masks than samples."""
    masker, d = game.masker, game.masker.size
    masks = every_mask(d)
    probabilities = lime_sampler(masker).size_probabilities(d) / [
        math.comb(d, kept) for kept in range(d + 1)
    ]
    weights = _relative(
        probabilities.take(n_kept(masks)) * kernel(masks, settings.bandwidth), masks
    )
    if weights is None:
        return None
    outputs = game.evaluate(masks).on(settings.scale)
    return fit_exactly(
        masker.parts, WeightedSamples(masks, outputs, weights), settings, masker.unit
    )


def _relative(weights: Floats, masks: Masks) -> Floats | None:
    """Weights scaled to at most 1. None if all are on masks of one size, where no fit is unique."""
    sizes = n_kept(masks)[weights > _LEAST_WEIGHT * weights.max()]
    return weights / weights.max() if len(sizes) and sizes.min() < sizes.max() else None


def with_instance(masks: Masks) -> Masks:
    return np.vstack([np.ones(masks.shape[1], dtype=bool), masks])


def kernel(masks: Masks, bandwidth: float) -> Floats:
    """Each sample's weight, from its cosine distance to the row of all ones."""
    return _kernel_by_size(masks.shape[1], bandwidth).take(n_kept(masks))


def _kernel_by_size(n_parts: int, bandwidth: float) -> Floats:
    distances = 1 - np.sqrt(np.arange(n_parts + 1) / n_parts)
    return np.asarray(np.exp(-0.5 * (distances / bandwidth) ** 2))


def _single_part(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding:
    """Only two masks exist, so there is nothing to sample but reference rows."""
    both, unit = np.array([[True], [False]]), game.masker.unit
    if not game.masker.background().is_complete:
        whole = float(game.original.on(settings.scale)[0])
        outputs = _sampled(game, both[1:].repeat(settings.n_samples, axis=0), settings, seed)
        empty, error = float(outputs.mean()), float(outputs.std() / math.sqrt(len(outputs)))
        return Finding(
            game.masker.parts, "estimated", Attribution((whole - empty,), (error,), empty)
        )
    whole, empty = game.evaluate(both).on(settings.scale).tolist()
    note = f"With one distinct {unit}, its weight is the output with it minus the output without."
    if whole == empty:
        note = f"The weight is zero: the model gives the same output with and without this {unit}."
    attribution = Attribution((whole - empty,), (0.0,), empty)
    return Finding(game.masker.parts, "exact", attribution, notes=(note,))
