"""What a model says about a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks

# Two ways of adding up a forest's votes must break a tie alike.
TIE = 1e-12
# The rounding in a long sum, relative to its size.
_DOUBLE = 1e-13


class Link(NamedTuple):
    """How a regressor's raw score follows from its prediction. `name` reads on with "of it"."""

    name: str
    function: Callable[[Floats], Floats]
    slope: float = 1.0

    def scores(self, numbers: Floats) -> Floats:
        return self.function(numbers) / self.slope


def _log(numbers: Floats) -> Floats:
    return np.asarray(np.log(numbers.clip(np.finfo(float).tiny)))


def _log_odds(shares: Floats) -> Floats:
    return np.asarray(_log(shares) - np.log((1 - shares).clip(np.finfo(float).epsneg)))


def _signed_root(numbers: Floats) -> Floats:
    return np.asarray(np.sign(numbers) * np.sqrt(np.abs(numbers)))


def _inverse_softplus(numbers: Floats) -> Floats:
    return numbers + _log(-np.expm1(-numbers))


LOG = Link("logarithm", _log)
LOGIT = Link("log-odds", _log_odds)
ROOT = Link("square root", _signed_root)
SOFTPLUS = Link("inverse softplus", _inverse_softplus)


class Threshold(NamedTuple):
    """The class with index `positive`, of two, is predicted where its output is at least `value`.

    For a multi-label model, the same holds for each of its labels.
    """

    value: float
    scale: Literal["probability", "score"]
    positive: int = 1

    def lead(self, outputs: "Predictions") -> Floats:
        """How far each input's output lies above the threshold."""
        table = outputs.scores if self.scale == "score" else outputs.probabilities
        assert table is not None
        return np.asarray(table[self.positive] - self.value)

    def predicted(self, outputs: "Predictions") -> Ints:
        return np.where(self.lead(outputs) >= 0, self.positive, 1 - self.positive)


@dataclass(frozen=True)
class Predictions:
    """`probabilities` and `scores` have a row for each class and a column for each input.

    A model that only names classes has neither. For a multi-label model, `present` says in the
    same layout which labels each input has, and `predicted` is the likeliest of them. A regressor's
    `numbers` are held as a binary model's score is, so that fast paths and theory serve both.
    """

    predicted: Ints
    probabilities: Floats | None = None
    scores: Floats | None = None
    present: Masks | None = None

    @staticmethod
    def of(probabilities: Floats | None = None, scores: Floats | None = None) -> "Predictions":
        """Predictions whose predicted class is the first of the highest."""
        if probabilities is not None:
            return Predictions(highest(probabilities), probabilities, scores)
        assert scores is not None
        return Predictions(highest(scores, 0.0), None, scores)

    @staticmethod
    def of_labels(
        present: Masks, probabilities: Floats | None = None, scores: Floats | None = None
    ) -> "Predictions":
        """A multi-label model's predictions."""
        if probabilities is None and scores is None:
            probabilities = present * 1.0
        return replace(Predictions.of(probabilities, scores), present=present)

    @staticmethod
    def of_numbers(numbers: Floats) -> "Predictions":
        """A regressor's predictions."""
        return Predictions.of(scores=both_scores(numbers[None]))

    @property
    def numbers(self) -> Floats:
        assert self.scores is not None
        return np.asarray(self.scores[1])

    @property
    def shown(self) -> Floats:
        """The probabilities, or the scores if there are only those."""
        table = self.scores if self.probabilities is None else self.probabilities
        assert table is not None
        return table

    def at_threshold(self, threshold: Threshold | None) -> "Predictions":
        """With the classes, or the labels, that this threshold decides."""
        if threshold is None:
            return self
        if self.present is not None:
            return replace(self, present=self.shown >= threshold.value)
        return replace(self, predicted=threshold.predicted(self))

    def take(self, inputs: Ints) -> "Predictions":
        arrays: list[Any] = [
            None if array is None else array[..., inputs] for array in vars(self).values()
        ]
        return Predictions(*arrays)

    def mean(self, shares: Floats) -> "Predictions":
        """One prediction: the mean outputs, and the class and labels that most of these have."""
        tables = self.probabilities, self.scores
        means = [None if table is None else table @ shares[:, None] for table in tables]
        present = None if self.present is None else self.present @ shares[:, None] > 0.5
        votes = np.bincount(self.predicted, shares)
        return Predictions(np.array([votes.argmax()]), means[0], means[1], present)

    def matches(self, other: "Predictions", tolerance: float = 1e-9) -> bool:
        """Whether both have the same classes, and the same numbers up to rounding."""

        def are_close(a: Floats, b: Floats) -> bool:
            # A constant that is added to all the outputs must not hide a difference between them.
            size = np.minimum(np.abs(b), np.ptp(b, axis=-1, keepdims=True))
            return bool((np.abs(a - b) <= tolerance * (0.01 + size) + _DOUBLE * np.abs(b)).all())

        return all(
            a is b if a is None or b is None else a.shape == b.shape and are_close(a * 1.0, b * 1.0)
            for a, b in zip(vars(self).values(), vars(other).values(), strict=True)
        )

    @staticmethod
    def joined(blocks: Sequence["Predictions"]) -> "Predictions":
        def along_inputs(name: str) -> Any:
            arrays = [getattr(block, name) for block in blocks]
            return None if arrays[0] is None else np.concatenate(arrays, axis=-1)

        return Predictions(*map(along_inputs, vars(blocks[0])))


def highest(table: Floats, tie: float = TIE) -> Ints:
    """For each column, the first row that is within `tie` of the highest."""
    if len(table) == 2:
        return np.asarray(table[1] > table[0] + tie).astype(np.intp)
    return np.asarray((table >= table.max(axis=0) - tie).argmax(axis=0))


def both_scores(scores: Floats) -> Floats:
    """A binary model's single score, as one row for each class."""
    return np.concatenate([-scores, scores]) if len(scores) == 1 else scores


def softmax_link(scores: Floats) -> Floats:
    """Probabilities from scores. A single row is a binary model's log-odds."""
    from scipy.special import expit

    if len(scores) > 1:
        # cumsum always adds in the same order. sum does not, so its rounding depends on the batch.
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray(odds / odds.cumsum(axis=0)[-1])
    positive = expit(scores)
    return np.concatenate([1 - positive, positive])
