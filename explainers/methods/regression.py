"""Weighted ridge regression on masks, with standard errors."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Masks

Design = NDArray[np.uint8]

_BLOCK_CELLS, _LARGEST_BLOCK_CELLS = 1 << 15, 1 << 23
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
    return _normal_equations(_with_ones(masks), outputs, weights)


def ridge_inverse(gram: Floats, ridge: Floats | float) -> Floats:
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


def fit(
    masks: Masks,
    outputs: Floats,
    weights: Floats,
    ridge: Floats | float,
    copies: Floats | None = None,
) -> Fit:
    """Minimise the weighted squared error plus `ridge` times the squared slopes.

    The errors are the spread of the slopes over new samples. They are sandwich estimates, since
    the weights are not inverse variances, and each residual is enlarged for its row's leverage.
    A row may stand for several equal samples, its `copies`.
    """
    copies = np.ones(len(masks)) if copies is None else copies
    # Measuring from one of the outputs makes the slopes of a constant model exactly zero.
    origin = outputs[0]
    outputs = outputs - origin
    design = _with_ones(masks)
    gram, moments = _normal_equations(design, outputs, weights * copies)
    inverse = ridge_inverse(gram, ridge)
    solution = inverse @ moments
    residuals = outputs - np.concatenate([design[rows] @ solution for rows in _blocks(design)])
    # Errors need three digits, which single precision gives unless the system is nearly singular.
    is_well_conditioned = np.abs(inverse).max() * gram[-1, -1] < _SINGLE_PRECISION_CONDITION
    rough = inverse.astype(np.float32 if is_well_conditioned else float)
    errors = _errors(design, rough, weights, residuals, copies)
    return Fit(solution[:-1], errors[:-1], float(solution[-1] + origin), residuals)


def sums_where(masks: Masks, columns: Floats) -> Floats:
    """For each part, the sum of each of `columns` over the masks that keep that part."""
    numbers = masks.view(np.uint8)
    blocks = _blocks(numbers, longest=max(1, _LARGEST_BLOCK_CELLS // masks.shape[1]))
    return np.asarray(sum(columns[:, rows] @ numbers[rows] for rows in blocks))


def _normal_equations(design: Design, outputs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    size = design.shape[1]
    gram, moments = np.zeros((size, size)), np.zeros(size)
    roots = np.sqrt(weights)
    scaled_outputs = roots * outputs
    for rows in _blocks(design):
        scaled = design[rows].astype(float)
        scaled *= roots[rows, None]
        gram += scaled.T @ scaled
        moments += scaled_outputs[rows] @ scaled
    return gram, moments


def _errors(
    design: Design, inverse: NDArray[Any], weights: Floats, residuals: Floats, copies: Floats
) -> Floats:
    """The sandwich estimates, in the precision of `inverse`."""
    scores = weights * residuals
    unit = np.abs(scores).max() or 1.0
    scores, weights, counts = np.array([scores / unit, weights, copies], dtype=inverse.dtype)
    total, squares = np.zeros((2, len(inverse)))
    for rows in _blocks(design, 2):
        some = design[rows].astype(inverse.dtype)
        influence = some @ inverse
        leverage = weights[rows] * np.einsum("ij,ij->i", influence, some)
        enlarged = scores[rows] / np.sqrt(np.maximum(1 - leverage, 1e-3))
        together = counts[rows] * enlarged
        total += together @ influence
        squares += (together * enlarged) @ np.square(influence, out=influence)
    return np.asarray(unit * np.sqrt(np.maximum(squares - total**2 / copies.sum(), 0)))


def _with_ones(masks: Masks) -> Design:
    design = np.ones((len(masks), masks.shape[1] + 1), dtype=np.uint8)
    design[:, :-1] = masks.view(np.uint8)
    return design


def _blocks(design: Design, times: int = 1, longest: int | None = None) -> list[slice]:
    """A few rows at a time, so that they stay in the CPU's cache."""
    n, size = design.shape
    block = max(_MIN_BLOCK_ROWS, size, times * _BLOCK_CELLS // size)
    block = min(block, longest or block)
    return [slice(start, start + block) for start in range(0, n, block)]
