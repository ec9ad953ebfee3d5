"""Install Sidelight into .venv and start it, where there is no make: `py scripts\\run.py`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Sidelight needs Python 3.11 or newer.")
    python = PROGRAMS / "python"
    if not any(PROGRAMS.glob("uv*")):
        venv.create(ROOT / ".venv", with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
    install = ["pip", "install", "--quiet", "--native-tls", "--constraint", "constraints.txt"]
    subprocess.run([python, "-m", "uv", *install, "--editable", "."], cwd=ROOT, check=True)
    return subprocess.run([PROGRAMS / "sidelight", *sys.argv[1:]]).returncode


if __name__ == "__main__":
    sys.exit(main())
