"""Trying references from the strongest down."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from explainers.core import settings as typed_settings
from explainers.core.errors import ExplainError, NoTheory, OutOfCalls
from explainers.core.progress import Progress
from explainers.core.results import Finding
from explainers.theory.base import Options, Reference, Request


class Watched:
    """A progress callback that remembers if it raised, which is how a caller cancels the work."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self.has_raised = progress, False

    def __call__(self, done: float) -> None:
        self.has_raised = True
        self._progress(done)
        self.has_raised = False


def option_names(references: Sequence[Reference]) -> set[str]:
    kinds: set[type] = {Options, *(reference.options for reference in references)}
    return {name for options in kinds for name in typed_settings.describe(options)}


def strongest(
    references: Sequence[Reference],
    request: Request[Any],
    settings: object,
    given: Mapping[str, object],
    progress: Watched,
) -> tuple[Finding, dict[str, Any]]:
    """The first answer, with the options that it used. If all decline, raise the best reason."""
    reasons = []
    for reference in references:
        described = typed_settings.describe(reference.options)
        own = {name: given.get(name) for name in described}
        options = typed_settings.resolve(described, own, "theory")
        try:
            return reference.run(request, settings, reference.options(**options)), options
        except NoTheory as reason:
            reasons.append(reason)
        except OutOfCalls as error:
            reasons.append(NoTheory(str(error)))
        except MemoryError:
            reasons.append(NoTheory("The reference needs more memory than this machine has."))
        except ExplainError:
            raise
        except Exception as error:
            if progress.has_raised:
                raise
            # Theory reads other people's models. If that goes wrong, the next reference can serve.
            sentence = f"The reference failed with {type(error).__name__}: {error}"
            warnings.warn(sentence, RuntimeWarning, stacklevel=2)
            reasons.append(NoTheory(sentence))
    # A reason that says what would give theory is the most useful.
    raise max(reasons, key=lambda reason: (reason.score_has_theory, reason.calls_needed > 0))
