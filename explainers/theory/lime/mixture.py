"""LIME's moments for linear models of any length, through independent coins.

Any weights over the number of kept words are, to about 1e-11, a signed mixture of binomial laws
at some 5 sqrt(d) rates. At one rate the words are independent, so the mean of a product over
words is a product of means. Both 1/sqrt(x) and the logistic function are sums of such products.
The mixture's residual is known, and goes into the error bound.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Ints
from explainers.core.subsets import every_mask
from explainers.theory import fourier
from explainers.theory.structure import Linear

_LARGEST_BLOCK = 12
_NEGLIGIBLE_EXPONENT = 35
_DEEPEST_FADE = 200
_STEP = 0.2
_FLAT_BELOW = -9.0
_QUADRATURE_ERROR = 1e-9


class TooEntangled(Exception):
    """Too many words share features for their combinations to be listed."""


@dataclass(frozen=True)
class _Blocks:
    """Sets of k words that share features with no word outside, such as "it" and "it's".

    `words` is k by blocks. `products` and `squares` (2^k by blocks) hold what each subset of a
    block adds to the score's numerator, and to the squared length of the features.
    """

    words: Ints
    products: Floats
    squares: Floats


class Mixture:
    """`table` has a row for each rate: E[z_j f] for every word, and last E[f]."""

    def __init__(self, rates: Floats, table: Floats, whole: float, bound: float, error: float):
        from scipy.special import gammaln, xlog1py, xlogy

        self._table, self._whole, self._bound, self._error = table, whole, bound, error
        d = table.shape[1] - 1
        kept = np.arange(d + 1)[:, None]
        ways = gammaln(d + 1) - gammaln(kept + 1) - gammaln(d - kept + 1)
        self._laws = np.exp(ways + xlogy(kept, rates) + xlog1py(d - kept, -rates))
        self._svd = np.linalg.svd(self._laws[:-1], full_matrices=False)

    def weigh(self, weights: Floats) -> tuple[Floats, Floats]:
        left, strengths, right = self._svd
        strengths = np.where(strengths > 1e-13 * strengths[0], strengths, np.inf)
        shares = (weights[:-1] @ left / strengths) @ right
        missed = weights - self._laws @ shares
        # The instance itself is known exactly, so its weight is simply put right.
        moments = shares @ self._table + missed[-1] * self._whole
        missed[-1] = 0
        rounding = 1e-15 * (self._laws @ np.abs(shares))
        return moments, (np.abs(missed) + rounding) * self._bound + weights * self._error


def raw_score(linear: Linear, whole: float) -> Mixture:
    blocks, rates = _blocks(linear), _rates(linear)
    table = _means(blocks, rates, lambda block: np.ones_like(block.products), with_numerator=True)
    table += linear.intercept * _of_one(rates, table)
    return Mixture(rates, table, whole, _reach(blocks, linear.intercept), 0.0)


def normalised_score(linear: Linear, whole: float) -> Mixture:
    """By 1/sqrt(D) = 2/sqrt(pi) times the integral over t of exp(t - D exp(2t))."""
    blocks, rates = _blocks(linear), _rates(linear)
    squares = np.concatenate([block.squares.ravel() for block in blocks])
    length = math.sqrt(sum(block.squares[-1].sum() for block in blocks)) or 1.0
    least = squares[squares > 0].min(initial=length**2) / length**2
    nodes = np.arange(_FLAT_BELOW, math.log(40 / least) / 2 + _STEP, _STEP)
    weights = 2 / math.sqrt(math.pi) * _STEP * np.exp(nodes) / length
    # Further left the integrand is exp(t) alone, so the first node stands for all of those.
    weights[0] /= -math.expm1(-_STEP)
    table = np.zeros((len(rates), linear.feature_map.n_parts + 1))
    for weight, decay in zip(weights, np.exp(2 * nodes) / length**2, strict=True):
        table += weight * _means(blocks, rates, _fading(decay), with_numerator=True)
    table += linear.intercept * _of_one(rates, table)
    size = float(np.linalg.norm(linear.coefficients))
    return Mixture(rates, table, whole, size + abs(linear.intercept), size * _QUADRATURE_ERROR)


def logistic_probability(linear: Linear, whole: float) -> Mixture:
    blocks, rates = _blocks(linear), _rates(linear)
    alone = np.concatenate([[], *(b.products[1] for b in blocks if len(b.words) == 1)])
    table = np.zeros((len(rates), linear.feature_map.n_parts + 1))
    series = fourier.logistic_series(_reach(blocks, linear.intercept))
    for frequency, amplitude in zip(*series, strict=True):
        # The characteristic function is below exp(-exponent), which spares most of the work.
        exponent = rates * (1 - rates) * (1 - np.cos(frequency * alone)).sum()
        live = exponent < _NEGLIGIBLE_EXPONENT
        means = _means(blocks, rates[live], _turning(frequency), with_numerator=False)
        table[live] += amplitude * (np.exp(1j * frequency * linear.intercept) * means).imag
    return Mixture(rates, table + 0.5 * _of_one(rates, table), whole, 1.0, 2 * fourier.ERROR)


def _fading(decay: float) -> Callable[[_Blocks], Floats]:
    return lambda block: np.exp(-np.minimum(decay * block.squares, _DEEPEST_FADE))


def _turning(frequency: float) -> Callable[[_Blocks], NDArray[np.complex128]]:
    return lambda block: np.exp(1j * frequency * block.products)


def _means(
    blocks: list[_Blocks],
    rates: Floats,
    factor: Callable[[_Blocks], NDArray[Any]],
    *,
    with_numerator: bool,
) -> NDArray[Any]:
    """The table of f = the product of the blocks' factors, times the numerator if asked."""
    product, ratios, pieces = np.ones(len(rates)), np.zeros(len(rates)), []
    for block in blocks:
        chances, factors = _pattern_chances(rates, len(block.words)), factor(block)
        plain = chances @ factors
        weighted = chances @ (factors * block.products) if with_numerator else None
        product = product * plain[-1].prod(axis=1)
        if weighted is not None:
            ratios = ratios + (weighted[-1] / plain[-1]).sum(axis=1)
        pieces.append((plain, weighted))
    table = np.empty((len(rates), sum(b.words.size for b in blocks) + 1), dtype=product.dtype)
    table[:, -1] = product * ratios if with_numerator else product
    for block, (plain, weighted) in zip(blocks, pieces, strict=True):
        own = plain[:-1]
        if weighted is not None:
            own = weighted[:-1] + own * (ratios[:, None] - weighted[-1] / plain[-1])
        table[:, block.words] = (own * (product[:, None] / plain[-1])).swapaxes(0, 1)
    return table


