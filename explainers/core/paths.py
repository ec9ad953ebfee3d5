"""Where the app, its assets and the user's caches are."""

import os
from functools import cache
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder for caches and studies."""
    chosen = os.environ.get("SIDELIGHT_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("sidelight")


def data_folder() -> Path | None:
    """The folder that is searched for data files before any download."""
    chosen = os.environ.get("SIDELIGHT_DATA")
    return Path(chosen).expanduser() if chosen else None


def app_folder() -> Path:
    """The folder of app.py: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "_app"
    return bundled if bundled.is_dir() else package.parent


@cache
def asset(name: str) -> str:
    return (app_folder() / "assets" / name).read_text(encoding="utf-8")
