"""Opening files, zips and gzips within the limits."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

from explainers.core import limits
from explainers.core.errors import DataError, ExplainError

Failure = type[ExplainError]
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, ValueError)


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def check_size(name: str, size: int, failure: Failure = DataError) -> None:
    if size > limits.MAX_FILE_BYTES:
        limit = megabytes(limits.MAX_FILE_BYTES)
        raise failure(f"{name} is too large: a file may have {limit} at most.")


def check_unpacked(name: str, size: int, n_files: int = 1, failure: Failure = DataError) -> None:
    if size > limits.MAX_UNPACKED_BYTES:
        raise failure(
            f"{name} holds more than {megabytes(limits.MAX_UNPACKED_BYTES)} when unpacked, "
            "which is the limit."
        )
    if n_files > limits.MAX_FILES:
        raise failure(f"{name} holds more than {limits.MAX_FILES:,} files, which is the limit.")


def read_bytes(path: Path, failure: Failure = DataError) -> bytes:
    try:
        check_size(path.name, path.stat().st_size, failure)
        with path.open("rb") as file:
            # A pipe has no size to ask for.
            content = file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise failure(f"Cannot read {path}: {error.strerror}.") from error
    check_size(path.name, len(content), failure)
    return content


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def open_zip(name: str, content: bytes, failure: Failure = DataError) -> zipfile.ZipFile:
    """The declared sizes can be relied on, since zipfile never reads past them."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except _DAMAGE as error:
        raise failure(f"{name} is damaged or incomplete: it cannot be unpacked.") from error
    members = archive.infolist()
    check_unpacked(name, sum(member.file_size for member in members), len(members), failure)
    if any(member.flag_bits & 1 for member in members):
        raise failure(f"{name} is locked with a password. Save it again without one.")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise failure(
            f"{name} uses an unsupported compression method. Zip it again with the default one."
        )
    return archive


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_size(member.filename, member.file_size)
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except _DAMAGE as error:
        raise DataError(f"{member.filename} is damaged inside the zip.") from error


def gunzip(name: str, content: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_FILE_BYTES + 1)
    except _DAMAGE as error:
        raise DataError(f"{name} is damaged or incomplete: it cannot be unpacked.") from error
    if len(unpacked) > limits.MAX_FILE_BYTES:
        raise DataError(
            f"{name} holds more than {megabytes(limits.MAX_FILE_BYTES)} when unpacked, "
            "which is the limit for one file."
        )
    return unpacked
