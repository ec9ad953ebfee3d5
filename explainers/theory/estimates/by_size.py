"""One estimator for LIME's weights, Shapley values and FRED's drops on masks.

All three treat the parts alike, so each is a sum over the number k of kept parts:

    value_j = sum over k of  contrast[k] E[(z_j - k/d) f | k] + common[k] E[f | k]

A pilot, m(k) + s(k) w . (z - k/d), has these means exactly. Only its residual is sampled,
and the smallest and largest sizes are listed in full where that is cheap.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Ints, Masks
from explainers.maskers.sampling import integers, uniforms
from explainers.theory.estimates import pilot

# Standard errors come from the spread of so many independent batches.
_BATCHES = 128
# The pilot's m and s are polynomials, with one coefficient for each so many samples.
_SAMPLES_A_TERM, _MOST_TERMS = 150, 6
_LISTING_BONUS = 2


@dataclass(frozen=True)
class Target:
    """Coefficients for each size from 0 to d. The intercept is the sum of `base[k] E[f | k]`."""

    contrast: Floats
    common: Floats
    base: Floats


@dataclass(frozen=True)
class Estimate:
    values: Floats
    errors: Floats
    intercept: float
    intercept_error: float
    degrees_of_freedom: int


def estimate(
    target: Target, evaluate: Callable[[Masks], Floats], n: int, seed: int, *, is_random: bool
) -> Estimate:
    """From up to n masks. With `is_random`, one mask can give different outputs."""
    d = len(target.contrast) - 1
    sizes = np.arange(d + 1)
    spread = sizes * (d - sizes) / d**2
    chances = np.sqrt(target.contrast**2 * spread + target.common**2)
    listed = [d] if is_random else _worth_listing(chances, n)
    chances[listed] = 0
    chances /= chances.sum()
    every = [_all_of_size(size, d) for size in listed]
    n -= sum(map(len, every))
    n_batches = min(_BATCHES, n // pilot.FOLDS * pilot.FOLDS)
    kept = _stratified_sizes(chances, n_batches, n // n_batches, seed)
    masks = _masks_of_sizes(kept, d, seed)
    outputs = evaluate(np.concatenate([*every, masks]))
    # Measuring from one output makes the values of a constant model exactly zero.
    origin = outputs[0]
    *exact_outputs, outputs = np.split(outputs - origin, np.cumsum([len(each) for each in every]))
    centred = masks.astype(np.float32)
    centred -= (kept / d).astype(np.float32)[:, None]
    folds = np.repeat(np.arange(n_batches) % pilot.FOLDS, n // n_batches)
    means, scales, slopes, residuals = _fit_pilot(centred, outputs, kept, chances, folds)
    means, scales[listed] = means.mean(axis=1), 0
    lengths = (target.contrast * spread) @ scales * d / max(d - 1, 1)
    values = (slopes - slopes.mean(axis=0)) @ lengths / pilot.FOLDS
    for size, some, found in zip(listed, every, exact_outputs, strict=True):
        means[size] = found.mean()
        values += target.contrast[size] * (found - found.mean()) @ some / len(found)

    def by_batch(coefficients: Floats) -> Floats:
        terms = coefficients[kept] / chances[kept] * residuals
        return terms.reshape(n_batches, -1) / (n // n_batches)

    contrasts = by_batch(target.contrast)[:, None].astype(np.float32)
    sampled = (contrasts @ centred.reshape(n_batches, -1, d))[:, 0].astype(float)
    sampled += by_batch(target.common).sum(axis=1, keepdims=True)
    values += target.common @ means + sampled.mean(axis=0)
    bases = target.base @ (origin + means) + by_batch(target.base).sum(axis=1)
    errors = sampled.std(axis=0, ddof=1) / np.sqrt(n_batches)
    return Estimate(
        values,
        pilot.with_rounding(errors, values),
        float(bases.mean()),
        float(bases.std(ddof=1) / np.sqrt(n_batches)),
        n_batches - 1,
    )


def _worth_listing(chances: Floats, n: int) -> list[int]:
    """The sizes with so few masks that scoring each costs about what sampling them would."""
    d = len(chances) - 1
    listed, left = [d, 0], n // 2
    for size in (k for low in range(1, min(4, d // 2)) for k in (low, d - low)):
        if (count := math.comb(d, size)) <= min(
            left, _LISTING_BONUS * n * chances[size] / chances.sum()
        ):
            listed.append(size)
            left -= count
    return listed


def _all_of_size(size: int, d: int) -> Masks:
    few = min(size, d - size)
    chosen = np.array(list(combinations(range(d), few)), dtype=np.intp)
    masks = np.zeros((len(chosen), d), dtype=bool)
    np.put_along_axis(masks, chosen, True, axis=1)
    return masks if few == size else ~masks


def _stratified_sizes(chances: Floats, n_batches: int, each: int, seed: int) -> Ints:
    """Within a batch, the sizes are spread evenly over their distribution."""
    places = (np.arange(each) + uniforms(seed, "estimate sizes", n_batches, each)) / each
    possible = np.flatnonzero(chances)
    return possible[chances[possible].cumsum()[:-1].searchsorted(places.ravel())]


def _masks_of_sizes(kept: Ints, d: int, seed: int) -> Masks:
    numbers = integers(seed, "estimate masks", len(kept), d)
    first_hidden = np.sort(numbers, axis=1)[np.arange(len(kept)), kept]
    return np.asarray(numbers < first_hidden[:, None])


def _fit_pilot(
    centred: NDArray[np.float32], outputs: Floats, kept: Ints, chances: Floats, folds: Ints
) -> tuple[Floats, Floats, Floats, Floats]:
    """m and s at each size and w, with a column for each fold; and the samples' residuals."""
    n_terms = int(np.clip(len(kept) // _SAMPLES_A_TERM, 1, _MOST_TERMS))
    basis = np.polynomial.legendre.legvander(2 * chances.cumsum() - chances - 1, n_terms - 1)
    terms = basis[kept]
    # A sample counts as much in the estimate whatever its size, though its row's length varies.
    weights = 1 / (1 + kept * (1 - kept / centred.shape[1]))
    means, scales = basis @ _least_squares(terms, outputs), np.ones(len(chances))
    fitted = pilot.cross_fit(centred, scales[kept], outputs - means[kept], weights, folds)[1]
    both = _least_squares(np.hstack([terms, terms * fitted[:, None]]), outputs)
    means, scales = basis @ both[:n_terms], basis @ both[n_terms:]
    slopes, fitted = pilot.cross_fit(centred, scales[kept], outputs - means[kept], weights, folds)
    design = np.hstack([terms, terms * fitted[:, None]])
    others = (folds != fold for fold in range(pilot.FOLDS))
    both = np.column_stack([_least_squares(design[rows], outputs[rows]) for rows in others])
    residuals = outputs - (design @ both)[np.arange(len(folds)), folds]
    return basis @ both[:n_terms], basis @ both[n_terms:], slopes, residuals


def _least_squares(design: Floats, outputs: Floats) -> Floats:
    gram = design.T @ design
    lengths = np.sqrt(gram.diagonal()) + 1e-150
    scaled = np.linalg.lstsq(gram / np.outer(lengths, lengths), outputs @ design / lengths, 1e-10)
    return np.asarray(scaled[0] / lengths)