def _pattern_chances(rates: Floats, k: int) -> Floats:
    """The chance of each subset at each rate: if it holds word 1, ..., word k, and last at all."""
    patterns = every_mask(k)
    kept = patterns.sum(axis=1)
    chances = rates[:, None] ** kept * (1 - rates[:, None]) ** (k - kept)
    return np.concatenate([patterns.T[:, None] * chances, chances[None]])


def _of_one(rates: Floats, like: Floats) -> Floats:
    """The table of the constant f = 1."""
    table = np.repeat(rates[:, None], like.shape[1], axis=1)
    table[:, -1] = 1
    return table


def _rates(linear: Linear) -> Floats:
    """Chebyshev nodes, on which every binomial law is about equally wide."""
    d = linear.feature_map.n_parts
    n = min(d, int(5 * math.sqrt(d)) + 8)
    return np.asarray(np.sin(math.pi / 2 * np.arange(n) / n) ** 2)


def _reach(blocks: list[_Blocks], intercept: float) -> float:
    ends = [np.concatenate([b.products.max(axis=0), b.products.min(axis=0)]) for b in blocks]
    return fourier.reach_of(np.concatenate(ends), intercept)


def _blocks(linear: Linear) -> list[_Blocks]:
    from scipy.sparse.csgraph import connected_components

    feature_map = linear.feature_map
    n_words = feature_map.n_parts
    if not linear.is_normalised and (weights := linear.part_weights()):
        products = np.array([np.zeros(n_words), weights[0]])
        products[:, 0] += weights[1]
        return [_Blocks(np.arange(n_words)[None], products, products * 0)]
    _, labels = connected_components(feature_map.counts.T @ feature_map.counts, directed=False)
    sizes = np.bincount(labels)[labels]
    if sizes.max() > _LARGEST_BLOCK:
        raise TooEntangled
    blocks = []
    for k in np.unique(sizes).tolist():
        members = np.flatnonzero(sizes == k)
        words = members[np.argsort(labels[members], kind="stable")].reshape(-1, k).T
        # No two blocks share a feature, so one mask can try a subset in all of them at once.
        masks = np.zeros((1 << k, len(labels)))
        masks[:, words] = every_mask(k)[:, :, None]
        features = feature_map.vectoriser.weigh(
            feature_map.counts @ masks.T + feature_map.fixed[:, None], feature_map.columns[:, None]
        )
        feeds: Any = sum(feature_map.counts[:, row] for row in words)
        owns = feeds.T.astype(bool).astype(float)
        products, squares = owns @ (linear.coefficients[:, None] * features), owns @ features**2
        blocks.append(_Blocks(words, products.T, squares.T))
    # Features outside every word, such as a lone "_", count alike under all of one block's subsets.
    constant = feature_map.vectoriser.weigh(
        feature_map.fixed * (np.diff(feature_map.counts.indptr) == 0), feature_map.columns
    )
    blocks[0].products[:, 0] += linear.coefficients @ constant
    blocks[0].squares[:, 0] += constant @ constant
    return blocks
