"""Telling from a model's numbers whether they are labels, probabilities or scores."""

from typing import Literal

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import ModelError
from explainers.models.predictions import Predictions, both_scores

OutputType = Literal["labels", "probabilities", "scores"]
_WIDENING: tuple[OutputType, ...] = ("labels", "probabilities", "scores")

# Rounding, half precision or an average can take a probability a little outside [0, 1].
_LOWEST, _HIGHEST = -0.001, 1.01
_SUM_TOLERANCE = 0.02


class OutputReader:
    """Reads the outputs of a model that does not declare their type.

    The type only ever goes from labels to probabilities to scores, as wider outputs are seen. Such
    a correction fails the work in hand, whose earlier answers were misread: see `Model.settled`.
    """

    def __init__(self) -> None:
        self.type: OutputType | None = None
        self.corrections = 0
        self.expects_scores = False
        self.width: int | None = None
        self._sums_to_one = True

    def observe(self, seen: OutputType) -> None:
        before = self.type
        if before is None or _WIDENING.index(seen) > _WIDENING.index(before):
            self.type = seen
            if before is not None:
                self.corrections += 1
                raise ModelError(f"The model returned {before} at first, and then {seen}.")

    def read(self, table: Floats) -> Predictions:
        """`table` has a column for each input, and a row for each class or only one row."""
        is_bounded = table.min() >= _LOWEST and table.max() <= _HIGHEST
        self.observe("probabilities" if is_bounded and not self.expects_scores else "scores")
        if self.width is None:
            self.width = len(table)
            self._sums_to_one = bool(abs(table[:, 0].sum() - 1) < _SUM_TOLERANCE)
        if len(table) != self.width:
            raise ModelError(
                f"The model returned {self.width} scores an input at first, and then {len(table)}."
            )
        if self.type == "scores":
            return Predictions.of(scores=both_scores(table))
        return Predictions.of(np.concatenate([1 - table, table]) if len(table) == 1 else table)

    def caveat(self) -> str | None:
        """What was assumed about a function's outputs."""
        if self.width == 1 and self.type == "probabilities":
            return (
                "The function's one output is read as the probability of class 1. "
                'If it is a score, pass scale="score".'
            )
        if self.width == 1:
            return (
                "The function's one output is read as a score: the class is 1 where it is "
                "positive, and the score of class 0 is its negative. If it is a predicted number, "
                'pass task="regression".'
            )
        if self.type == "probabilities" and not self._sums_to_one:
            return (
                "The function's outputs do not add up to 1. The highest is taken as its class. "
                "If they are separate labels, return one at a time."
            )
        return None
