"""What a model's outputs and a file's labels say about whether the two belong together.

There are two kinds of evidence, each measured in standard errors. By rank: a class's output is
higher on the rows of its label, however badly it is calibrated. By frequency: the labels are
likelier under the model's probabilities, which tells a common class from a rare one.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.prose import percent
from explainers.models.catalogue import TrainedModel
from explainers.models.predictions import Predictions

_CLEAR, _CERTAIN = 2.0, 4.0
# On fewer rows, or fewer outside the commonest class, even a good model can look like chance.
_ENOUGH_ROWS, _ENOUGH_OTHERS = 50, 10
_MOST_ROWS = 20_000
_LEAST_PROBABILITY = 1e-3
# Balanced accuracy, from 0 for chance to 1, under which a model is poor.
_POOR_SKILL = 0.3
# A column that merely goes with the predictions seldom reaches this.
_GOOD_SKILL = 0.5


@dataclass(frozen=True, eq=False)
class Evidence:
    """`ranks` and `logs` have a row for each of the model's classes, and a column for each label.

    `labels` are numbered by the data's classes. A match gives the model's class for each of those.
    """

    labels: Ints
    n_classes: int
    predicted: Ints
    ranks: Floats
    logs: Floats

    @classmethod
    def of(
        cls, outputs: Predictions, n_outputs: int, labels: Sequence[str], classes: Sequence[str]
    ) -> Self:
        """Labels that are not among `classes` are left out."""
        numbers = {name: at for at, name in enumerate(classes)}
        codes = np.array([numbers.get(label, -1) for label in labels[:_MOST_ROWS]])
        outputs = outputs.take(np.flatnonzero(codes >= 0))
        votes = (outputs.predicted == np.arange(n_outputs)[:, None]) * 1.0
        chances = votes if outputs.probabilities is None else outputs.probabilities
        shown = chances if outputs.probabilities is not None else outputs.scores
        ranks = np.array([_ranks(row) for row in (votes if shown is None else shown)])
        logs = np.log(chances.clip(_LEAST_PROBABILITY))
        return cls(codes[codes >= 0], len(classes), outputs.predicted, ranks, logs)

    def accuracy(self, match: Ints) -> float:
        return float((match[self.labels] == self.predicted).mean())

    def best(self) -> Ints:
        """The best match by rank, unless the frequencies speak clearly for another."""
        from scipy.optimize import linear_sum_assignment

        members = (self.labels == np.arange(self.n_classes)[:, None]) * 1.0
        by_rank, by_frequency = (
            linear_sum_assignment(members @ table.T, maximize=True)[1]
            for table in (self.ranks, self.logs)
        )
        return np.asarray(by_rank if self.prefers(by_rank, by_frequency) else by_frequency)

    def supports(self, match: Ints) -> bool:
        """Whether under this match the model is clearly better than chance."""
        return _association(self.ranks[match], self.labels) >= _CLEAR

    def prefers(self, match: Ints, other: Ints) -> bool:
        """Whether one kind of evidence is clear, and the other does not contradict it."""
        by_rank, by_frequency = self._against(match, other)
        if by_rank >= _CERTAIN:
            return True
        return max(by_rank, by_frequency) >= _CLEAR and min(by_rank, by_frequency) > -_CLEAR

    def refutes(self, named: Ints, best: Ints) -> bool:
        """Whether the match by name cannot be right. That takes much more evidence."""
        by_rank, by_frequency = self._against(best, named)
        return by_rank >= _CERTAIN and by_frequency >= _CLEAR

    def decides(self, match: Ints) -> bool:
        """Whether the match is preferred to each one that swaps two classes."""
        for pair in map(list, itertools.combinations(range(self.n_classes), 2)):
            other = match.copy()
            other[pair] = match[pair[::-1]]
            if not self.prefers(match, other):
                return False
        return True

    def _against(self, match: Ints, other: Ints) -> tuple[float, float]:
        """The evidence by rank and by frequency, from the rows on which two matches differ."""
        differing = np.flatnonzero(match != other)
        rows = np.flatnonzero(np.isin(self.labels, differing))
        labels = self.labels[rows]
        ours, theirs = (self.ranks[np.ix_(each[differing], rows)] for each in (match, other))
        gains = self.logs[match[labels], rows] - self.logs[other[labels], rows]
        return _association(ours - theirs, differing.searchsorted(labels)), _above_zero(gains)


def shares_mapping(second: TrainedModel, first: TrainedModel) -> bool:
    """Whether the names that were given to the first's classes, and tried on the second, fit it.

    Two models may both say 0 and 1 and mean the opposite, which only the labels can show.
    """

    def is_refuted(model: TrainedModel) -> bool:
        known, own = model.dataset.classes, model.classes
        if model.accuracy is None or not set(known) <= set(own):
            return False
        evidence = Evidence.of(model.test_predictions, len(own), model.test_labels, known)
        return evidence.refutes(np.array(list(map(own.index, known))), evidence.best())

    return second.own_classes == first.own_classes and (is_refuted(first) or not is_refuted(second))


def why_no_better_than_chance(
    model: TrainedModel, *, is_strict: bool, is_named: bool, is_label_doubtful: bool
) -> str | None:
    """A sentence on it, if there are enough labels to show that the model does not predict them.

    `is_strict` also doubts a model that has some skill but is worse than a constant, as one is
    that gets its columns in the wrong order. `is_named` says that the user has named its classes,
    so that being reliably wrong is no surprise. A doubtful label must be predicted well, or with
    probabilities that fit it better than the classes' shares do.
    """
    outputs, labels = model.test_predictions, model.test_labels
    if len(labels) < _ENOUGH_ROWS or outputs.present is not None:
        return None
    if (errors := model.test_errors) is not None:
        fact = _on_numbers(outputs.numbers, outputs.numbers - errors, is_strict=is_strict)
        is_far_off = is_label_doubtful and skill_of(model) < 0
        return fact or ("The model's numbers are far from these labels." if is_far_off else None)
    shared = [name for name in model.dataset.classes if name in model.classes]
    if len(shared) < 2:
        return None
    evidence = Evidence.of(outputs, len(model.classes), labels, shared)
    codes, match = evidence.labels, np.array([model.classes.index(name) for name in shared])
    counts = np.bincount(codes, minlength=len(shared))
    if len(codes) - counts.max() < _ENOUGH_OTHERS or len(codes) < _ENOUGH_ROWS:
        return None
    is_right = match[codes] == evidence.predicted
    is_worse = is_clearly_better(codes == counts.argmax(), is_right)
    if is_named and evidence.supports(best := evidence.best()) and (best != match).any():
        return None
    recalls = np.bincount(codes, is_right, len(shared))[counts > 0] / counts[counts > 0]
    skill = (recalls.mean() * len(recalls) - 1) / (len(recalls) - 1)
    loss = -evidence.logs[match[codes], np.arange(len(codes))].mean()
    loss_of_shares = -np.log(counts[codes] / len(codes)).mean()
    # Sure of itself and wrong.
    is_rash = outputs.probabilities is not None and loss > 2 * loss_of_shares
    if not evidence.supports(match) or (
        is_strict and skill < _POOR_SKILL and (is_worse or is_rash)
    ):
        verdict = "does no better than guessing on these labels"
    elif is_label_doubtful and skill < _GOOD_SKILL and loss > loss_of_shares:
        verdict = "fits these labels poorly"
    else:
        return None
    return (
        f"The model {verdict}: it is right on {percent(float(is_right.mean()))}, and always saying "
        f"“{shared[counts.argmax()]}” on {percent(counts.max() / len(codes))}."
    )


def skill_of(model: TrainedModel) -> float:
    """The share of the best constant's errors, or squared errors, that the model avoids."""
    if (errors := model.test_errors) is not None:
        variance = (model.test_predictions.numbers - errors).var()
        return float(1 - np.mean(errors**2) / variance) if variance else 0.0
    if model.accuracy is None:
        return 0.0
    labels = model.test_labels
    others = 1 - max(Counter(labels).values()) / len(labels)
    return 1 - (1 - model.accuracy) / others if others else 0.0


