"""Files of pretrained models: from Hugging Face's cache, or downloaded into it."""

import contextlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from explainers.core.errors import DownloadError
from explainers.core.progress import Progress, silent

SMALL_FILES = re.compile(r"[^/]+\.(json|txt|model)")
SAFE_WEIGHTS = re.compile(r"model[^/]*\.safetensors")

_PICKLED_WEIGHTS = re.compile(r"pytorch_model[^/]*\.bin")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_INPUT_FILES = ("tokenizer_config.json", "tokenizer.json", "vocab.txt", "preprocessor_config.json")


def fetch(
    repository: str, name: str, revision: str | None = None, progress: Progress = silent
) -> Path:
    """The file's path. Once it is in the cache, the network is not asked again."""
    from huggingface_hub import hf_hub_download

    with contextlib.suppress(OSError, ValueError):
        return Path(hf_hub_download(repository, name, revision=revision, local_files_only=True))
    with _downloading(repository):
        bar = _bar_for(progress)
        return Path(hf_hub_download(repository, name, revision=revision, tqdm_class=bar))


def snapshot(repository: str, progress: Progress = silent) -> Path:
    """The folder of a model's configuration, vocabulary and weights. No code is fetched."""
    from huggingface_hub import model_info

    folder = fetch(repository, "config.json").parent
    if _is_whole(folder):
        return folder
    with _downloading(repository):
        names = [file.rfilename for file in model_info(repository).siblings or ()]
    kinds = SMALL_FILES, SAFE_WEIGHTS, _PICKLED_WEIGHTS
    small, safe, pickled = (list(filter(kind.fullmatch, names)) for kind in kinds)
    # The weights come last, so that their presence says that the rest is there.
    for name in [*small, *(safe or pickled)]:
        fetch(repository, name, folder.name, silent if name in small else progress)
    return folder


def _is_whole(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}
    shards = [int(match[1]) for name in names if (match := re.search(r"-of-(\d+)\.", name))]
    has_weights = len(shards) == shards[0] if shards else not names.isdisjoint(_WEIGHTS)
    return has_weights and not names.isdisjoint(_INPUT_FILES)


@contextlib.contextmanager
def _downloading(repository: str) -> Iterator[None]:
    try:
        yield
    # Each version of the hub's client lets other errors of its transport through.
    except Exception as error:
        raise DownloadError(
            f"{repository} could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and the connection."
        ) from error


def _bar_for(progress: Progress) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            super().update(n)
            progress(self.n / self.total if self.total else 0.0)

    return Bar
