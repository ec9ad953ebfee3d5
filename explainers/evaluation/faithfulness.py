"""How faithful an explanation is to the model, by FRED's benchmark metrics.

Positions are masked, never deleted, and the output is that of the explained class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MORF_STEPS = 20


@dataclass(frozen=True)
class Faithfulness:
    """Higher is better for `comprehensiveness`, and lower is better for the others.

    `auc_morf` is None unless the model's output for the instance is positive.
    """

    comprehensiveness: float
    sufficiency: float
    proportion: float
    auc_morf: float | None


def auc_morf(outputs: Sequence[float]) -> float | None:
    """The mean height of a deletion curve, as a share of its start."""
    if outputs[0] <= 0:
        return None
    return float(np.trapezoid(outputs)) / outputs[0] / (len(outputs) - 1)
