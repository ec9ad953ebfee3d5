"""What can go wrong in a study."""

from explainers.core.errors import ExplainError


class StudyError(ExplainError):
    """The study's file, its stimuli or a participant's request cannot be used."""


class StorageError(ExplainError):
    """The database failed. Nothing of the request was stored, or all of it was."""
