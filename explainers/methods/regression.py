"""Weighted ridge regression on masks, with standard errors."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Masks

_BLOCK_CELLS = 1 << 15
_MIN_BLOCK_ROWS = 256
_SINGLE_PRECISION_CONDITION = 1e4


@dataclass(frozen=True)
class Fit:
    values: Floats
    errors: Floats
    intercept: float
    residuals: Floats


def normal_equations(masks: Masks, outputs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Z'WZ and Z'Wy, where Z is the masks with a last column of ones."""
    size = masks.shape[1] + 1
    gram, moments = np.zeros((size, size)), np.zeros(size)
    roots = np.sqrt(weights)
    for rows, design in _blocks(masks, roots):
        gram += design.T @ design
        moments += (roots[rows] * outputs[rows]) @ design
    return gram, moments


def ridge_inverse(gram: Floats, ridge: float) -> Floats:
    """The inverse of the penalised matrix. The intercept, which comes last, is not penalised."""
    penalised = gram.copy()
    slopes = np.arange(len(gram) - 1)
    penalised[slopes, slopes] += ridge
    # NumPy alone: SciPy brings a second BLAS, and their two thread pools fight for the cores.
    with contextlib.suppress(np.linalg.LinAlgError):
        pivots = np.diag(np.linalg.cholesky(penalised))
        if pivots.min() > 1e-7 * pivots.max():
            return np.linalg.inv(penalised)
    return np.linalg.pinv(penalised, hermitian=True)


def fit(masks: Masks, outputs: Floats, weights: Floats, ridge: float) -> Fit:
    """Minimise the weighted squared error plus `ridge` times the squared slopes.

    The errors are the spread of the slopes over new samples. They are sandwich estimates, since
    the weights are no inverse variances, and each residual is enlarged for its row's leverage.
    """
    # Measuring from one of the outputs makes the slopes of a constant model exactly zero.
    origin = outputs[0]
    outputs = outputs - origin
    gram, moments = normal_equations(masks, outputs, weights)
    inverse = ridge_inverse(gram, ridge)
    solution = inverse @ moments
    roots = np.sqrt(weights)
    misses = np.empty(len(masks))
    total, squares = np.zeros(len(gram)), np.zeros(len(gram))
    # Errors need three digits, which single precision gives unless the system is nearly singular.
    is_tame = np.abs(inverse).max() * gram[-1, -1] < _SINGLE_PRECISION_CONDITION
    precision: type[np.floating[Any]] = np.float32 if is_tame else np.float64
    rough_inverse = inverse.astype(precision)
    for rows, design in _blocks(masks, roots):
        misses[rows] = roots[rows] * outputs[rows] - design @ solution
        rough = design.astype(precision, copy=False)
        pull = rough @ rough_inverse
        leverage = np.einsum("ij,ij->i", pull, rough)
        enlarged = misses[rows] / np.sqrt(np.maximum(1 - leverage, 1e-3))
        size = np.abs(enlarged).max() or 1.0
        scaled = (enlarged / size).astype(precision)
        total += size * (scaled @ pull).astype(float)
        squares += size**2 * (scaled**2 @ np.square(pull, out=pull)).astype(float)
    errors = np.sqrt(np.maximum(squares - total**2 / len(masks), 0))
    return Fit(solution[:-1], errors[:-1], float(solution[-1] + origin), misses)


def sums_where(masks: Masks, columns: Floats) -> Floats:
    """For each part, the sum of each of `columns` (one entry a row) over the rows that keep it."""
    ones = np.ones(len(masks))
    blocks = (columns[:, rows] @ design[:, :-1] for rows, design in _blocks(masks, ones))
    return np.asarray(sum(blocks))


def _blocks(masks: Masks, roots: Floats) -> Iterator[tuple[slice, Floats]]:
    """The weighted design, a few rows at a time so that it stays in the CPU's cache."""
    n, size = masks.shape
    block = max(_MIN_BLOCK_ROWS, size, _BLOCK_CELLS // (size + 1))
    for start in range(0, n, block):
        rows = slice(start, min(n, start + block))
        padded = np.ones((rows.stop - start, size + 1), dtype=bool)
        padded[:, :-1] = masks[rows]
        design = padded.astype(float)
        design *= roots[rows, None]
        yield rows, design
