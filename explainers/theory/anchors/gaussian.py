"""The Gaussian approximation of an anchor's precision, and how far off it can be.

After Lopardo, Precioso and Garreau (2023). `weights` has one entry for each position.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats, Ints
from explainers.core.diagnostics import Diagnostics
from explainers.models.structure.feature_map import FeatureMap

_PUBLISHED_CONSTANT = 7.15
_SHEVTSOVA_CONSTANT = 0.56


def precision_of(means: ArrayLike, variances: ArrayLike) -> Floats:
    """1 - Phi(L), with L = -mean / deviation. Without variance the score's sign decides."""
    from scipy.special import ndtr

    means, variances = np.asarray(means, dtype=float), np.asarray(variances, dtype=float)
    varies = variances > 1e-14 * variances.max()
    return np.where(varies, ndtr(means / np.sqrt(np.where(varies, variances, 1))), means > 0)


def prefix_moments(ranked: Floats, intercepts: ArrayLike) -> tuple[Floats, Floats]:
    """The score's mean and variance with the first 0, 1, 2, ... words held."""
    means = np.add(intercepts, (ranked.sum() + np.concatenate([[0], ranked.cumsum()])) / 2)
    return means, _after(ranked**2) / 4


def classical_bounds(ranked: Floats) -> Floats:
    """For each prefix, the Berry-Esseen bound for independent terms (Shevtsova 2010)."""
    squares = _after(ranked**2)
    return _SHEVTSOVA_CONSTANT * _after(np.abs(ranked) ** 3) / np.where(squares, squares, 1) ** 1.5


def figures(weights: Floats, words: Ints, intercept: float, anchor: Sequence[int]) -> Diagnostics:
    """L(A), the Gaussian precision and both bounds, each bound with why it may not apply."""
    order = np.concatenate([anchor, np.setdiff1d(np.arange(len(weights)), anchor)]).astype(np.intp)
    mean, variance = (float(m[len(anchor)]) for m in prefix_moments(weights[order], intercept))
    classical = float(classical_bounds(weights[order])[len(anchor)])
    published, obstacle = _published_bound(weights, words, anchor)
    return Diagnostics(
        L=-mean / math.sqrt(variance) if variance else None,
        gaussian_precision=float(precision_of(mean, variance)),
        classical_bound=classical if variance else None,
        published_bound=published,
        published_bound_fails=obstacle,
    )


def mean_lengths(feature_map: FeatureMap, order: Ints) -> Floats:
    """For each prefix of `order`, the root mean square length of the features before scaling."""
    scale = (
        feature_map.vectoriser.weigh(np.ones(len(feature_map.columns)), feature_map.columns) ** 2
    )
    by_part = feature_map.counts.tocsc()
    means = feature_map.fixed + by_part.sum(axis=1) / 2
    squares = [scale @ (means**2 + by_part.power(2).sum(axis=1) / 4)]
    for part in order.tolist():
        cells = slice(*by_part.indptr[part : part + 2])
        features, counts = by_part.indices[cells], by_part.data[cells]
        # Holding a part raises a count's mean by c/2 and lowers its variance by c^2/4.
        squares.append(squares[-1] + scale[features] @ (counts * means[features]))
        means[features] += counts / 2
    return np.sqrt(squares)


def _published_bound(
    weights: Floats, words: Ints, anchor: Sequence[int]
) -> tuple[float | None, str | None]:
    """The paper needs every weight non-zero, so it is applied to the text without the others."""
    counted = weights != 0
    if not counted.any():
        return None, "no word has a weight"
    if counted[list(anchor)].sum() > counted.sum() / 2:
        return None, "the anchor holds more than half of the words that have a weight"
    squares, copies = weights[counted] ** 2, np.unique(words[counted], return_counts=True)[1]
    imbalance = squares.max() / max(squares.min(), 1e-100) * copies.max() / copies.min()
    return float(_PUBLISHED_CONSTANT * imbalance**1.5 / math.sqrt(len(copies))), None


def _after(terms: Floats) -> Floats:
    """The sum of the terms from each index onwards, and a last 0."""
    return np.concatenate([terms[::-1].cumsum()[::-1], [0]])
