"""What a method needs to know about a text or an image in order to perturb it."""

from abc import ABC, abstractmethod
from typing import Any

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.results import Part


class Masker(ABC):
    """One way to perturb an instance: `size` parts, and what stands in for those that go.

    `unit` names a part. Two views of an instance that have one `name` make the same inputs.
    """

    size: int
    unit: str
    name: str | None = None
    batch_size: int

    # The chance that a rule's samples keep each part that the rule leaves free.
    keep: float | Floats = 0.5

    @property
    @abstractmethod
    def parts(self) -> tuple[Part, ...]: ...

    @property
    def is_random(self) -> bool:
        """Whether one mask can stand for several inputs. A row's entry in `draws` then picks."""
        return False

    @abstractmethod
    def render(self, masks: Masks, draws: Bits | None = None) -> Any:
        """The model's input for each row. A row of all True gives the very instance."""

    def intact(self, masks: Masks, draws: Bits | None) -> Masks:
        """The parts that each row leaves as they were, if only by luck."""
        return masks

    def written(self, rendered: Any) -> str:
        """One rendered input, as a result stores it."""
        return str(rendered)

    def replacement(self, position: int, draw: int) -> str | None:
        """The word that a row with this draw writes at a position, or None for the filler."""
        return None
