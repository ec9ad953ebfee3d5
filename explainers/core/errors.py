"""Every failure that a user can cause, as one family."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_MOST_LISTED = 30
_EXTRAS = {
    "neural": "torch transformers",
    "llm": "openai",
    "dask": "distributed",
    "postgres": '"psycopg[binary]"',
}


class ExplainError(Exception):
    """An expected failure. Its message names the cause and is fit to show as it is."""


class InputError(ExplainError):
    """The instance, the class or a saved result cannot be used."""


class SettingsError(ExplainError):
    """A method or one of its settings is unknown or out of range."""


class ModelError(ExplainError):
    """The model failed, or returned something other than class scores."""


class MismatchError(ModelError):
    """A user's model does not seem to belong to their data. They can say that it does.

    `roles` are those that the file's columns had for this model, for a page to show.
    """

    def __init__(self, message: str, roles: Any = None) -> None:
        super().__init__(message)
        self.roles = roles


class DownloadError(ModelError):
    """A pretrained model's files cannot be fetched."""


class DataError(ExplainError):
    """A data set cannot be found, fetched or read."""


class BudgetError(ExplainError):
    """The work needs more model calls than it was allowed."""


class OutOfCalls(ExplainError):
    """A hard cap on model calls does not allow the next batch."""


class NoTheory(ExplainError):
    """No theory covers this model, instance and method. `reason` says why.

    If a larger `max_calls` would allow an exact answer, `calls_needed` says how large.
    `score_has_theory` is true if theory covers the model's score, though not its probability.
    """

    def __init__(
        self, reason: str, calls_needed: int = 0, *, score_has_theory: bool = False
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.calls_needed = calls_needed
        self.score_has_theory = score_has_theory


def unknown(what: str, name: object, known: Iterable[object]) -> str:
    """A message for a name that is not among the known ones, with a guess at what was meant."""
    names = [str(option) for option in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    guess = f" Did you mean {close[0]!r}?" if close and close[0] != str(name) else ""
    listed = ", ".join(names[:_MOST_LISTED]) + (", …" if len(names) > _MOST_LISTED else "")
    return f"There is no {what} {name!r}.{guess} Choose from: {listed}."


def needs_extra(purpose: str, extra: str) -> str:
    """A message for an optional package that is missing. Not every user has a clone."""
    return (
        f'{purpose} needs the extra “{extra}”. In a clone, run: pip install ".[{extra}]"\n'
        f"Anywhere else: pip install {_EXTRAS[extra]}"
    )


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise ExplainError(
            "This machine has too little memory for that. Use fewer samples or a smaller input."
        ) from error


def cause_of(error: Exception) -> str:
    """The message, after the error's type if it is not one of ours."""
    return str(error) if isinstance(error, ExplainError) else f"{type(error).__name__}: {error}"
