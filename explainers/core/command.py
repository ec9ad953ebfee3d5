"""The `sidelight` command, spelt so that it runs in any terminal on this machine."""

import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

_IMPORT_ROOT = Path(__file__).resolve().parents[2]
# With MODULE_ENVIRONMENT, this runs the very code that is running now, installed or not.
MODULE_COMMAND = (sys.executable, "-P", "-m", "explainers.cli")
MODULE_ENVIRONMENT = {"PYTHONPATH": str(_IMPORT_ROOT)}

# What cmd and PowerShell both take as it stands, and what they both take in double quotes.
_PLAIN = re.compile(r"[\w\\/:.=+-]+")
_QUOTABLE = re.compile(r'[^"“”„$`%!\r\n]*(?<!\\)')
# PowerShell ends a string at a typographic quote too.
_SINGLE_QUOTE = re.compile("['‘’\u201a\u201b]")


def command_line(*arguments: str | Path) -> str:
    """A line to paste into a terminal, where no virtual environment may be active."""
    script = shutil.which("sidelight", path=sysconfig.get_path("scripts"))
    words = [script] if script else list(MODULE_COMMAND)
    words += (str(word.absolute()) if isinstance(word, Path) else word for word in arguments)
    if sys.platform == "win32":
        return _for_windows(words, is_installed=bool(script))
    return shlex.join(words if script else ["env", f"PYTHONPATH={_IMPORT_ROOT}", *words])


def _for_windows(words: list[str], *, is_installed: bool) -> str:
    """A line for both cmd and PowerShell if there is one, and otherwise for PowerShell.

    PowerShell's begins with "&", which cmd refuses, so it cannot misread what follows.
    """
    if is_installed and _PLAIN.fullmatch(words[0]) and all(map(_QUOTABLE.fullmatch, words)):
        return " ".join(word if _PLAIN.fullmatch(word) else f'"{word}"' for word in words)
    call = " ".join(["&", *(word if _PLAIN.fullmatch(word) else _literal(word) for word in words)])
    if is_installed:
        return call
    return f"& {{ $env:PYTHONPATH = {_literal(str(_IMPORT_ROOT))}; {call} }}"


def _literal(word: str) -> str:
    """A PowerShell string in which nothing is expanded."""
    return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
