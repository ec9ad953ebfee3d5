"""From bytes to text."""

import re
import unicodedata
from typing import NamedTuple

from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.data.files.spelling import cited

# What Windows saves in each region, the commonest first. With Big5 or Thai among them, chardet
# takes a German word such as "Größe" for those.
CODE_PAGES = (
    *(f"cp{page}" for page in (1252, 1250, 1251, *range(1253, 1258), 932, 949)),
    "gb18030",
)
_CANDIDATES = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    *CODE_PAGES,
)
# chardet weighs only the first 16 kB, so it is not given the whole kilobytes of ASCII at the start.
_ASCII_START = re.compile(rb"(?:[\x01-\x7f]{1024}(?=[\x01-\x7f]{1024}))*+")
_NON_ASCII_WORD = re.compile(r"[^\s,;|\"]{0,20}[^\x00-\x7f][^\s,;|\"]*")
_ENCODING = Flag("--encoding")


class Decoded(NamedTuple):
    """`guesses` holds the encoding if the text depends on a guess, and `notes` then says so."""

    text: str
    guesses: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def decode(name: str, content: bytes) -> Decoded:
    """With `normalised` text."""
    decoded = decode_exactly(name, content, None)
    return decoded._replace(text=normalised(decoded.text))


def decode_exactly(name: str, content: bytes, encoding: str | None) -> Decoded:
    """With line endings and accents as the file has them."""
    found = encoding or _detected(content)
    if not found and b"\0" in content:
        problem = f"{name} is neither text nor a table in Excel or Parquet. "
        raise DataError(Message(problem, "If it is text, name its encoding", _ENCODING, "."))
    chosen = found or "utf-8"
    try:
        text = content.decode(chosen).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = normalised(content[: error.start].decode(chosen, "replace")).count("\n") + 1
        problem = f"Line {line} of {name} is not valid {chosen.upper()}. "
        raise DataError(
            Message(problem, "Save the file as UTF-8, or name its encoding", _ENCODING, ".")
        ) from error
    except (LookupError, ValueError) as error:
        raise DataError(f"There is no text encoding {chosen!r}.") from error
    is_guess = not encoding and not chosen.lower().startswith("utf") and not text.isascii()
    if not (is_guess and (word := _NON_ASCII_WORD.search(text))):
        return Decoded(text)
    line = normalised(text[: word.start()]).count("\n") + 1
    guess = f"The file is not UTF-8 and was read as {chosen}, so line {line} has {cited(word[0])}. "
    note = Message(guess, "If that looks wrong, name the encoding", _ENCODING, ".")
    return Decoded(text, (chosen,), (note,))


def _detected(content: bytes) -> str | None:
    import chardet

    rest = _ASCII_START.sub(b"", content, count=1)
    return chardet.detect(rest, include_encodings=_CANDIDATES, max_bytes=len(rest) + 1)["encoding"]


def normalised(text: str) -> str:
    """With `plain_lines`, and composed accents."""
    return unicodedata.normalize("NFC", plain_lines(text))


def plain_lines(text: str) -> str:
    """With one kind of line ending, and no marks that only frame a file."""
    text = text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")
    # "\r\r\n" is what writing Windows line endings in Windows' text mode gives.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
