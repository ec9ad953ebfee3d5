"""What the rest of the library needs from any model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from explainers.core.results import Label
from explainers.models.outputs import Outputs

if TYPE_CHECKING:
    from explainers.models.word_model import WordModel

# "UNK" is in some vocabularies, so a model whose vocabulary we cannot see gets a rarer word.
RARE_MASK = "UNKWORD"


class Model(ABC):
    classes: Sequence[Label]

    # The model's workings where we can read them, and otherwise why not, to follow "because".
    workings: "WordModel | None" = None
    opaque_because = "it is a function whose workings cannot be read"

    # A slow model is never enumerated unasked.
    slow = False

    @abstractmethod
    def predict(self, batch: Any) -> Outputs:
        """The model's own answer, by no shortcut, for a list of texts or a DataFrame."""

    def caveat(self, target: int, predicted: int) -> str | None:
        """What had to be assumed about the model's outputs."""
        return None

    def class_index(self, label: object) -> int | None:
        """Where a class stands among `classes`. A URL or a flag gives numbers as text."""
        for index, known in enumerate(self.classes):
            if known == label or str(known) == str(label):
                return index
        return None
