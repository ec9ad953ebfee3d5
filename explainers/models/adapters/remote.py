"""A slow, paid or flaky function as a model."""

import hashlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from explainers.core.errors import ExplainError, ModelError, SettingsError
from explainers.core.settings import Setting
from explainers.models.adapters.function import FunctionModel
from explainers.models.adapters.remote_cache import Answer, AnswerCache, Answers
from explainers.models.allowance import Allowance
from explainers.models.calls import AskAgain, answer_of
from explainers.models.predictions import Predictions

FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS, _LONGEST_ASKED_SECONDS = 0.5, 30, 120
# These come from a mistake in the code, so another attempt would only cost calls.
_PERMANENT = (TypeError, AttributeError, NameError, ExplainError)


def remote(
    function: Callable[[Any], Any],
    *,
    batch_size: int = 32,
    max_calls: int | None = None,
    retries: int = 3,
    workers: int = 1,
    cache: str | os.PathLike[str] | None = None,
    cache_name: str | None = None,
) -> "RemoteModel":
    """A model from a function that is slow, costs money or sometimes fails.

    The function gets at most `batch_size` inputs at once, from `workers` threads, and no input that
    it has answered. A batch that fails is sent again up to `retries` times, after growing waits.
    `max_calls` caps the inputs sent in the model's whole life, retries included. `cache` is a
    folder that keeps the answers between runs. It tells functions apart by their code and the
    values that they refer to, or by `cache_name` if that is given.

    >>> model = remote(lambda texts: [0.9 if "good" in text else 0.1 for text in texts])
    >>> model(["good food", "good food", "bad food"]), model.calls
    ([0.9, 0.9, 0.1], 2)
    """
    if not callable(function):
        raise ModelError(f"remote takes a function, and this is a {type(function).__name__}.")
    if cache and not isinstance(cache, str | os.PathLike):
        raise SettingsError("cache must be a folder.")
    if cache_name is not None and not (isinstance(cache_name, str) and cache_name.isprintable()):
        raise SettingsError("cache_name must be a line of text.")
    return RemoteModel(
        function,
        _whole("batch_size", batch_size, 1, 10**6),
        Allowance(max_calls),
        _whole("retries", retries, 0, 100),
        _whole("workers", workers, 1, 256),
        AnswerCache(Path(cache), function, cache_name) if cache else None,
    )


class RemoteModel(FunctionModel):
    slow = True
    allowance: Allowance
    # What else the answers depend on, such as a prompt. It is part of each input's digest.
    scope = ""
    # What a reader should know about the answers, given whether all so far were 0 or 1.
    remark: Callable[[bool], str | None] | None = None

    def __init__(
        self,
        function: Callable[[Any], Any],
        request_size: int,
        allowance: Allowance,
        retries: int,
        workers: int,
        cache: AnswerCache | None,
    ) -> None:
        super().__init__(function)
        self.allowance, self.batch_size = allowance, request_size * workers
        self._request_size, self._retries, self._workers = request_size, retries, workers
        self._cache = cache
        self.__name__ = getattr(function, "__name__", "remote")
        self._remembered: dict[str, Answer] = {}
        # Whether answers were all 0 or 1. Copies of the model share the set.
        self._were_certain: set[bool] = set()

    @property
    def calls(self) -> int:
        """How many inputs have been sent so far."""
        return self.allowance.spent

    def __call__(self, batch: Any) -> list[Any]:
        """The function's own answers."""
        return [[*row] if len(row) > 1 else row[0] for row in self._answers(batch, self.allowance)]

    def predict(self, batch: Any) -> Predictions:
        return self.predict_within(batch, self.allowance)

    def predict_within(
        self, batch: Any, allowance: Allowance, *, again: bool = False
    ) -> Predictions:
        rows = self._answers(batch, allowance, "again " if again else "")
        return self.read(answer_of(list, rows))

    def caveat(self, target: int, predicted: int) -> str | None:
        remark = self.remark(self._were_certain == {True}) if self.remark else None
        return remark or super().caveat(target, predicted)

    def _answers(self, batch: Any, allowance: Allowance, prefix: str = "") -> list[Answer]:
        keys = [prefix + key for key in _keys_of(batch, self.scope)]
        with self._store() as store:
            found = {key: store.get(key) for key in keys}
            new = list({key: at for at, key in enumerate(keys) if found[key] is None}.values())
            allowance.require(len(new))

            def fetch(some: list[int]) -> None:
                for at, row in zip(some, self._request(_take(batch, some), allowance), strict=True):
                    found[keys[at]] = store[keys[at]] = row

            size = self._request_size
            requests = [new[start : start + size] for start in range(0, len(new), size)]
            if self._workers == 1:
                for request in requests:
                    fetch(request)
            else:
                with ThreadPoolExecutor(self._workers) as threads:
                    # After a failure, `map` cancels the requests that have not started.
                    list(threads.map(fetch, requests))
        answers = [found[key] or [] for key in keys]
        self._were_certain.update(set(answer) <= {0, 1} for answer in answers)
        return answers

    def _request(self, batch: Any, allowance: Allowance) -> list[Answer]:
        import tenacity

        def attempt(given: Any) -> Any:
            while True:
                allowance.spend(len(batch))
                with suppress(AskAgain):
                    return self._function(given)

        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(1 + self._retries),
            wait=_wait,
            retry=tenacity.retry_if_exception(_may_pass),
            reraise=True,
        )
        given = self.convert(batch) if self.convert else batch
        answer = answer_of(partial(retrying, attempt), given, len(batch))
        if answer.dtype.kind == "f" and not np.isfinite(answer).all():
            raise ModelError(
                "The model returned NaN, or a score too large to use, for some inputs."
            )
        return list(answer.T.tolist())

    def _store(self) -> AbstractContextManager[Answers | dict[str, Answer]]:
        return self._cache.opened(self.scope) if self._cache else nullcontext(self._remembered)


