"""The options that make a `Source` and a `View`, shared by the commands."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from explainers.cli import options
from explainers.cli.terminal import printable, progress_bar
from explainers.core.errors import SettingsError
from explainers.core.results import ONE
from explainers.data.catalogue import DATASETS
from explainers.data.files.options import (
    COLUMN_TYPES,
    DATE_ORDERS,
    DECIMALS,
    PERCENTAGES,
    SEPARATORS,
    ReadOptions,
)
from explainers.maskers.spans import UNITS
from explainers.maskers.superpixels import ALGORITHMS, FILLS
from explainers.models.catalogue import MODEL_NAMES, TrainedModel
from explainers.models.pixels import SCALINGS
from explainers.project import Project, Source, View, Workspace, saved
from explainers.project.recipes import cell_from_text

Command = Callable[..., None]

_SOURCE = [
    click.option("--dataset", help=f"One of {', '.join(DATASETS)}; by default the first."),
    click.option(
        "--data",
        type=click.Path(),
        help="Your data: CSV, TSV, Excel, Parquet, JSON, ARFF, or class folders, zipped or not. "
        "Or a saved project.",
    ),
    click.option("--label", metavar="COLUMN", help="The column to predict; guessed if not given."),
    click.option("--no-label", is_flag=True, help="The data has no label. Needs a trained model."),
    click.option(
        "--blank-label",
        "blank_labels",
        multiple=True,
        metavar="VALUE",
        help="A value of the label, such as pending, that means a row has none; repeat it.",
    ),
    click.option(
        "--text-column", metavar="COLUMN", help="Explain this column's text; '' for none."
    ),
    click.option(
        "--with-columns", is_flag=True, default=None, help="Use the text with the other columns."
    ),
    click.option(
        "--type", "types", multiple=True, metavar="COLUMN=TYPE", help=f"{', '.join(COLUMN_TYPES)}."
    ),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out."),
    click.option(
        "--split",
        metavar="COLUMN|FILE",
        help="The column that marks the test rows, or a file of test rows; '' for neither.",
    ),
    click.option("--classes", type=int, help="Cut a numeric label into N classes of equal size."),
    click.option("--cut", "cuts", multiple=True, type=float, help="Cut a numeric label here."),
    click.option("--sheet", help="The workbook's sheet; by default the largest."),
    click.option("--header-line", type=click.IntRange(0), help="The header's line; 0 for none."),
    click.option("--separator", help=f"{', '.join(SEPARATORS)}, or any character."),
    click.option("--encoding", help="Such as utf-8 or cp1251."),
    click.option("--decimal", type=click.Choice(DECIMALS), help="The decimal mark."),
    click.option("--dates", type=click.Choice(DATE_ORDERS), help="How to read 01/02/2024."),
    click.option(
        "--first-year", type=int, help="Years of two digits lie in the century from here."
    ),
    click.option(
        "--percentages", type=click.Choice(PERCENTAGES), help="Read 12% as 0.12, or as 12."
    ),
    click.option(
        "--class-name",
        "class_names",
        multiple=True,
        help="Your model's classes in its own order; repeat it.",
    ),
    click.option(
        "--model",
        "models",
        multiple=True,
        help=f"One of {', '.join(MODEL_NAMES)}; by default the first that suits. Or your own: a "
        "skops, ONNX, XGBoost, LightGBM, joblib or pickle file, module:attribute, or a Hugging "
        "Face name or folder. "
        "For texts also a rule, 'good and not bad', or weights, 'good 2, bad -1'. Repeat it to "
        "compare models.",
    ),
    click.option("--prompt", help="Use --model as a language model, with {text} in this prompt."),
    click.option(
        "--answer",
        "answers",
        multiple=True,
        help="Repeated, the labels for --prompt. Once, the answer to explain. Without it, the "
        "model writes the answer.",
    ),
    click.option("--endpoint", metavar="URL", help="The OpenAI-compatible address for --prompt."),
    click.option("--trust", is_flag=True, help="Let the model's file run code, as a pickle does."),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="Regression predicts the label as a number. Estimators are recognised without this.",
    ),
    click.option(
        "--tolerance",
        type=float,
        help="How far a predicted number may move and count as unchanged.",
    ),
    click.option(
        "--decision-threshold",
        type=float,
        help="Predict one of two classes from this probability up.",
    ),
    click.option(
        "--threshold-class",
        metavar="CLASS",
        help="The class that --decision-threshold applies to; the second by default.",
    ),
    click.option(
        "--pixel-scaling",
        type=click.Choice(list(SCALINGS)),
        help="How the pixels were scaled when your ONNX graph or torch module was trained.",
    ),
    click.option(
        "--accept-mismatch",
        is_flag=True,
        help="Explain your model even though it does not seem to fit the labels.",
    ),
    click.option("--stem", is_flag=True, help="Train the model on word stems."),
    click.option(
        "--group",
        "groups",
        multiple=True,
        metavar="COLUMN",
        help="A column such as sex, which the model need not read; may be repeated.",
    ),
]
_INSTANCE = [
    click.option("--index", type=int, help="Which instance to explain, by its number from 0."),
    click.option("--line", type=int, help="Explain this line or row of your own file."),
    click.option("--id", help="Explain the instance of your own file with this id or name."),
    click.option("--instance", metavar="KEY", help="Explain the instance that a link names."),
    click.option(
        "--edit",
        "edits",
        nargs=2,
        multiple=True,
        metavar="COLUMN VALUE",
        help="Change a value of the row first; may be repeated.",
    ),
    click.option("--text", help="A text of your own to explain."),
    click.option("--image", type=click.Path(), help="An image of your own to explain."),
    click.option(
        "--target",
        help="The class to explain, by default the predicted one; or words of a written answer.",
    ),
    click.option(
        "--span",
        nargs=2,
        type=int,
        metavar="START END",
        help="Explain these characters of a written answer.",
    ),
    click.option(
        "--protect", multiple=True, metavar="TEXT", help="Never hide this; may be repeated."
    ),
    click.option(
        "--protect-span",
        "spans",
        nargs=2,
        type=int,
        multiple=True,
        metavar="START END",
        help="Never hide these characters; may be repeated.",
    ),
]
_VIEW = [
    options.methods,
    click.option(
        "--units",
        type=click.Choice(UNITS),
        help="A text's parts: words by default, and sentences for a written answer.",
    ),
    click.option(
        "--segments",
        metavar="[ALGORITHM:]N",
        help=f"For an image: the most superpixels, and one of {', '.join(ALGORITHMS)}.",
    ),
    click.option(
        "--fill",
        metavar="NAME",
        help=f"For an image: what hides a superpixel, one of {', '.join(FILLS)}, or a value such "
        "as 255,0,0; grey by default.",
    ),
    options.seed,
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="METHOD.NAME=VALUE",
        help="A setting, such as lime.bandwidth=0.5; may be repeated.",
    ),
]
_ONE_MODEL = "Note: Only {} is used here, and not {}. The app and `sidelight audit` compare models."
_NO_LABEL = (
    "Note: {} has no label to train on, so a pretrained network is used. Each instance was read "
    "as {}. You can choose a label (--label) or a model (--model)."
)


def source_options(command: Command) -> Command:
    """Adds the options, and hands the command one `source` in their place."""
    return _with_options(command, _SOURCE, "source", _source)


def view_options(command: Command) -> Command:
    """The same for a `view` of many instances."""
    return _with_options(command, _VIEW, "view", _view)


def instance_options(command: Command) -> Command:
    """The same for a `view` of one instance."""
    return _with_options(command, [*_INSTANCE, *_VIEW], "view", _view_of_instance)


def _with_options(
    command: Command,
    declared: Sequence[Callable[[Command], Command]],
    name: str,
    read: Callable[[dict[str, Any]], object],
) -> Command:
    @functools.wraps(command)
    def with_record(*args: Any, **given: Any) -> None:
        record = read(given)
        command(*args, **given, **{name: record})

    decorated: Command = with_record
    for option in reversed(declared):
        decorated = option(decorated)
    return decorated


def _taken(record: type, given: dict[str, Any]) -> dict[str, Any]:
    """Remove from `given` the values that are fields of the record, and return them."""
    names = [each.name for each in dataclasses.fields(record)]
    return {name: given.pop(name) for name in names if name in given}


def _source(given: dict[str, Any]) -> Source:
    reading = _taken(ReadOptions, given)
    if given.pop("no_label"):
        if reading["label"]:
            raise SettingsError("Give either --label or --no-label, not both.")
        reading["label"] = ""
    types = dict.fromkeys(given.pop("ignore"), "ignore")
    for assignment in reading["types"]:
        column, _, kind = assignment.rpartition("=")
        if not column:
            raise SettingsError(f"--type takes COLUMN=TYPE, not {assignment!r}.")
        types[column] = kind.strip().lower()
    reading["types"] = types
    model, *others = given.pop("models") or [None]
    source = Source(
        model=model,
        versus=tuple(others),
        reading=ReadOptions(**reading),
        classes=given.pop("class_names"),
        **_taken(Source, given),
    )
    if source.data is None and (source.reading != ReadOptions() or source.split):
        raise SettingsError("--label, --type and the like describe your own file: add --data.")
    opened = saved.unpacked(source)
    saved.check_model_names(source, opened)
    return opened


def _view(given: dict[str, Any]) -> View:
    settings: dict[str, dict[str, str]] = {}
    for assignment in given.pop("settings"):
        key, _, value = assignment.partition("=")
        method, _, name = key.partition(".")
        if not (name and value):
            raise SettingsError(f"--set takes METHOD.NAME=VALUE, not {assignment!r}.")
        settings.setdefault(method.strip().lower(), {})[name.strip()] = value.strip()
    return View(settings=settings, **_taken(View, given))


def _view_of_instance(given: dict[str, Any]) -> View:
    ways = ("index", "line", "id", "instance", "text", "image")
    named = [way for way in ways if given[way] is not None]
    if given["edits"] and (own := {"text", "image"}.intersection(named)):
        named = ["edit", *own]
    if len(named) > 1:
        raise SettingsError(f"Give either --{named[0]} or --{named[1]}, not both.")
    for way, prefix in (("index", ""), ("line", "line:"), ("id", "id:")):
        if (value := given.pop(way)) is not None:
            given["instance"] = f"{prefix}{value}"
    given["edits"] = {column: cell_from_text(text) for column, text in given["edits"]}
    given["protect"] += given.pop("spans")
    return _view(given)


def open_project(source: Source, workspace: Workspace | None = None) -> Project:
    """The source with its first model. What was assumed goes to standard error."""
    workspace = workspace or Workspace()
    if source.data:
        with progress_bar("Reading the data") as progress:
            roles = workspace.roles(source, progress)
        if not (roles.label or source.model or roles.kind == "table"):
            click.echo(_NO_LABEL.format(printable(roles.raw.name), ONE[roles.kind]), err=True)
    with progress_bar("Preparing the model") as progress:
        project = workspace.open(source, progress)
    print_notes(project.model)
    return project


def open_first(source: Source, workspace: Workspace | None = None) -> Project:
    """For a command that works on one model, of which a saved project may hold several."""
    if source.versus:
        others = ", ".join(source.choosing(each).model_name for each in source.versus)
        click.echo(printable(_ONE_MODEL.format(source.model_name, others)), err=True)
    return open_project(source, workspace)


def open_versus(source: Source, workspace: Workspace) -> list[Project]:
    """The user's other models, after `open_project` in the same workspace."""
    with progress_bar("Preparing the other models") as progress:
        _, *projects = workspace.open_each(source, progress)
    for project in projects:
        for note in project.model.notes:
            click.echo(f"Note on {printable(f'{project.source.model_name}: {note}')}", err=True)
    return projects


def print_notes(model: TrainedModel) -> None:
    for note in (*model.dataset.notes, *model.notes):
        click.echo(f"Note: {printable(note)}", err=True)
