"""What the rest of the library needs from any model."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

from explainers.core.results import Label
from explainers.maskers.base import Masker
from explainers.maskers.text import RARE_MASK, TextMasker
from explainers.models.predictions import Predictions
from explainers.models.structure.bag_of_words import BagOfWords
from explainers.models.structure.heads import FastPath


def distinct_names(labels: Sequence[str]) -> list[Label]:
    """Of synonyms, as ImageNet lists them, the first. Namesakes are told apart by number."""
    names = [label.partition(", ")[0] for label in labels]
    copies = Counter(names)
    return [name + f" ({number})" * (copies[name] > 1) for number, name in enumerate(names)]


class Model(ABC):
    classes: Sequence[Label]

    # The model's workings where we can read them, and otherwise why not, to follow "because".
    structure: BagOfWords | None = None
    opaque_reason = "it is a function whose workings cannot be read"

    # What Anchors and FRED write in place of a word, unless `structure` know better.
    mask = RARE_MASK

    # A slow model gets fewer samples by default, and little enumeration unasked.
    slow = False

    # Names these very weights on every run, so that what is learned about them can be stored.
    model_id: str | None = None

    # The width and height that a model of images insists on.
    image_size: tuple[int, int] | None = None

    @abstractmethod
    def predict(self, batch: Any) -> Predictions:
        """The model's own answer, by no shortcut, for texts, a DataFrame or images."""

    def fast_path(self, masker: Masker) -> FastPath | None:
        """A faster way from the masker's samples to the same predictions, if there is one."""
        if self.structure and isinstance(masker, TextMasker):
            return self.structure.fast_path(masker)
        return None

    @property
    def mask_token(self) -> str:
        """What Anchors and FRED put in place of a word."""
        return self.structure.vectoriser.mask_token if self.structure else self.mask

    def notes_on(self, instance: Any) -> tuple[str, ...]:
        """What a reader should know about how the model takes this instance."""
        return ()

    def caveat(self, target: int, predicted: int) -> str | None:
        """What had to be assumed about the model's outputs."""
        return None

    def class_index(self, label: object) -> int | None:
        """Where a class stands among `classes`. A URL or a flag gives numbers as text."""
        for index, known in enumerate(self.classes):
            if known == label or str(known) == str(label):
                return index
        return None
