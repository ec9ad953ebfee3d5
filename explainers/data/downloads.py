"""Finding a data file: in SIDELIGHT_DATA, in the cache, or by a checked download."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from explainers.core import paths
from explainers.core.errors import DataError


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    sha256: str


def cache_folder() -> Path:
    return paths.home() / "data"


def find_local(name: str) -> Path | None:
    folders = (paths.data_folder(), cache_folder())
    return next((f / name for f in folders if f and (f / name).is_file()), None)


def where_to_put(name: str) -> str:
    return (
        f"save it as {cache_folder() / name}, "
        f"or as {name} in a folder that the variable SIDELIGHT_DATA names"
    )


def fetch(file: RemoteFile) -> Path:
    """The path of the file, whose bytes match its checksum."""
    found = find_local(file.name)
    if found and hashlib.sha256(found.read_bytes()).hexdigest() == file.sha256:
        return found
    if found and found != cache_folder() / file.name:
        raise DataError(
            f"{found} is not the file that the catalogue expects: its SHA-256 checksum should be "
            f"{file.sha256}. Saving it from an editor or a spreadsheet changes it. "
            f"Replace it with {file.url}, or remove it to have it downloaded."
        )
    return _download(file)


def _download(file: RemoteFile) -> Path:
    import pooch

    destination = cache_folder() / file.name
    # With no logging set up, Python prints a warning on standard error.
    logging.getLogger(__name__).warning("Downloading %s from %s.", file.name, file.url)
    pooch.get_logger().setLevel("WARNING")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        pooch.retrieve(file.url, f"sha256:{file.sha256}", destination.name, destination.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum was wrong" if isinstance(error, ValueError) else type(error).__name__
        raise DataError(
            f"The download of {file.name} failed ({cause}). "
            f"Get it from {file.url} and {where_to_put(file.name)}."
        ) from error
    return destination
