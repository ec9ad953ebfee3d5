"""The logistic function of a sum of terms, one for each column.

The logistic function is a sum of sines (see `theory.fourier`), and the mean of a sine over
independent terms is a product of their characteristic functions.
"""

import math

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.results import Attribution
from explainers.theory import fourier
from explainers.theory.tables.formula import OnlyForScore
from explainers.theory.tables.quadrature import Term

# Limits on the work, in complex exponentials for LIME and in complex products for SHAP.
_MOST_WAVES = 40_000_000
_MOST_PRODUCTS = 200_000_000
# The series needs a number of frequencies in proportion to the largest log-odds.
_WIDEST = 2**14
_BATCH_CELLS = 1 << 15
# SHAP's sum stops at this frequency and uses single precision. Each costs less than 1e-6.
_HIGHEST = 4.5
_TOO_LARGE = "the series for its probability would take too long on data of this size"


def lime_limit(terms: list[Term], shares: Floats, score: float) -> Attribution:
    """`terms` are zero at the instance, whose log-odds are `score`."""
    highest = score + sum(term.values.max() for term in terms)
    lowest = score + sum(term.values.min() for term in terms)
    reach = max(highest, -lowest)
    frequencies, amplitudes = fourier.logistic_series(min(reach, _WIDEST))
    if reach > _WIDEST or len(frequencies) * sum(len(t.values) for t in terms) > _MOST_WAVES:
        raise OnlyForScore(_TOO_LARGE)
    inside, outside = np.stack([_characteristic(term, frequencies) for term in terms], axis=1)
    factors = shares[:, None] * inside + (1 - shares[:, None]) * outside
    waves = amplitudes * np.exp(1j * frequencies * score)
    weights = (((inside - outside) * _products_of_others(factors)) @ waves).imag
    mean = 0.5 + (factors.prod(axis=0) @ waves).imag
    error = 2 * fourier.ERROR + sum(term.error for term in terms)
    return Attribution(
        tuple(weights.tolist()), (error,) * len(terms), float(mean - shares @ weights)
    )


def shapley_values(rows: Floats, shares: Floats, score: float) -> Attribution:
    """`rows` holds what each value of each distinct reference row adds to the `score`.

    A Shapley value is the integral over t of a column's mean effect when each other column is
    swapped with probability t (Owen 1972). That is a polynomial in t, which Gauss's rule
    integrates exactly.
    """
    from scipy.special import expit

    d = rows.shape[1]
    n_nodes = math.ceil(d / 2)
    reaches = np.maximum(score + rows.clip(0).sum(axis=1), -score - rows.clip(max=0).sum(axis=1))
    # Rows with a small reach need fewer frequencies, so each power of two gets its own series.
    sizes = np.ceil(np.log2(reaches.clip(4)))
    if sizes.max() > math.log2(_WIDEST):
        raise OnlyForScore(_TOO_LARGE)
    groups = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
    series = [fourier.logistic_series(reaches[group].max()) for group in groups]
    n_waves = sum(len(g) * (s[0] <= _HIGHEST).sum() for g, s in zip(groups, series, strict=True))
    if n_waves * d * n_nodes > _MOST_PRODUCTS:
        raise OnlyForScore(_TOO_LARGE)
    nodes, weights = np.polynomial.legendre.leggauss(n_nodes)
    values, dropped = np.zeros(d), 0.0
    for group, (frequencies, amplitudes) in zip(groups, series, strict=True):
        is_kept = frequencies <= _HIGHEST
        dropped = max(dropped, amplitudes[~is_kept].sum())
        waves = (amplitudes * np.exp(1j * frequencies * score))[is_kept]
        n_batches = min(len(group), math.ceil(len(group) * len(waves) * d / _BATCH_CELLS))
        for batch in np.array_split(group, n_batches):
            changes = _minus_one(rows[batch].T[:, :, None] * frequencies[is_kept])
            integral = np.zeros_like(changes)
            for t, weight in zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True):
                integral += _products_of_others(1 + t * changes, weight)
            values -= ((integral * changes) @ waves).imag @ shares[batch]
    rounding = 4 * d * float(np.finfo(np.float32).eps)
    error = float(2 * (fourier.ERROR + dropped) + rounding)
    mean = float(shares @ expit(score + rows.sum(axis=1)))
    return Attribution(tuple(values.tolist()), (error,) * d, mean)


def _characteristic(term: Term, frequencies: Floats) -> np.ndarray:
    """The term's characteristic function at each frequency, inside and outside the own bin."""
    size = max(1, _BATCH_CELLS // len(frequencies))
    found = np.zeros((2, len(frequencies)), dtype=complex)
    for start in range(0, len(term.values), size):
        batch = slice(start, start + size)
        found += term.masses[:, batch] @ np.exp(1j * np.outer(term.values[batch], frequencies))
    return found


def _minus_one(angles: Floats) -> np.ndarray:
    """exp(i angles) - 1 in single precision, without cancellation at small angles."""
    turns = np.rint(angles / (2 * np.pi))
    reduced = (angles - 2 * np.pi * turns).astype(np.float32)
    found = np.empty(angles.shape, dtype=np.complex64)
    found.real, found.imag = -2 * np.sin(reduced / 2) ** 2, np.sin(reduced)
    return found


def _products_of_others(factors: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """Entry j is `scale` times the product of all the factors but the j-th."""
    found = np.empty_like(factors)
    found[0] = scale
    for j in range(1, len(factors)):
        np.multiply(found[j - 1], factors[j - 1], out=found[j])
    after = factors[-1].copy()
    for j in range(len(factors) - 2, -1, -1):
        found[j] *= after
        after *= factors[j]
    return found
