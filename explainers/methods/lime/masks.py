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
from explainers.game.samplers import lime_sampler
from explainers.maskers.base import Masker
from explainers.maskers.sampling import distinct, fingerprints, n_kept
from explainers.methods.lime import control
from explainers.methods.lime.surrogate import FitSettings, Samples, fit_exactly, fit_surrogate

_LEAST_WEIGHT = 1e-10
# On so few parts, enough samples repeat for the fit to gain by merging them.
_MANY_REPEATS = 20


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
        "Ours lands closer to the limit for the same model calls, by a control variate or by "
        "scoring every combination. It uses no ridge.",
        ("published", "controlled"),
    )


def run_on_masks(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding:
    masker = game.masker
    if masker.size == 1:
        return _single_part(game, settings)
    if masker.size > limits.MAX_REGRESSION_PARTS:
        raise InputError(
            f"LIME takes up to {limits.MAX_REGRESSION_PARTS:,} distinct words, "
            f"and this text has {masker.size:,}."
        )
    if settings.estimator == "published":
        return _published(game, settings, seed)
    unpenalised = dataclasses.replace(settings, ridge=0.0)
    can_enumerate = masker.size < settings.n_samples.bit_length()
    if found := (_enumerated if can_enumerate else _controlled)(game, unpenalised, seed):
        return found
    found = _published(game, settings, seed)
    note = (
        "Too few samples count at this bandwidth for our estimator, so this is the published fit."
    )
    return found.with_more(Diagnostics(instead={"estimator": "published"}), note)


def _draw(masker: Masker, settings: LimeSettings, seed: int) -> Masks:
    """All the samples but the first, which is the instance."""
    sampler = lime_sampler(masker)
    return sampler.draw(seed, sampler.stream, settings.n_samples - 1, masker.size)


def _published(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding:
    masker = game.masker
    masks = with_instance(_draw(masker, settings, seed))
    copies = None
    if masker.size <= _MANY_REPEATS:
        firsts, which = distinct(fingerprints(masks))
        masks, copies = masks.take(firsts, axis=0), np.bincount(which) * 1.0
    outputs = game.evaluate(masks).on(settings.scale)
    samples = Samples(masks, outputs, kernel(masks, settings.bandwidth), copies)
    return fit_surrogate(masker.parts, samples, settings, masker.unit)


def _controlled(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding | None:
    """The published samples, without the instance itself, which has no weight in the limit."""
    masker = game.masker
    masks = _draw(masker, settings, seed)
    weights = _relative(kernel(masks, settings.bandwidth), masks)
    if weights is None or not control.is_possible(weights, masker.size):
        return None
    outputs = game.evaluate(masks).on(settings.scale)
    by_size = lime_sampler(masker).size_probabilities(masker.size) * _kernel_by_size(
        masker.size, settings.bandwidth
    )
    samples = Samples(
        masks, outputs, weights, noise=control.noise(masks, outputs, weights, by_size)
    )
    return fit_surrogate(masker.parts, samples, settings, masker.unit)


def _enumerated(game: Game[Masker], settings: LimeSettings, seed: int) -> Finding | None:
    """The limit itself, where scoring every mask costs no more than the samples."""
    masker, d = game.masker, game.masker.size
    masks = every_mask(d)
    chances = lime_sampler(masker).size_probabilities(d) / [
        math.comb(d, kept) for kept in range(d + 1)
    ]
    weights = _relative(chances.take(n_kept(masks)) * kernel(masks, settings.bandwidth), masks)
    if weights is None:
        return None
    outputs = game.evaluate(masks).on(settings.scale)
    return fit_exactly(masker.parts, Samples(masks, outputs, weights), settings, masker.unit)


def _relative(weights: Floats, masks: Masks) -> Floats | None:
    """Weights of at most 1; or None if they all fall on one size, which leaves the fit open."""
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


def _single_part(game: Game[Masker], settings: LimeSettings) -> Finding:
    """Only two inputs exist, so there is nothing to sample."""
    both, unit = np.array([[True], [False]]), game.masker.unit
    whole, empty = game.evaluate(both).on(settings.scale).tolist()
    note = f"With one distinct {unit}, its weight is exactly the output with it less that without."
    if whole == empty:
        note = f"The weight is zero: the model gives the same output with and without this {unit}."
    attribution = Attribution((whole - empty,), (0.0,), empty)
    return Finding(game.masker.parts, "exact", attribution, notes=(note,))
