"""What the rest of the library needs from any model."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

from explainers.core.errors import SettingsError, unknown
from explainers.core.results import Label, Task
from explainers.maskers.base import Masker
from explainers.maskers.image import Resize
from explainers.maskers.text import RARE_MASK, TextMasker
from explainers.models.allowance import Allowance
from explainers.models.predictions import Link, Predictions
from explainers.models.structure.bag_of_words import BagOfWords
from explainers.models.structure.heads import FastPath

T = TypeVar("T")


def distinct_names(labels: Sequence[str]) -> list[Label]:
    """The first of each label's synonyms, as ImageNet lists them. Equal names get their index."""
    names = [label.partition(", ")[0] for label in labels]
    copies = Counter(names)
    return [f"{name} ({index})" if copies[name] > 1 else name for index, name in enumerate(names)]


class Model(ABC):
    # A regressor has no classes. `quantity` names what it predicts.
    classes: Sequence[Label]
    has_gradients = False
    task: Task = "classification"
    quantity = "prediction"
    # Which of a regressor's several numbers is explained, and what gives its raw score.
    output_index: int | None = None
    score_link: Link | None = None
    can_pick_output = False

    # The model's structure if we can read it. If not, the reason, worded to follow "because".
    structure: BagOfWords | None = None
    opaque_reason = "it is a function whose structure cannot be read"

    # What Anchors and FRED write in place of a word, if there is no `structure` to choose that.
    mask = RARE_MASK

    # Marks such as "[SEP]", which are never hidden.
    special_tokens: Sequence[str] = ()

    # A slow model gets fewer samples by default, and long enumerations only on request.
    slow = False

    # Identifies the weights across runs, so that their predictions can be cached on disk.
    model_id: str | None = None

    # The width and height that a model of images requires.
    image_size: tuple[int, int] | None = None
    resize: Resize | None = None
    # Whether it takes pixels as floats, and then the name of their scaling, if one was chosen.
    scales_pixels = False
    scaling: str | None = None

    # Turns a batch into the form in which the user gave the instance, such as a polars frame.
    convert: Callable[[Any], Any] | None = None

    # A remote model's own cap on calls, and how many inputs keep all its connections busy.
    allowance: Allowance | None = None
    batch_size: int | None = None
    # True if texts that begin alike cost less when they are in one batch.
    shares_prefixes = False

    @abstractmethod
    def predict(self, batch: Any) -> Predictions:
        """The model's own answer, without a fast path, for texts, a DataFrame or images."""

    def predict_within(
        self, batch: Any, allowance: Allowance, *, again: bool = False
    ) -> Predictions:
        """`predict`, paid from the allowance. With `again`, no earlier answer is reused."""
        allowance.spend(len(batch))
        return self.predict(batch)

    @property
    def is_costly(self) -> bool:
        """Whether calls take long or are paid for, so that none is spent on a mere check."""
        return self.slow or self.allowance is not None

    @property
    def corrections(self) -> int:
        """How often outputs that were read as labels or probabilities have proved to be neither."""
        return 0

    def settled(self, work: Callable[[], T]) -> T:
        """The result of the work, with all the model's outputs read as one type.

        A function that gave only numbers in [0, 1] at first may turn out to give scores. Whatever
        the work came to is then void, and it is done again. That can happen at most twice.
        """
        while True:
            before = self.corrections
            try:
                result = work()
            except Exception:
                if self.corrections == before:
                    raise
            else:
                if self.corrections == before:
                    return result

    def taking(self, convert: Callable[[Any], Any] | None) -> Self:
        if convert is None:
            return self
        model = copy.copy(self)
        model.convert = convert
        return model

    def for_task(self, task: object) -> "Model":
        """The model with its outputs read for this task. None leaves that to the model."""
        if task is None or task == self.task:
            return self
        if task not in ("classification", "regression"):
            raise SettingsError(unknown("task", task, ("classification", "regression")))
        if task == "classification":
            raise SettingsError("This model is a regressor, so its task cannot be classification.")
        if not self.may_be_regressor:
            raise SettingsError("This model is a classifier, so its task cannot be regression.")
        model = copy.copy(self)
        model.task, model.classes = "regression", []
        return model

    def for_target(self, target: object) -> "Model":
        """A regressor as one of its outputs, if `target` is the number or the name of one."""
        number = str(target).removeprefix("output ")
        is_output = number.isdecimal() and target != self.quantity and self.output_index is None
        if not (self.task == "regression" and self.can_pick_output and is_output):
            return self
        model = self._of_output(int(number))
        model.output_index, model.quantity = int(number), f"output {int(number)}"
        return model

    def _of_output(self, index: int) -> "Model":
        return copy.copy(self)

    @property
    def may_be_regressor(self) -> bool:
        """True if nothing but the user's word says whether its outputs are classes or numbers."""
        return False

    def fast_path(self, masker: Masker) -> FastPath | None:
        """A faster way from the masker's samples to the same predictions, if there is one."""
        if self.structure and isinstance(masker, TextMasker):
            return self.structure.fast_path(masker)
        return None

    @property
    def needs_trial(self) -> bool:
        """False if the model is known to repeat itself, and its labels to follow its scores."""
        return self.model_id is None

    def current(self) -> "Model":
        """This adapter, or a new one if the user's model has been fitted again since."""
        return self

    def checked_fast_path(self, masker: Masker) -> FastPath | None:
        """`fast_path`, once it is seen to give the model's present answers on this instance."""
        return self.fast_path(masker)

    def unread_columns(self, keys: Sequence[Any]) -> list[int]:
        """The indices of the columns among these that the model declares it does not read."""
        return []

    def text_columns(self) -> list[str] | None:
        """The columns that the model reads as free text, or None if it does not say."""
        return None

    @property
    def source(self) -> Any:
        """The user's own object, for a plug-in method."""
        return self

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
        """The index of a class in `classes`. A URL or a flag gives numbers as text."""
        for index, known in enumerate(self.classes):
            if known == label or str(known) == str(label):
                return index
        return None
