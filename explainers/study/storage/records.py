"""The rows of a study's database, as the rest of the library sees them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from explainers.study.design import Design, Hosting
from explainers.study.plans import Step
from explainers.study.stimuli import Sealed

Status = Literal["active", "completed", "screened_out", "withdrawn"]


@dataclass(frozen=True)
class Frozen:
    """A study as its participants get it."""

    id: int
    edition: int
    salt: str
    simulated: bool
    design: Design
    sealed: Sealed


@dataclass(frozen=True)
class Answer:
    content: Mapping[str, Any]
    milliseconds: float
    reloaded: bool = False
    hidden: bool = False
    saved_at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Participant:
    """`step` numbers the step that is due. `answers` holds some or all of the earlier ones'."""

    id: int
    number: int
    pseudonym: str
    recruitment: Mapping[str, str]
    arm: int
    steps: tuple[Step, ...]
    step: int
    status: Status
    enrolled_at: float
    seen_at: float
    answers: Mapping[int, Answer]

    def standing(self, hosting: Hosting) -> str:
        is_gone = self.status == "active" and self.seen_at < abandoned_before(hosting)
        return "abandoned" if is_gone else self.status


def abandoned_before(hosting: Hosting) -> float:
    return time.time() - 60 * hosting.abandon_minutes


@dataclass(frozen=True)
class Collected:
    study: Frozen
    participants: list[Participant]
