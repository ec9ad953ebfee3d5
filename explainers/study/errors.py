"""The errors that a study raises."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from explainers.core.command import command_line
from explainers.core.errors import ExplainError
from explainers.core.prose import count

_MAX_PROBLEMS = 5


class StudyError(ExplainError):
    """The study's file, its stimuli or a participant's request cannot be used."""


class DesignProblem(NamedTuple):
    """`key` is dotted, as in "questions.4.text". `complaint` follows it to make a sentence."""

    key: str
    complaint: str


class InvalidDesign(StudyError):
    """A design has mistakes. A page names each by its field, and the message by its key."""

    def __init__(self, name: str, problems: Sequence[DesignProblem]) -> None:
        super().__init__(f"In {name}: {' '.join(map(''.join, problems[:_MAX_PROBLEMS]))}")
        self.problems = problems


class NotBuilt(StudyError):
    """The stimuli are missing or out of date. `reason` is the message without the command."""

    def __init__(self, reason: str, path: Path) -> None:
        super().__init__(f"{reason} Run:\n{command_line('study', 'build', path)}")
        self.reason = reason


class Locked(StudyError):
    """A change to a study with participants. `reason` is the message without the command."""

    def __init__(self, n_enrolled: int, changed: Sequence[str], path: Path) -> None:
        self.reason = (
            f"This study has {count(n_enrolled, 'participant')}, so it cannot change, apart from "
            f"its consent text, codes, links and hosting. You changed: {', '.join(changed)}."
        )
        super().__init__(
            f"{self.reason} Copy the file to a new name to start another study, or undo the "
            f"changes with:\n{command_line('study', 'build', path, '--restore')}"
        )


class StorageError(ExplainError):
    """The database failed. The request was stored either completely or not at all."""
