"""From bytes to text."""

import re
import unicodedata
from typing import NamedTuple

from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.core.prose import joined
from explainers.data.files.spelling import cited

# Those that users are offered, each with where it is used. The commonest come first.
ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16": "Unicode",
    "cp1252": "Western",
    "latin-1": "Western, ISO",
    "iso-8859-15": "Western, ISO with €",
    "mac-roman": "Western, Mac",
    "cp850": "Western, DOS",
    "cp1250": "Central European",
    "iso-8859-2": "Central European, ISO",
    "cp1251": "Cyrillic",
    "koi8-r": "Cyrillic, Unix",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "euc-jp": "Japanese, Unix",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "utf-8:ignore": "other bytes are dropped",
    "utf-8:replace": "other bytes become �",
}
# Unicode, and what Windows saves. With Big5 or Thai among these, chardet takes a German word such
# as "Größe" for those.
_CANDIDATES = (
    *"ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp932 cp949 gb18030".split(),
    *(f"cp{page}" for page in range(1250, 1258)),
)
# chardet weighs only the first 16 kB, so it is not given the whole kilobytes of ASCII at the start.
_ASCII_START = re.compile(rb"(?:[\x01-\x7f]{1024}(?=[\x01-\x7f]{1024}))*+")
_MOST_QUOTED, _QUOTED_SIDE = 4, 15
_WORD_END = re.compile(rf'[^\s,;|"]{{0,{_QUOTED_SIDE}}}')
_WORD_START = re.compile(rf"{_WORD_END.pattern}\Z")
ENCODING_FLAG = Flag("--encoding", " under “How to read it”")


class Decoded(NamedTuple):
    """`detected` holds the encoding if nobody named it, and the text depends on it.

    Unless that is UTF-8, it is a guess, and `notes` says so.
    """

    text: str
    detected: tuple[str, ...] = ()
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
        raise DataError(Message(problem, "If it is text, name its encoding", ENCODING_FLAG, "."))
    chosen = found or "utf-8"
    try:
        text = decoded_as(chosen, content).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = (
            normalised(content[: error.start].decode(chosen.rstrip(":"), "replace")).count("\n") + 1
        )
        problem = f"Line {line} of {name} is not valid {chosen.upper()}. "
        raise DataError(
            Message(problem, "Save the file as UTF-8, or name its encoding", ENCODING_FLAG, ".")
        ) from error
    except (LookupError, ValueError) as error:
        raise DataError(f"There is no text encoding {chosen!r}.") from error
    if encoding or text.isascii() or chosen.lower().startswith(("utf-16", "utf-32")):
        return Decoded(text)
    if chosen.lower().startswith("utf"):
        return Decoded(text, ("utf-8",))
    words = _telling_words(text)
    guess = f"The file is not UTF-8 and was read as {chosen}, which gives {words}. "
    note = Message(guess, "If that looks wrong, name the encoding", ENCODING_FLAG, ".")
    return Decoded(text, (chosen,), (note,))


def decoded_as(encoding: str, content: bytes) -> str:
    """As in PYTHONIOENCODING, a colon and what to do with invalid bytes may follow the name."""
    name, _, errors = encoding.partition(":")
    if errors not in ("", "ignore", "replace"):
        raise LookupError(errors)
    return content.decode(name, errors or "strict")


def _telling_words(text: str) -> str:
    """A few with different letters beyond ASCII, since a wrong guess gets many letters right."""
    words: list[str] = []
    while len(words) < _MOST_QUOTED:
        shown = re.escape("".join(words))
        if not (letter := re.search(rf"[^\x00-\x7f{shown}]", text)):
            break
        start = _WORD_START.search(text, max(letter.start() - _QUOTED_SIDE, 0), letter.start())
        end = _WORD_END.match(text, letter.end())
        assert start
        assert end
        words.append(text[start.start() : end.end()])
    return joined(list(map(cited, words)))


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
