"""The Gaussian approximation of an anchor's precision, and how far off it can be.

After Lopardo, Precioso and Garreau (2023). `weights` has one entry for each position, and
`keep` is the probability that a sample keeps a free one.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats, Ints
from explainers.core.diagnostics import AnchorDiagnostics, Diagnostics
from explainers.models.structure.feature_map import FeatureMap
from explainers.theory.anchors.answer import PUBLISHED_KEEP

_PUBLISHED_CONSTANT = 7.15
_SHEVTSOVA_CONSTANT = 0.56


def precision_of(means: ArrayLike, variances: ArrayLike) -> Floats:
    """1 - Phi(L), with L = -mean / deviation. Without variance the score's sign decides."""
    from scipy.special import ndtr

    means, variances = np.asarray(means, dtype=float), np.asarray(variances, dtype=float)
    varies = variances > 1e-14 * variances.max()
    return np.where(varies, ndtr(means / np.sqrt(np.where(varies, variances, 1))), means > 0)


def prefix_moments(ranked: Floats, intercepts: ArrayLike, keep: float) -> tuple[Floats, Floats]:
    """The score's mean and variance with the first 0, 1, 2, ... words held."""
    held = np.concatenate([[0], ranked.cumsum()])
    means = np.add(intercepts, keep * ranked.sum() + (1 - keep) * held)
    return means, _after(ranked**2) * keep * (1 - keep)


def classical_bounds(ranked: Floats, keep: float) -> Floats:
    """For each prefix, the Berry-Esseen bound for independent terms (Shevtsova 2010)."""
    squares = _after(ranked**2)
    # The third absolute moment of a standardised Bernoulli variable, which is 1 at keep = 1/2.
    moment = (keep**2 + (1 - keep) ** 2) / math.sqrt(keep * (1 - keep))
    cubes = moment * _after(np.abs(ranked) ** 3)
    return _SHEVTSOVA_CONSTANT * cubes / np.where(squares, squares, 1) ** 1.5


def figures(
    weights: Floats, words: Ints, intercept: float, anchor: Sequence[int], keep: float
) -> Diagnostics:
    """L(A), the Gaussian precision, and two bounds on its error or why they do not apply."""
    order = np.concatenate([anchor, np.setdiff1d(np.arange(len(weights)), anchor)]).astype(np.intp)
    mean, variance = (
        float(m[len(anchor)]) for m in prefix_moments(weights[order], intercept, keep)
    )
    classical = float(classical_bounds(weights[order], keep)[len(anchor)])
    published, obstacle = _published_bound(weights, words, anchor, keep)
    return AnchorDiagnostics(
        L=-mean / math.sqrt(variance) if variance else None,
        gaussian_precision=float(precision_of(mean, variance)),
        classical_bound=classical if variance else None,
        published_bound=published,
        published_bound_fails=obstacle,
    )


def mean_lengths(feature_map: FeatureMap, order: Ints, keep: float) -> Floats:
    """For each prefix of `order`, the root mean square length of the features before scaling."""
    scale = (
        feature_map.vectoriser.weigh(np.ones(len(feature_map.columns)), feature_map.columns) ** 2
    )
    by_part = feature_map.counts.tocsc()
    means = feature_map.fixed + by_part.sum(axis=1) * keep
    squares = [scale @ (means**2 + by_part.power(2).sum(axis=1) * keep * (1 - keep))]
    for part in order.tolist():
        cells = slice(*by_part.indptr[part : part + 2])
        features, counts = by_part.indices[cells], by_part.data[cells]
        # Holding a part raises a count's mean by `gain`, and lowers its variance.
        gain = (1 - keep) * counts
        change = gain * (2 * means[features] + (1 - 2 * keep) * counts)
        squares.append(squares[-1] + scale[features] @ change)
        means[features] += gain
    return np.sqrt(squares)


def _published_bound(
    weights: Floats, words: Ints, anchor: Sequence[int], keep: float
) -> tuple[float | None, str | None]:
    """The paper needs every weight non-zero, so it is applied to the text without the others."""
    if keep != PUBLISHED_KEEP:
        return None, "it is proved only for samples that hide half of the words"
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
