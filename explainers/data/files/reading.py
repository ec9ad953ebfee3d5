"""Reading any of the formats. The format is recognised mainly from the file's content."""

import contextlib
import gc
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from explainers.core.errors import DataError
from explainers.core.progress import Progress, silent
from explainers.data.files import folders, packing
from explainers.data.files.arff import is_arff, read_arff
from explainers.data.files.decoding import decode_exactly, normalised
from explainers.data.files.delimited import read_delimited
from explainers.data.files.grid import RawTable, check_shape
from explainers.data.files.options import ReadOptions
from explainers.data.files.records import read_json, read_parquet
from explainers.data.files.workbooks import OLD_EXCEL, read_workbook
from explainers.maskers.image import ENDINGS as IMAGE_ENDINGS

PROJECT_ENDING, PROJECT_MANIFEST = ".sidelight", "sidelight.json"

_TABLE_ENDINGS = "csv tsv tab xlsx xlsm xls parquet jsonl ndjson json arff".split()
_JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')
_OTHER_BOOKS = {"content.xml": "an OpenDocument file", "xl/workbook.bin": "a binary workbook"}
_SAMPLE_CHARACTERS = 50_000
_COMMENTS = r"(?:\s|#.*|--.*|/\*(?s:.*?)\*/;?)*+"
# How each format starts. A list of texts may well open with a tag, such as "<b>" or "<user>".
_OTHER_FORMATS = {
    "an RTF document": r"\{\\rtf",
    "a web page": r"\s*(?i:<!doctype html|<html[\s>]|<table[\s>])",
    "an XML file": r"\s*(?:<\?xml\s|<([\w:]+)[^<>\n]*>\s*<[\w:]+[^<>\n]*>\s*<[\w:])",
    "a LaTeX table": r"(?:\s|%.*)*+\\(?:documentclass|begin\{(?:tabular|table|longtable))",
    "a Matrix Market file": r"%%MatrixMarket",
    "an SQL dump": _COMMENTS + r"(?:(?:CREATE|DROP) TABLE|INSERT INTO|PRAGMA|SET \w+ ?=)(?s:.*?);$",
    "in LIBSVM format": _COMMENTS + r"(?:[-+\d.,]+(?: +(?:qid|\d+):[-+\d.eE]+)+ *(?:#.*)?\n){2}",
    "in fastText format": r"(?:__label__\S+ .*\n){2}",
}


def read_path(path: Path, options: ReadOptions, progress: Progress = silent) -> RawTable:
    if not (path := path.expanduser()).exists():
        raise DataError(f"There is no file or folder {path}.")
    if path.is_dir():
        members = folders.members_of_folder(path)
        return _read_members(path.resolve().name, members, options, progress)
    return read_content(path.name, packing.read_bytes(path), options, progress)


def read_content(
    name: str, content: bytes, options: ReadOptions, progress: Progress = silent
) -> RawTable:
    """Read from memory. `name` is only used in messages and as a hint at the format."""
    packing.check_size(name, len(content))
    if content.startswith(b"\x1f\x8b"):
        content = packing.gunzip(name, content)
    if packing.is_zip(content):
        archive = packing.open_zip(name, content)
        if not _is_workbook(name, archive.namelist()):
            return _read_members(name, folders.members_of_zip(archive), options, progress)
    return _read_table(name, content, options)


def _is_workbook(name: str, inside: list[str]) -> bool:
    for sign, what in _OTHER_BOOKS.items():
        if sign in inside:
            raise DataError(f"{name} is {what}. Save it as .xlsx or .csv.")
    if PROJECT_MANIFEST in inside:
        raise DataError(
            f"{name} is a saved project. In Python, open it with ex.load_project or ex.launch. "
            f"On a page or in a command, its name must end in {PROJECT_ENDING}."
        )
    return "[Content_Types].xml" in inside


def _read_members(
    name: str, members: list[folders.Member], options: ReadOptions, progress: Progress
) -> RawTable:
    tables = [member for member in members if member.ending in _TABLE_ENDINGS]
    if len(members) == 1 and members[0].ending not in IMAGE_ENDINGS:
        tables = members
    if len(members) > len(tables) + 2 or not tables:
        return folders.read_members(name, members, options.encoding, progress)
    if len(tables) > 1:
        listed = ", ".join(str(table.path) for table in tables[:5])
        raise DataError(f"{name} holds several tables ({listed}). Give one of them alone.")
    return _read_table(tables[0].path.name, tables[0].read(), options)


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A table is a million objects without cycles, which the collector would search many times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def _read_table(name: str, content: bytes, options: ReadOptions) -> RawTable:
    endings = PurePosixPath(name.lower()).suffixes
    if content.lstrip().startswith(b"%PDF-"):
        raise DataError(
            f"{name} is a PDF. This is not a table or a text: save its content as .csv or .txt."
        )
    if packing.is_zip(content):
        packing.open_zip(name, content)
    if packing.is_zip(content) or content.startswith(OLD_EXCEL):
        raw = read_workbook(name, content, options)
    elif content.startswith(b"PAR1"):
        raw = read_parquet(name, content)
    elif _JSON_START.match(content) or any(ending in _JSON_ENDINGS for ending in endings):
        raw = read_json(name, content, options)
    else:
        raw = _read_text(name, content, options)
    check_shape(name, len(raw.places), len(raw.columns))
    return raw


def _read_text(name: str, content: bytes, options: ReadOptions) -> RawTable:
    exact, detected, notes = decode_exactly(name, content, options.encoding)
    text = normalised(exact)
    _refuse_other_formats(name, text)
    raw = read_arff(name, text) if is_arff(text) else read_delimited(name, text, exact, options)
    return replace(raw, notes=(*notes, *raw.notes), detected_encodings=detected)


def _refuse_other_formats(name: str, text: str) -> None:
    """They would otherwise pass for a list of texts."""
    for what, start in _OTHER_FORMATS.items():
        if re.match(start, text[:_SAMPLE_CHARACTERS], re.M):
            raise DataError(
                f"{name} is {what}, which cannot be read as a table or a list of texts. Save its "
                "data as CSV, Excel, Parquet or JSON Lines."
            )
