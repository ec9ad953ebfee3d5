"""LIME on masks, by the published estimator or by ours."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats, Masks
from explainers.core.errors import InputError
from explainers.core.results import Attribution, Finding
from explainers.core.settings import setting
from explainers.core.subsets import every_mask
from explainers.maskers.sampling import distinct, fingerprints, n_kept
from explainers.methods.lime import control
from explainers.methods.lime.surrogate import FitSettings, Samples, fit_exactly, fit_surrogate
from explainers.models.mask_scorer import MaskScorer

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


class Sampler(NamedTuple):
    """`draw` gives so many masks of so many parts. `sizes` is the chance of keeping each number."""

    draw: Callable[[int, int], Masks]
    sizes: Callable[[int], Floats]


def fit_on(scorer: MaskScorer, settings: LimeSettings, sampler: Sampler) -> Finding:
    masker = scorer.deleting
    if masker.size == 1:
        return _single_part(scorer, settings)
    if masker.size > limits.MAX_REGRESSION_PARTS:
        raise InputError(
            f"LIME takes up to {limits.MAX_REGRESSION_PARTS:,} distinct words, "
            f"and this text has {masker.size:,}."
        )
    if settings.estimator == "published":
        return _published(scorer, settings, sampler)
    unpenalised = dataclasses.replace(settings, ridge=0.0)
    can_enumerate = masker.size < settings.n_samples.bit_length()
    if found := (_enumerated if can_enumerate else _controlled)(scorer, unpenalised, sampler):
        return found
    found = _published(scorer, settings, sampler)
    note = (
        "Too few samples count at this bandwidth for our estimator, so this is the published fit."
    )
    details = {**found.details, "instead": {"estimator": "published"}}
    return dataclasses.replace(found, notes=(*found.notes, note), details=details)


def _published(scorer: MaskScorer, settings: LimeSettings, sampler: Sampler) -> Finding:
    masker = scorer.deleting
    masks = with_instance(sampler.draw(settings.n_samples - 1, masker.size))
    copies = None
    if masker.size <= _MANY_REPEATS:
        firsts, which = distinct(fingerprints(masks))
        masks, copies = masks.take(firsts, axis=0), np.bincount(which) * 1.0
    outputs = scorer.score(masker, masks).on(settings.scale)
    samples = Samples(masks, outputs, kernel(masks, settings.bandwidth), copies)
    return fit_surrogate(masker.parts, samples, settings, masker.unit)


def _controlled(scorer: MaskScorer, settings: LimeSettings, sampler: Sampler) -> Finding | None:
    """The published samples, without the instance itself, which has no weight in the limit."""
    masker = scorer.deleting
    masks = sampler.draw(settings.n_samples - 1, masker.size)
    weights = _relative(kernel(masks, settings.bandwidth), masks)
    if weights is None or not control.is_possible(weights, masker.size):
        return None
    outputs = scorer.score(masker, masks).on(settings.scale)
    by_size = sampler.sizes(masker.size) * _kernel_by_size(masker.size, settings.bandwidth)
    samples = Samples(
        masks, outputs, weights, noise=control.noise(masks, outputs, weights, by_size)
    )
    return fit_surrogate(masker.parts, samples, settings, masker.unit)


def _enumerated(scorer: MaskScorer, settings: LimeSettings, sampler: Sampler) -> Finding | None:
    """The limit itself, where scoring every mask costs no more than the samples."""
    masker, d = scorer.deleting, scorer.deleting.size
    masks = every_mask(d)
    chances = sampler.sizes(d) / [math.comb(d, kept) for kept in range(d + 1)]
    weights = _relative(chances.take(n_kept(masks)) * kernel(masks, settings.bandwidth), masks)
    if weights is None:
        return None
    outputs = scorer.score(masker, masks).on(settings.scale)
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


def _single_part(scorer: MaskScorer, settings: LimeSettings) -> Finding:
    """Only two inputs exist, so there is nothing to sample."""
    both, unit = np.array([[True], [False]]), scorer.deleting.unit
    whole, empty = scorer.score(scorer.deleting, both).on(settings.scale).tolist()
    note = f"With one distinct {unit}, its weight is exactly the output with it less that without."
    if whole == empty:
        note = f"The weight is zero: the model gives the same output with and without this {unit}."
    attribution = Attribution((whole - empty,), (0.0,), empty)
    return Finding(scorer.deleting.parts, "exact", attribution, notes=(note,))