def is_clearly_better(is_right: Masks, is_other_right: Masks) -> bool:
    """McNemar's test of two classifiers on the same instances."""
    return _above_zero(is_right * 1.0 - is_other_right) >= _CLEAR


def _on_numbers(predicted: Floats, truth: Floats, *, is_strict: bool) -> str | None:
    if not np.ptp(truth):
        return None
    ours, theirs = _ranks(predicted), _ranks(truth)
    correlation = float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1))
    # A model of the logarithm is far off too, but it ranks the rows well.
    is_worse = correlation < 0.5 and np.mean((predicted - truth) ** 2) > 1.2 * truth.var()
    if correlation * np.sqrt(len(truth) - 1) >= _CLEAR and not (is_strict and is_worse):
        return None
    return (
        "The model does no better than guessing on these labels: the rank correlation of its "
        f"predictions with them is {correlation:.2f}."
    )


def _ranks(values: Floats) -> Floats:
    """Centred on 0. Ties share their mean rank."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[which] - len(values) / 2)


def _association(scores: Floats, labels: Ints) -> float:
    """The sum of each row's score for its own label, against that for shuffled labels.

    The mean and the variance over all shuffles are exact (Hoeffding 1951, theorem 2).
    """
    n = len(labels)
    if n < 2:
        return 0.0
    counts = np.bincount(labels, minlength=len(scores))
    centred = scores - scores.mean(axis=1, keepdims=True)
    centred -= counts @ centred / n
    variance = counts @ (centred**2).sum(axis=1) / (n - 1)
    return (
        float(centred[labels, np.arange(n)].sum() / np.sqrt(variance)) if variance > 1e-9 else 0.0
    )


def _above_zero(gains: Floats) -> float:
    """The sum of the gains, against that with random signs."""
    return float(gains.sum() / (np.linalg.norm(gains) or 1))
