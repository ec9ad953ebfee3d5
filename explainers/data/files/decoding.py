"""From bytes to text, with one kind of line end and composed accents."""

import codecs
import re
import unicodedata

from explainers.core.errors import DataError
from explainers.data.files.spelling import cited

# UTF-32's mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE = 200_000
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_FOREIGN_WORD = re.compile(r"[^\s,;|\"]{0,20}[^\x00-\x7f][^\s,;|\"]*")
_WESTERN = "Windows-1252"


def decode(name: str, content: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding had to be guessed."""
    known = encoding or _evident(name, content)
    chosen = known or _guess(content)
    try:
        text = content.decode(chosen)
    except UnicodeDecodeError as error:
        line = _tidy(content[: error.start].decode(chosen, "replace")).count("\n") + 1
        raise DataError(
            f"Line {line} of {name} is not valid {chosen.upper()}. Save the file as UTF-8, "
            "or name its encoding (--encoding)."
        ) from error
    except (LookupError, ValueError) as error:
        raise DataError(f"There is no text encoding {chosen!r}.") from error
    text = _tidy(text)
    word = None if known else _FOREIGN_WORD.search(text)
    if word is None:
        return text, []
    line = text.count("\n", 0, word.start()) + 1
    return text, [
        f"The file is not UTF-8 and was read as {chosen}, so line {line} has {cited(word[0])}. "
        "If that looks wrong, name the encoding (--encoding)."
    ]


def _evident(name: str, content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    sample = content[:_SAMPLE]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 20 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    if len(_CONTROL.findall(sample)) > len(sample) / 50:
        raise DataError(f"{name} is neither text nor a table in Excel or Parquet.")
    text = content.decode("utf-8", "replace")
    invalid = text.count("\ufffd") - content.count("\ufffd".encode())
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    # Mostly valid means UTF-8 with a fault in it, which decoding then points to.
    return "utf-8" if valid >= invalid else None


def _guess(content: bytes) -> str:
    """Western text has its accents one or two at a time. Detectors often mistake it."""
    runs = re.findall(rb"[\x80-\xff]+", content[:_SAMPLE])
    if sum(len(run) > 2 for run in runs) <= len(runs) / 5 and not re.search(
        rb"[\x81\x8d\x8f\x90\x9d]", content
    ):
        return _WESTERN
    import charset_normalizer

    best = charset_normalizer.from_bytes(content).best()
    return best.encoding if best else _WESTERN


def _tidy(text: str) -> str:
    text = text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")
    # The first is what writing Windows line ends in Windows' text mode gives.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)
