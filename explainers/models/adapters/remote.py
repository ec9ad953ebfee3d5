"""A slow, paid or flaky function as a model."""

import hashlib
import json
import os
from collections.abc import Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from explainers.core.errors import ExplainError, ModelError, SettingsError
from explainers.core.settings import Setting
from explainers.models import disk_cache
from explainers.models.adapters.function import FunctionModel
from explainers.models.allowance import Allowance
from explainers.models.calls import answer_of
from explainers.models.predictions import Predictions

FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 30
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
) -> "RemoteModel":
    """A model from a function that is slow, costs money or sometimes fails.

    The function gets at most `batch_size` inputs at once, from `workers` threads, and no input that
    it has answered. A batch that fails is sent again up to `retries` times, after growing waits.
    `max_calls` caps the inputs sent in the model's whole life, retries included. `cache` is a
    folder that keeps the answers between runs: use one for each function.

    >>> model = remote(lambda texts: [0.9 if "good" in text else 0.1 for text in texts])
    >>> model(["good food", "good food", "bad food"]), model.calls
    ([0.9, 0.9, 0.1], 2)
    """
    if not callable(function):
        raise ModelError(f"remote takes a function, and this is a {type(function).__name__}.")
    if cache and not isinstance(cache, str | os.PathLike):
        raise SettingsError("cache must be a folder, which holds this function's answers alone.")
    return RemoteModel(
        function,
        _whole("batch_size", batch_size, 1, 10**6),
        Allowance(max_calls),
        _whole("retries", retries, 0, 100),
        _whole("workers", workers, 1, 256),
        Path(cache).expanduser() if cache else None,
    )


class RemoteModel(FunctionModel):
    slow = True
    allowance: Allowance
    # What else the answers depend on, if the cache must tell several functions apart.
    cache_name = ""

    def __init__(
        self,
        function: Callable[[Any], Any],
        request_size: int,
        allowance: Allowance,
        retries: int,
        workers: int,
        folder: Path | None,
    ) -> None:
        super().__init__(function)
        self.allowance, self.batch_size = allowance, request_size * workers
        self._request_size, self._retries, self._workers = request_size, retries, workers
        self._folder = folder
        self.__name__ = getattr(function, "__name__", "remote")
        self._remembered: dict[str, bytes] = {}

    @property
    def calls(self) -> int:
        """How many inputs have been sent so far."""
        return self.allowance.spent

    def __call__(self, batch: Any) -> list[Any]:
        """The function's own answers."""
        return [row if len(row) > 1 else row[0] for row in self._answers(batch, self.allowance)]

    def predict(self, batch: Any) -> Predictions:
        return self.predict_within(batch, self.allowance)

    def predict_within(
        self, batch: Any, allowance: Allowance, *, again: bool = False
    ) -> Predictions:
        rows = self._answers(batch, allowance, "again " if again else "")
        return self.read(answer_of(list, rows))

    def _answers(self, batch: Any, allowance: Allowance, prefix: str = "") -> list[list[Any]]:
        keys = [prefix + key for key in _keys_of(batch, self.cache_name)]
        with self._store() as store:
            found = {key: store.get(key) for key in keys}
            new = list({key: at for at, key in enumerate(keys) if found[key] is None}.values())
            allowance.require(len(new))

            def fetch(some: list[int]) -> None:
                for at, row in zip(some, self._request(_take(batch, some), allowance), strict=True):
                    found[keys[at]] = store[keys[at]] = json.dumps(row).encode()

            size = self._request_size
            requests = [new[start : start + size] for start in range(0, len(new), size)]
            if self._workers == 1:
                for request in requests:
                    fetch(request)
            else:
                with ThreadPoolExecutor(self._workers) as threads:
                    # After a failure, `map` cancels the requests that have not started.
                    list(threads.map(fetch, requests))
        return [json.loads(found[key] or b"") for key in keys]

    def _request(self, batch: Any, allowance: Allowance) -> list[list[Any]]:
        import tenacity

        def attempt(given: Any) -> Any:
            allowance.spend(len(batch))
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

    def _store(self) -> AbstractContextManager[MutableMapping[str, bytes]]:
        return (
            disk_cache.open_folder(self._folder) if self._folder else nullcontext(self._remembered)
        )


def _wait(state: Any) -> float:
    """Longer after each failure, and at least as long as the service asks."""
    import tenacity

    growing = tenacity.wait_random_exponential(
        FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS, min=FIRST_WAIT_SECONDS
    )
    asked = str(getattr(state.outcome.exception(), "retry_after", ""))
    seconds = float(asked) if asked.replace(".", "", 1).isdecimal() else 0.0
    return max(growing(state), min(seconds, 2 * _LONGEST_WAIT_SECONDS))


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, _PERMANENT)


def _whole(name: str, value: object, least: int, most: int) -> int:
    return int(Setting(least, name, "", (), (least, most)).check(name, value))


def _take(batch: Any, indices: list[int]) -> Any:
    if hasattr(batch, "iloc"):
        return batch.iloc[indices].reset_index(drop=True)
    return batch[indices] if isinstance(batch, np.ndarray) else [batch[at] for at in indices]


def _keys_of(batch: Any, name: str) -> list[str]:
    """A digest of each input. The cache never holds an input itself."""
    if hasattr(batch, "iloc"):
        names = list(batch.columns)
        batch = [(names, row) for row in batch.astype(object).to_numpy().tolist()]
    contents = (
        repr((each.shape, each.dtype)).encode() + each.tobytes()
        if isinstance(each, np.ndarray)
        else ascii(each).encode()
        for each in batch
    )
    return [hashlib.sha256(ascii(name).encode() + content).hexdigest() for content in contents]
