"""Loading a Hugging Face model by an untrusted name, as typed in the browser."""

import re
from fnmatch import fnmatch

from explainers.core import limits
from explainers.core.errors import ModelError
from explainers.core.progress import Progress
from explainers.models import hub
from explainers.models.base import Model
from explainers.models.neural import loading
from explainers.models.neural.classifiers import load_classifier

_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def read_hub_name(name: str, progress: Progress) -> Model:
    """The name is never read as a local folder, and neither a pickle nor a huge file is fetched."""
    name = name.removeprefix(loading.PREFIX).removeprefix("https://huggingface.co/")
    if not _NAME.fullmatch(name):
        raise ModelError(f"{name!r} is no Hugging Face name of the form owner/model.")
    loading.require("A Hugging Face model")
    _check_files(name)
    model = load_classifier(name, progress, hub_only=True)
    # Without a model id, nothing about a visitor's instances is stored on disk.
    model.model_id = None
    return model


def _check_files(name: str) -> None:
    from huggingface_hub import model_info

    try:
        files = model_info(name, files_metadata=True).siblings or []
    except Exception as error:
        if (cached := hub.cached_folder(name)) and any(cached.glob(hub.SAFE_WEIGHTS)):
            return
        raise hub.download_error(name, error) from error
    files = [file for file in files if "/" not in file.rfilename]
    weights = [file for file in files if fnmatch(file.rfilename, hub.SAFE_WEIGHTS)]
    others = [f for f in files if any(fnmatch(f.rfilename, each) for each in hub.CONFIGURATION)]
    if not weights:
        raise ModelError(
            f"{name} has no weights as safetensors. Pickled weights load only from "
            "the command line."
        )
    if sum(file.size or 0 for file in weights + others) > limits.MAX_DOWNLOAD_BYTES:
        raise ModelError(
            f"{name} has more than {limits.MAX_DOWNLOAD_BYTES / 1e9:g} GB, so it loads only from "
            "the command line."
        )
