"""How faithful an explanation is to the model, by FRED's benchmark metrics.

Positions are masked, never deleted, and the output is that of the explained class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.models.text_scorer import TextScorer

_CURVE_LENGTH = 20


@dataclass(frozen=True)
class Faithfulness:
    """Higher `comprehensiveness` is better, and lower is for the rest.

    `auc_morf` is None when the model's output for the instance is 0.
    """

    comprehensiveness: float
    sufficiency: float
    proportion: float
    auc_morf: float | None


def faithfulness(
    scorer: TextScorer, positions: Sequence[int], scores: Sequence[float]
) -> Faithfulness:
    """`positions` are the explanation's, and `scores` rank every position for the curve."""
    size = scorer.masking.size
    chosen = np.isin(np.arange(size), positions)
    ranking = [i for i in np.argsort(np.negative(scores), kind="stable") if scores[i] >= 0]
    curve = np.ones((min(_CURVE_LENGTH, size) + 1, size), dtype=bool)
    for step, position in enumerate(ranking[: len(curve) - 1], start=1):
        curve[step:, position] = False
    without, alone, *outputs = scorer.score(
        scorer.masking, np.vstack([~chosen, chosen, curve])
    ).probability.tolist()
    whole = outputs[0]
    area = float(np.trapezoid(outputs)) / whole / (len(curve) - 1) if whole else None
    return Faithfulness(whole - without, whole - alone, float(chosen.mean()), area)
