"""How faithful an explanation is to the model, by FRED's benchmark metrics.

Positions are masked, never deleted, and the output is that of the explained class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.models.text_scorer import TextScorer

MORF_STEPS = 20


@dataclass(frozen=True)
class Faithfulness:
    """Higher `comprehensiveness` is better, and lower is for the rest.

    `auc_morf` is None unless the model's output for the instance is positive.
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
    curve = np.ones((min(MORF_STEPS, size) + 1, size), dtype=bool)
    for step, position in enumerate(ranking[: len(curve) - 1], start=1):
        curve[step:, position] = False
    without, alone, *outputs = scorer.score(
        scorer.masking, np.vstack([~chosen, chosen, curve])
    ).probability.tolist()
    whole = outputs[0]
    return Faithfulness(whole - without, whole - alone, float(chosen.mean()), auc_morf(outputs))


def auc_morf(outputs: Sequence[float]) -> float | None:
    """The mean height of a deletion curve, as a share of its start."""
    if outputs[0] <= 0:
        return None
    return float(np.trapezoid(outputs)) / outputs[0] / (len(outputs) - 1)
