"""Install Sidelight into .venv and start it, where there is no make: `py scripts\\run.py`."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.install import ROOT, install, program

if __name__ == "__main__":
    install(ROOT / ".venv", "product")
    try:
        sys.exit(subprocess.run([program(ROOT / ".venv", "sidelight"), *sys.argv[1:]]).returncode)
    except KeyboardInterrupt:
        sys.exit(130)
