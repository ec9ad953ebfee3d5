"""A rough linear fit, whose known mean makes it a control variate for an estimate.

Each sample is predicted by a fit to the other folds, so that its residual is an honest one.
"""

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Ints

FOLDS = 4
_STEPS = 4


def cross_fit(
    design: NDArray[np.float32], scales: Floats, outputs: Floats, weights: Floats, folds: Ints
) -> tuple[Floats, Floats]:
    """Fit `outputs` by `scales * (design @ slopes)`, once without each fold.

    Returns the slopes, with a column for each fold, and each sample's `design @ slopes`. The
    design's columns are nearly uncorrelated, so a few steps of steepest descent are enough.
    """
    unit = float(np.abs(outputs).max()) or 1.0
    training = (weights[:, None] * (folds[:, None] != np.arange(FOLDS))).astype(np.float32)
    scale = scales.astype(np.float32)[:, None]
    residuals = np.tile((outputs / unit).astype(np.float32)[:, None], FOLDS)
    slopes = np.zeros((design.shape[1], FOLDS), dtype=np.float32)
    for _ in range(_STEPS):
        direction = design.T @ (training * scale * residuals)
        direction /= np.abs(direction).max(axis=0, initial=1e-30)
        change = scale * (design @ direction)
        weighted = training * change
        step = (weighted * residuals).sum(axis=0) / ((weighted * change).sum(axis=0) + 1e-30)
        slopes += step * direction
        residuals -= step * change
    fitted = (design @ slopes)[np.arange(len(folds)), folds]
    return unit * slopes.astype(float), unit * fitted.astype(float)


def with_rounding(errors: Floats, values: Floats) -> Floats:
    """Standard errors that allow for the pilot's single precision."""
    return np.asarray(np.hypot(errors, 1e-6 * np.abs(values).max()))
