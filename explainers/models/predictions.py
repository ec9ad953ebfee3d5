"""What a model says about a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints

# Two ways of adding up a forest's votes must break a tie alike.
TIE = 1e-12


@dataclass(frozen=True)
class Predictions:
    """`probabilities` and `scores` have a row for each class and a column for each input.

    A model that only names classes has neither.
    """

    predicted: Ints
    probabilities: Floats | None = None
    scores: Floats | None = None

    @staticmethod
    def of(probabilities: Floats | None = None, scores: Floats | None = None) -> "Predictions":
        """Predictions whose predicted class is the first of the highest."""
        if probabilities is not None:
            deciding, tie = probabilities, TIE
        else:
            assert scores is not None
            deciding, tie = scores, 0.0
        if len(deciding) == 2:
            predicted = (deciding[1] > deciding[0] + tie).astype(np.intp)
        else:
            predicted = (deciding >= deciding.max(axis=0) - tie).argmax(axis=0)
        return Predictions(predicted, probabilities, scores)

    @staticmethod
    def joined(blocks: Sequence["Predictions"]) -> "Predictions":
        def along_inputs(name: str) -> Any:
            arrays = [getattr(block, name) for block in blocks]
            return None if arrays[0] is None else np.concatenate(arrays, axis=-1)

        return Predictions(*map(along_inputs, ("predicted", "probabilities", "scores")))


def both_scores(scores: Floats) -> Floats:
    """A binary model's single score, as one row for each class."""
    return np.concatenate([-scores, scores]) if len(scores) == 1 else scores


def softmax_link(scores: Floats) -> Floats:
    """Probabilities from scores. A single row is a binary model's log-odds."""
    from scipy.special import expit

    if len(scores) > 1:
        # A running total adds in one order, whereas a sum's depends on the size of the batch.
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray(odds / odds.cumsum(axis=0)[-1])
    positive = expit(scores)
    return np.concatenate([1 - positive, positive])