def _wait(state: Any) -> float:
    """Longer after each failure, and at least as long as the service asks."""
    import tenacity

    growing = tenacity.wait_random_exponential(
        FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS, min=FIRST_WAIT_SECONDS
    )
    error = state.outcome.exception()
    if (asked := _seconds_asked(error)) > _LONGEST_ASKED_SECONDS:
        raise ModelError(f"The service asks for a wait of {asked:,.0f} s. Try again then. {error}")
    return max(growing(state), asked)


def _seconds_asked(error: BaseException) -> float:
    """By the error's `retry_after`, or by the headers that an HTTP library's error carries."""
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    named = {str(name).lower(): value for name, value in headers.items()}
    asked = str(getattr(error, "retry_after", None) or named.get("retry-after"))
    with suppress(ValueError):
        return float(named.get("retry-after-ms", "")) / 1000
    with suppress(ValueError):
        return float(asked)
    with suppress(ValueError):
        # An HTTP date is in GMT, though its oldest form does not say so.
        return parsedate_to_datetime(asked).replace(tzinfo=UTC).timestamp() - time.time()
    return 0.0


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, _PERMANENT)


def _whole(name: str, value: object, least: int, most: int) -> int:
    return int(Setting(least, name, "", (), (least, most)).check(name, value))


def _take(batch: Any, indices: list[int]) -> Any:
    if hasattr(batch, "iloc"):
        return batch.iloc[indices].reset_index(drop=True)
    return batch[indices] if isinstance(batch, np.ndarray) else [batch[at] for at in indices]


def _keys_of(batch: Any, scope: str) -> list[str]:
    """A digest of each input. The cache never holds an input itself."""
    if hasattr(batch, "iloc"):
        names = list(batch.columns)
        batch = [(names, row) for row in batch.astype(object).to_numpy().tolist()]
    return [hashlib.sha256(ascii(scope).encode() + _content(each)).hexdigest() for each in batch]


def _content(one: Any) -> bytes:
    if isinstance(one, np.generic) or not (hasattr(one, "__array__") or hasattr(one, "tobytes")):
        return ascii(one).encode()
    # The text of a long tensor or of a picture leaves out its values.
    array = np.asarray(one)
    if array.dtype == object:
        return ascii(array.tolist()).encode()
    return repr((array.shape, array.dtype)).encode() + array.tobytes()
