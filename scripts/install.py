"""Install Sidelight into a virtual environment, with every package at its pin in constraints.txt.

make and run.py both come here. It runs before anything is installed, on whichever Python the user
has, so it keeps to the standard library and to syntax that an old Python can read.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# As `requires-python` in pyproject.toml.
OLDEST, NEWEST = (3, 11), (3, 14)

_PINS = ("--constraint", "constraints.txt")
_PIP = ("pip", "install", "--quiet", "--disable-pip-version-check", *_PINS)
# uv installs in seconds. --system-certs makes it trust the certificates that pip does.
_UV = ("uv", "--quiet", "--system-certs", "pip", "install", *_PINS)
_BUILD_PINS = ("--build-constraints", "constraints.txt")
# Each stage needs those before it. A step is what follows `python -m`.
STAGES: "dict[str, list[tuple[str, ...]]]" = {
    "uv": [(*_PIP, "uv")],
    "product": [(*_UV, *_BUILD_PINS, "--compile-bytecode", "--editable", ".")],
    "tools": [
        # pip follows a machine's own settings to a build without CUDA, and uv does not.
        (*_PIP, "--no-compile", "torch"),
        (*_UV, *_BUILD_PINS, "--group", "dev"),
    ],
}
_INPUTS = (
    "constraints.txt",
    "requirements.txt",
    "pyproject.toml",
    "explainers/core/version.py",
    "scripts/install.py",
)


def program(folder: Path, name: str) -> Path:
    return folder / "Scripts" / f"{name}.exe" if os.name == "nt" else folder / "bin" / name


def install(folder: Path, last_stage: str) -> None:
    """Run the stages up to `last_stage`, except those that have finished on the same inputs."""
    python = program(folder, "python")
    if not python.exists():
        _create(folder)
    if not program(folder, "pip3").exists():
        _run(python, ("ensurepip",))
    contents = [os.fsencode(ROOT), *((ROOT / name).read_bytes() for name in _INPUTS)]
    digest = hashlib.sha256(b"\0".join(contents)).hexdigest()
    for stage, steps in STAGES.items():
        stamp = folder / f".{stage}"
        if not stamp.exists() or stamp.read_text() != digest:
            print(f"Installing {stage} into {folder}", file=sys.stderr)
            for step in steps:
                _run(python, step)
            stamp.write_text(digest)
        if stage == last_stage:
            return


def _run(python: Path, step: "tuple[str, ...]") -> None:
    # Otherwise uv could install into another environment, which the user has activated.
    environment = {**os.environ, "UV_PYTHON": str(python)}
    if subprocess.run([python, "-m", *step], cwd=ROOT, env=environment).returncode:
        sys.exit(f"This step failed: python -m {' '.join(step)}")


def _create(folder: Path) -> None:
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        oldest, newest, own = (f"{v[0]}.{v[1]}" for v in (OLDEST, NEWEST, sys.version_info))
        sys.exit(
            f"Sidelight needs Python {oldest} to {newest}, and this is {own}. Name another:\n"
            f"  make run PYTHON=python{newest}\n"
            f"  py -{newest} scripts\\run.py     (on Windows)"
        )
    # An environment whose Python has been removed is started again. No other folder is emptied.
    is_environment = (folder / "pyvenv.cfg").exists()
    venv.create(folder, clear=is_environment, symlinks=os.name != "nt", with_pip=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("stage", choices=STAGES)
    arguments = parser.parse_args()
    install(arguments.folder.absolute(), arguments.stage)
