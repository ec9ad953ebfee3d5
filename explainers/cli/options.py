"""Options that several commands share, so that each is worded once."""

from pathlib import Path

import click

from explainers.api.plugins import load_method
from explainers.core.errors import SettingsError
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
seed = click.option("--seed", type=int, default=0, help="The same seed gives the same result.")
jobs = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Processes to use; all cores by default."
)


class Command(click.Command):
    """It refuses an option that takes one value and is given twice. click would keep the last."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            is_repeatable = option.multiple or getattr(option, "is_flag", False)
            if given.count(option) > 1 and not is_repeatable:
                raise SettingsError(f"{option.opts[0]} is given twice, and takes one value.")
        return super().parse_args(ctx, args)


class Group(Command, click.Group):
    command_class = Command
