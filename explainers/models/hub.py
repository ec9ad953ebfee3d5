"""Files of pretrained models, downloaded into Hugging Face's cache and read from there."""

import io
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

from explainers.core.errors import DownloadError
from explainers.core.progress import Progress, silent

# Patterns for the files of a repository's top folder. No code is ever fetched.
CONFIGURATION = ["*.json", "*.txt", "*.model", "*.codes", "*.spm", "*.jinja"]
SAFE_WEIGHTS = "model*.safetensors"
_PICKLED_WEIGHTS = "pytorch_model*.bin"

_SECONDS_BETWEEN_REPORTS = 0.2
_ANNOUNCEMENT = "Downloading %s from Hugging Face. It is kept for later runs."


def fetch(
    repository: str, name: str, revision: str | None = None, progress: Progress = silent
) -> Path:
    """The path of one file. A cached file of a pinned revision needs no network."""
    from huggingface_hub import hf_hub_download

    return _download(
        repository, partial(hf_hub_download, filename=name, revision=revision), progress
    )


def snapshot(repository: str, progress: Progress = silent, *, allow_pickle: bool = False) -> Path:
    """The folder of a model's configuration, vocabulary and weights.

    With `allow_pickle`, a model that has no safetensors gets its pickled weights.
    """
    from huggingface_hub import snapshot_download

    def download(*patterns: str) -> Path:
        call = partial(snapshot_download, allow_patterns=list(patterns), ignore_patterns="*/*")
        return _download(repository, call, progress)

    try:
        folder = download(*CONFIGURATION, SAFE_WEIGHTS)
    except DownloadError:
        # Offline, the client refuses a cached model that lacks any file, even an optional one.
        if not (cached := cached_folder(repository)):
            raise
        if any(cached.glob(SAFE_WEIGHTS)) or (allow_pickle and any(cached.glob(_PICKLED_WEIGHTS))):
            return cached
        raise
    return (
        download(_PICKLED_WEIGHTS)
        if allow_pickle and not any(folder.glob(SAFE_WEIGHTS))
        else folder
    )


def cached_folder(repository: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(repository, "config.json")
    except ValueError:
        return None
    return Path(config).parent if isinstance(config, str) else None


def _download(repository: str, call: Callable[..., Any], progress: Progress) -> Path:
    """The hub's client reports from its own threads, but a page can only be drawn from this one."""
    from tqdm import tqdm

    bars: list[Any] = []

    class HiddenBar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})
            bars.append(self)

    thread = ThreadPoolExecutor(1)
    download = thread.submit(call, repository, tqdm_class=HiddenBar)
    thread.shutdown(wait=False)
    is_announced = False
    while not wait([download], _SECONDS_BETWEEN_REPORTS).done:
        if shares := [bar.n / bar.total for bar in bars if bar.unit == "B" and bar.total]:
            if not is_announced:
                # With no logging set up, Python prints a warning on standard error.
                logging.getLogger(__name__).warning(_ANNOUNCEMENT, repository)
                is_announced = True
            progress(min(max(shares), 1.0))
    try:
        return Path(download.result())
    # Each version of the hub's client raises different errors from its HTTP library.
    except Exception as error:
        raise download_error(repository, error) from error


def download_error(repository: str, error: BaseException) -> DownloadError:
    """The client may raise one error because of another, which then holds the server's answer."""
    from huggingface_hub.errors import GatedRepoError

    causes = [each for each in (error, error.__cause__) if each]
    if any(isinstance(each, GatedRepoError) for each in causes):
        return DownloadError(
            f"{repository} is gated. Accept its terms on its Hugging Face page, and then log in "
            "with `hf auth login` or set HF_TOKEN."
        )
    if any(getattr(getattr(each, "response", None), "status_code", 0) == 429 for each in causes):
        return DownloadError(
            f"Hugging Face is limiting requests from here, so {repository} could not be "
            "downloaded. Try again in some minutes, or set HF_TOKEN for a higher limit."
        )
    return DownloadError(
        f"{repository} could not be downloaded from Hugging Face. "
        "Check the name and the connection."
    )
