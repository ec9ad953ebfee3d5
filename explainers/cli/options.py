"""Options that several commands share, so that each is worded once."""

from pathlib import Path

import click

from explainers.api.plugins import load_method
from explainers.core.errors import SettingsError
from explainers.maskers.spans import UNITS
from explainers.maskers.superpixels import ALGORITHMS, FILLS
from explainers.methods import REGISTRY, titles

FILE = click.Path(dir_okay=False, path_type=Path)

_DEFAULTS = [method.name for method in REGISTRY if not method.on_request]


def _loaded(
    context: click.Context, option: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(map(load_method, names))


methods = click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    callback=_loaded,
    help=f"One of {', '.join(titles())}, or a plug-in as module:attribute; may be repeated. By "
    f"default {', '.join(_DEFAULTS)}.",
)
plugins = click.option(
    "--method",
    "plugins",
    multiple=True,
    metavar="MODULE:ATTRIBUTE",
    callback=_loaded,
    expose_value=False,
    help="Load a plug-in method; may be repeated.",
)
units = click.option(
    "--units", type=click.Choice(UNITS), help="The parts of a text; words by default."
)
assignments = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="METHOD.NAME=VALUE",
    help="A setting, such as lime.bandwidth=0.5; may be repeated.",
)
seed = click.option("--seed", type=int, default=0, help="The same seed gives the same result.")
jobs = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Processes to use; all cores by default."
)
segments = click.option(
    "--segments",
    metavar="[ALGORITHM:]N",
    help=f"For an image: the most superpixels, and one of {', '.join(ALGORITHMS)}.",
)
fill = click.option(
    "--fill",
    metavar="NAME",
    help=f"For an image: what hides a superpixel, one of {', '.join(FILLS)}, or a value such as "
    "255,0,0; grey by default.",
)


def parse_settings(assignments: tuple[str, ...]) -> dict[str, dict[str, object]]:
    """The values of `--set`, by method."""
    settings: dict[str, dict[str, object]] = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        method, _, name = key.partition(".")
        if not (name and value):
            raise SettingsError(f"--set takes METHOD.NAME=VALUE, not {assignment!r}.")
        settings.setdefault(method.strip().lower(), {})[name.strip()] = value.strip()
    return settings
