"""From bytes to text, with one kind of line ending and composed accents."""

import re
import unicodedata

from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.data.files.spelling import cited

# With a second Latin code page or Greek in the list, some Western files are mistaken for it.
_CANDIDATES = "utf-8 utf-8-sig utf-16 utf-32 cp1252 cp1251 cp932 cp949 gb18030".split()
_BYTE_ORDERS = ["utf-16-le", "utf-16-be"]
_NON_ASCII_WORD = re.compile(r"[^\s,;|\"]{0,20}[^\x00-\x7f][^\s,;|\"]*")
_ENCODING = Flag("--encoding")


def decode(name: str, content: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if it is not Unicode and its encoding was guessed."""
    chosen = encoding or _detect(content)
    if chosen is None:
        problem = f"{name} is neither text nor a table in Excel or Parquet. "
        raise DataError(Message(problem, "If it is text, name its encoding", _ENCODING, "."))
    try:
        text = _normalised(content.decode(chosen))
    except UnicodeDecodeError as error:
        line = _normalised(content[: error.start].decode(chosen, "replace")).count("\n") + 1
        problem = f"Line {line} of {name} is not valid {chosen.upper()}. "
        raise DataError(
            Message(problem, "Save the file as UTF-8, or name its encoding", _ENCODING, ".")
        ) from error
    except (LookupError, ValueError) as error:
        raise DataError(f"There is no text encoding {chosen!r}.") from error
    is_guess = not encoding and not chosen.lower().startswith("utf")
    if not (is_guess and (word := _NON_ASCII_WORD.search(text))):
        return text, []
    line = text.count("\n", 0, word.start()) + 1
    guess = f"The file is not UTF-8 and was read as {chosen}, so line {line} has {cited(word[0])}. "
    return text, [Message(guess, "If that looks wrong, name the encoding", _ENCODING, ".")]


def _detect(content: bytes) -> str | None:
    import chardet

    # chardet would take a header such as "BMI,age" for the signature of a bitmap.
    rest = content[2:] if content[:2].isalpha() else content
    candidates = _CANDIDATES + _BYTE_ORDERS
    found = chardet.detect(rest, include_encodings=candidates, max_bytes=len(rest) + 1)["encoding"]
    if found in _BYTE_ORDERS:
        # chardet takes a table of digits for Chinese in the other byte order, which has no lines.
        return max([found, *_BYTE_ORDERS], key=lambda o: content.decode(o, "replace").count("\n"))
    return found


def _normalised(text: str) -> str:
    text = text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")
    # "\r\r\n" is what writing Windows line endings in Windows' text mode gives.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)
