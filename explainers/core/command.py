"""The `sidelight` command, spelt so that it runs in any terminal on this machine."""

import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

_IMPORT_ROOT = Path(__file__).resolve().parents[2]
# With MODULE_ENVIRONMENT, this runs the very code that is running now, installed or not.
MODULE_COMMAND = (sys.executable, "-P", "-m", "explainers.cli")
MODULE_ENVIRONMENT = {"PYTHONPATH": str(_IMPORT_ROOT)}


def command_line(*arguments: str | Path) -> str:
    """A line to paste into a terminal, where no virtual environment may be active."""
    script = shutil.which("sidelight", path=sysconfig.get_path("scripts"))
    program = [script] if script else ["env", f"PYTHONPATH={_IMPORT_ROOT}", *MODULE_COMMAND]
    words = (str(word.absolute()) if isinstance(word, Path) else word for word in arguments)
    return shlex.join([*program, *words])
