"""The errors that a study raises."""

from pathlib import Path

from explainers.core.errors import ExplainError


class StudyError(ExplainError):
    """The study's file, its stimuli or a participant's request cannot be used."""


class NotBuilt(StudyError):
    """The stimuli are missing or out of date. `reason` is the message without the command."""

    def __init__(self, reason: str, path: Path) -> None:
        super().__init__(f"{reason} Run: sidelight study build {path}")
        self.reason = reason


class StorageError(ExplainError):
    """The database failed. The request was stored either completely or not at all."""
