"""A model's confusion matrix on its test set."""

import re
from collections import Counter
from dataclasses import dataclass

from explainers.models.catalogue import TrainedModel


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` test instances are labelled `labels[i]` and predicted as `predicted[j]`."""

    labels: tuple[str, ...]
    predicted: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]

    @property
    def total(self) -> int:
        return sum(map(sum, self.counts))

    @property
    def commonest_share(self) -> float:
        """The accuracy of always predicting the commonest class."""
        return max(map(sum, self.counts)) / self.total


def confusion_of(model: TrainedModel) -> Confusion | None:
    """The data's classes come first among the columns, so the diagonal holds the correct ones."""
    if model.accuracy is None:
        return None
    named = [model.classes[index] for index in model.test_predictions.predicted]
    pairs = Counter(zip(model.test_labels, named, strict=True))
    labels = tuple(sorted(model.dataset.classes, key=_by_size))
    predicted = (*labels, *sorted(set(named) - set(labels)))
    counts = tuple(tuple(pairs[label, guess] for guess in predicted) for label in labels)
    return Confusion(labels, predicted, counts)


def _by_size(label: str) -> tuple[list[float], bool]:
    """A sort key that puts 2 before 10, and the classes of a binned label in ascending order."""
    return list(map(float, re.findall(r"(?<!\S)-?[0-9]+\.?[0-9]*", label))), " > " in label
