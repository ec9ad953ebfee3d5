"""`sidelight study`. The study package is imported lazily, because it loads SQLAlchemy."""

import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explainers.cli import launch, options
from explainers.cli.source import print_notes
from explainers.cli.terminal import printable, progress_bar
from explainers.core.errors import SettingsError
from explainers.core.prose import count
from explainers.core.version import __version__
from explainers.core.writing import check_destination, write_file
from explainers.models.catalogue import TrainedModel

if TYPE_CHECKING:
    from explainers.study.study import Study

_STUDY_FILE: Callable[[Any], Any] = click.argument("file", type=options.FILE)
_SIMULATED: Callable[[Any], Any] = click.option(
    "--simulated", is_flag=True, help="Use the simulated participants instead of the real ones."
)
_PORTS = range(8601, 8701)


@click.group()
def study() -> None:
    """Run a study with people: new, build, simulate, serve, then export and report."""


@study.command()
@_STUDY_FILE
@click.option(
    "--protocol",
    default="keywords",
    help="keywords, forward-simulation, assisted-decision or preference.",
)
def new(file: Path, protocol: str) -> None:
    """Create a study file from a working example."""
    from explainers.study.study import Study

    Study.create(file, protocol)
    _say(f"Wrote {file}. Edit its texts, then run: sidelight study build {file}")


@study.command()
@_STUDY_FILE
@click.option("--trust", is_flag=True, help="Allow a model that runs code, such as a pickle.")
@click.option(
    "--restore", is_flag=True, help="Undo edits made to the file since participants enrolled."
)
@click.option(
    "--recompute", is_flag=True, help="Replace stimuli that another version of Sidelight built."
)
def build(file: Path, trust: bool, restore: bool, recompute: bool) -> None:
    """Compute the stimuli and freeze them."""
    from explainers.study import source

    opened = _open(file).restored() if restore else _open(file)

    def model() -> TrainedModel:
        with progress_bar("Preparing the model") as progress:
            loaded = source.load(opened.design.source, file.parent, progress, trust=trust)
        print_notes(loaded)
        return loaded

    with progress_bar("Explaining the items") as progress:
        frozen = opened.build(model, progress, recompute=recompute)
    if frozen.stimuli.version != __version__:
        _say(f"Kept the stimuli that Sidelight {frozen.stimuli.version} built.")
    _say(f"{opened.stimuli_path} holds {count(len(frozen.stimuli.items), 'item')}.")
    _say("\n".join([*frozen.stimuli.notes, f"SHA-256 {frozen.sha256}"]))


@study.command()
@_STUDY_FILE
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(1, 65535), help="Default: the first free port from 8601."
)
@click.option("--preview", is_flag=True, help="Show the study without storing answers.")
def serve(file: Path, host: str, port: int | None, preview: bool) -> None:
    """Start the participants' server."""
    from explainers.study import server

    opened = _open(file)
    port = launch.free_port(host, port, _PORTS)
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    link = f"http://{f'[{name}]' if ':' in name else name}:{port}/"
    with ExitStack() as stack:
        if preview:
            app = server.preview_application(opened.screens())
            _say(f"Preview at {link} (add ?arm=2 for the second arm). Nothing is stored.")
        else:
            service = stack.enter_context(opened.service())
            app = server.application(service)
            _say(f"Link for participants: {link}")
            _say(f"Answers are stored in {service.repository.database.name}.")
        server.run(app, host, port)


@study.command()
@_STUDY_FILE
@click.option(
    "--participants", type=click.IntRange(1, 10_000), default=30, help="How many to simulate."
)
@click.option(
    "--accuracy",
    "planted",
    multiple=True,
    metavar="CONDITION=SHARE",
    help="Set a condition's accuracy, such as lime=0.8. Other conditions get 0.7.",
)
@options.seed
def simulate(file: Path, participants: int, planted: tuple[str, ...], seed: int) -> None:
    """Pilot the study with simulated participants, who replace any earlier ones."""
    from explainers.study import simulation

    opened, accuracies = _open(file), dict(map(_accuracy, planted))
    simulation.check_accuracies(accuracies, opened.design.conditions.names)
    with opened.service(simulated=True) as service, progress_bar("Simulating") as progress:
        simulation.simulate(service, participants, accuracies, seed, progress)
    _say(
        f"Stored {count(participants, 'simulated participant')}, separately from real ones. "
        f"See their results with: sidelight study report {file} --simulated --out pilot.html"
    )


@study.command()
@_STUDY_FILE
@click.option("--out", type=options.FILE, required=True, help="A .csv file.")
@_SIMULATED
def export(file: Path, out: Path, simulated: bool) -> None:
    """Export CSV files of the trials, participants, codebook and recruitment ids."""
    from explainers.study.export import csv_files

    _check_out(out, ".csv")
    opened = _open(file)
    files = {
        out.with_name(f"{out.stem}{part}{out.suffix}"): text
        for part, text in csv_files(opened.collected(simulated=simulated)).items()
    }
    for path in files:
        check_destination(path, inputs=opened.inputs)
    for path, text in files.items():
        write_file(path, text)
        _say(f"Wrote {path} (simulated participants)" if simulated else f"Wrote {path}")


@study.command()
@_STUDY_FILE
@click.option("--out", type=options.FILE, required=True, help="An .html file.")
@click.option(
    "--who",
    type=click.Choice(["all", "finished", "attentive"]),
    default="all",
    help="Everyone; those who finished; or those who also passed every attention check.",
)
@_SIMULATED
def report(file: Path, out: Path, who: str, simulated: bool) -> None:
    """Write the results as a web page, and print their table."""
    from explainers.cli.printing import table_of, text_of, wide_console
    from explainers.study import report as page
    from explainers.study import tables
    from explainers.study.analysis import analyse

    _check_out(out, ".html", ".htm")
    opened = _open(file)
    check_destination(out, inputs=opened.inputs)
    collected = opened.collected(simulated=simulated)
    analysis = analyse(collected, who)
    write_file(out, page.report(collected, analysis))
    header, rows = tables.by_condition(analysis, simulated=simulated)
    wide_console().print(table_of(header, [list(map(text_of, row)) for row in rows]))
    _say(f"{tables.describe_sample(analysis, simulated=simulated)}\nWrote {out}")


def _open(file: Path) -> "Study":
    from explainers.study.study import Study

    return Study.open(file)


def _say(message: str) -> None:
    click.echo(printable(message))


def _accuracy(assignment: str) -> tuple[str, float]:
    name, _, share = assignment.partition("=")
    try:
        return name.strip().lower(), float(share)
    except ValueError:
        raise SettingsError(f"--accuracy takes CONDITION=SHARE, not {assignment!r}.") from None


def _check_out(out: Path, *endings: str) -> None:
    """Check the file extension, which also stops a typo overwriting the study or its answers."""
    if out.suffix.lower() not in endings:
        raise SettingsError(f"--out must end in {endings[0]}, and {out.name} does not.")
