"""The logistic function as a short sum of sines.

sigmoid(x) = 1/2 + the integral over w > 0 of sin(w x) / sinh(pi w). So its mean over a sum of
independent terms follows from their characteristic function, which is a product.
"""

import math

import numpy as np

from explainers.core.arrays import Floats

_HIGHEST = 7.5
_MARGIN = 26.0

# The cut at _HIGHEST costs 4e-11, and the nearest alias, _MARGIN away, 1e-11.
ERROR = 1e-10


def logistic_series(reach: float) -> tuple[Floats, Floats]:
    """Frequencies w and amplitudes a: sigmoid(x) = 1/2 + a @ sin(w x) + ERROR for |x| <= reach."""
    step = 2 * math.pi / (reach + _MARGIN)
    frequencies = (np.arange(math.ceil(_HIGHEST / step)) + 0.5) * step
    return frequencies, step / np.sinh(math.pi * frequencies)


def reach_of(slopes: Floats, offset: float) -> float:
    """The largest absolute value of the offset plus any subset of the slopes."""
    return float(max(offset + slopes[slopes > 0].sum(), -offset - slopes[slopes < 0].sum()))
