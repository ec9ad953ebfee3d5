"""A folder or a zip with one folder for each class, of texts or of images."""

import math
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from explainers.core import limits
from explainers.core.errors import DataError, ExplainError
from explainers.core.messages import Message, message_of
from explainers.core.progress import Progress
from explainers.core.prose import encodable
from explainers.data.files import packing
from explainers.data.files.decoding import ENCODING_FLAG, decode_exactly, plain_lines
from explainers.data.files.grid import Cell, RawTable, as_cell
from explainers.data.files.spelling import places
from explainers.maskers.image import ENDINGS, Pixels, read_image

LABEL, TEXT, FILE = "label", "text", "file"

_TEXT_ENDINGS = ("txt", "text", "md", "eml", "")
_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_UTF8_NAMES = 0x800


@dataclass(frozen=True)
class Member:
    """A file inside the folder or the zip. Nothing is ever unpacked onto the disk."""

    path: PurePosixPath
    size: int
    read: Callable[[], bytes]

    @property
    def ending(self) -> str:
        ending = self.path.suffix[1:].lower()
        return "" if ending.isdigit() else ending


def members_of_zip(archive: zipfile.ZipFile) -> list[Member]:
    return _without_system_files(
        [
            Member(
                _path(_name_of(info)), info.file_size, partial(packing.read_member, archive, info)
            )
            for info in archive.infolist()
            if not info.filename.endswith(("/", "\\"))
        ]
    )


def members_of_folder(folder: Path) -> list[Member]:
    members: list[Member] = []
    for parent, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if not name.startswith(".")]
        packing.check_unpacked(folder.name, 0, len(members) + len(names))
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            relative = _path(path.relative_to(folder).as_posix())
            members.append(Member(relative, path.stat().st_size, partial(packing.read_bytes, path)))
    return _without_system_files(members)


def _name_of(info: zipfile.ZipInfo) -> str:
    """Many programs write names in UTF-8 without saying so."""
    try:
        return (
            info.filename
            if info.flag_bits & _UTF8_NAMES
            else info.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return info.filename


def _path(name: str) -> PurePosixPath:
    name = unicodedata.normalize("NFC", encodable(name))
    return PurePosixPath(name.replace("\\", "/").lstrip("/"))


def _without_system_files(members: list[Member]) -> list[Member]:
    def is_system_file(part: str) -> bool:
        return part.startswith((".", "~$")) or part.lower() in _SYSTEM_FILES

    kept = (m for m in members if m.path.parts and not any(map(is_system_file, m.path.parts)))
    return sorted(kept, key=lambda member: member.path.parts)


def read_members(
    name: str, members: Sequence[Member], encoding: str | None, progress: Progress
) -> RawTable:
    images = [member for member in members if member.ending in ENDINGS]
    texts = [member for member in members if member.ending in _TEXT_ENDINGS]
    are_images = len(images) >= len(texts)
    classes = _classes(images if are_images else texts)
    if not classes:
        raise DataError(
            f"{name} holds no texts (.txt) and no images ({', '.join(ENDINGS)}). "
            "Put them in one folder for each class."
        )
    notes = []
    detected: dict[PurePosixPath, str] = {}
    if others := [member.path for member in members if member not in classes]:
        what = "images" if are_images else "texts"
        notes.append(f"Left out {places('file', others)}: not among the {what} of a class.")
    if are_images:
        side = _side(name, len(classes), notes)
        found = _each(list(classes), lambda m: _image(m, side), notes, progress)
        columns: dict[str, list[Cell]] = {FILE: [member.path.name for member in found]}
    else:
        packing.check_unpacked(name, sum(member.size for member in classes))
        found = _each(list(classes), lambda m: _text(m, encoding, detected), notes, progress)
        columns = {TEXT: [as_cell(plain_lines(text)) for text in found.values()]}
        if guessed := [path for path, each in detected.items() if each != "utf-8"]:
            notes.append(
                Message(
                    f"The encoding of {places('file', guessed)} is not UTF-8, and was guessed. "
                    "If the letters look wrong, name it",
                    ENCODING_FLAG,
                    ".",
                )
            )
    if any(classes.values()):
        columns[LABEL] = [classes[member] for member in found]
    paths = [str(member.path) for member in found]
    arrays = list(found.values()) if are_images else ()
    texts_as_read = {} if are_images else {TEXT: list(found.values())}
    return RawTable(
        name,
        columns,
        paths,
        "file",
        tuple(notes),
        images=arrays,
        read_originals=texts_as_read.copy,
        detected_encodings=tuple(dict.fromkeys(detected.values())),
    )


def _classes(members: Sequence[Member]) -> dict[Member, str]:
    """Each file's class: its first folder, below any that wrap them all or name a split."""
    folders = {member: member.path.parts[:-1] for member in members}
    while nested := {member: parts for member, parts in folders.items() if parts}:
        tops = {parts[0].lower() for parts in nested.values()}
        if len(tops) > 1 and not all(_SPLITS & set(re.split(r"[\W_]+", top)) for top in tops):
            return {member: parts[0].strip() for member, parts in nested.items()}
        if len(nested) <= len(folders) / 2:
            break
        folders = {member: parts[1:] for member, parts in nested.items()}
    return dict.fromkeys(folders, "")


def _each(
    members: Sequence[Member], read: Callable[[Member], Any], notes: list[str], progress: Progress
) -> dict[Member, Any]:
    found, failures = {}, {}
    for number, member in enumerate(members):
        progress(number / len(members))
        try:
            found[member] = read(member)
        except ExplainError as error:
            failures[member.path] = message_of(error)
    if failures:
        first = next(iter(failures.values()))
        if not found:
            raise DataError(Message("None of the files can be read. ", first))
        notes.append(Message(f"Left out {places('file', failures)}, which cannot be read. ", first))
    return found


def _text(member: Member, encoding: str | None, detected: dict[PurePosixPath, str]) -> str:
    text, found, _ = decode_exactly(str(member.path), member.read(), encoding)
    if found:
        detected[member.path] = found[0]
    return text


def _side(name: str, n_images: int, notes: list[str]) -> int:
    """The longer side at which all the images fit in memory."""
    if n_images > limits.MAX_IMAGES:
        raise DataError(f"{name} holds more than {limits.MAX_IMAGES:,} images, which is the limit.")
    side = math.isqrt(limits.MAX_UNPACKED_BYTES // (3 * n_images))
    if side < limits.MAX_IMAGE_SIDE:
        notes.append(f"There are so many images that they are kept at {side} pixels at most.")
    return side


def _image(member: Member, side: int) -> Pixels:
    from PIL import Image

    image = Image.fromarray(read_image(member.read()))
    image.thumbnail((side, side))
    return np.array(image)
