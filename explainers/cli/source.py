"""The options that say which data and which model, shared by the commands."""

import dataclasses
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from explainers.api.loading import model_for, roles_for
from explainers.cli.terminal import printable, progress_bar
from explainers.core.errors import SettingsError
from explainers.core.results import ONE
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET, load_dataset, local_files
from explainers.data.dataset import Dataset, Split
from explainers.data.files.assembly import OwnDataset
from explainers.data.files.options import (
    COLUMN_TYPES,
    DATE_ORDERS,
    DECIMALS,
    PERCENTAGES,
    SEPARATORS,
    ReadOptions,
)
from explainers.data.files.roles import ColumnRoles
from explainers.models.catalogue import MODEL_NAMES, TrainedModel, with_output_settings
from explainers.models.files.code import REFERENCE as CODE_REFERENCE
from explainers.models.files.loading import is_file_or_code
from explainers.models.files.validation import notes_of
from explainers.models.neural.loading import PREFIX as HUB_PREFIX
from explainers.models.prompted import prompted

_OPTIONS = [
    click.option("--dataset", help=f"One of {', '.join(DATASETS)}; by default the first."),
    click.option(
        "--data",
        type=click.Path(path_type=Path),
        help="Your data: CSV, TSV, Excel, Parquet, JSON, ARFF, or class folders, zipped or not.",
    ),
    click.option("--label", metavar="COLUMN", help="The column to predict; guessed if not given."),
    click.option("--no-label", is_flag=True, help="The data has no label. Needs a trained model."),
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
        help=f"One of {', '.join(MODEL_NAMES)}; by default the first that suits. Or your own: a "
        "skops, ONNX, XGBoost, LightGBM, joblib or pickle file, module:attribute, or a Hugging "
        "Face name or folder. "
        "For texts also a rule, 'good and not bad', or weights, 'good 2, bad -1'.",
    ),
    click.option("--prompt", help="Use --model as a language model, with {text} in this prompt."),
    click.option("--answer", "answers", multiple=True, help="A label for --prompt; repeat it."),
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
        "--decision-threshold", type=float, help="Predict the second of two classes from here up."
    ),
    click.option("--stem", is_flag=True, help="Train the model on word stems."),
]
_NO_LABEL = (
    "Note: {} has no label to train on, so a pretrained network is used. Each instance was read "
    "as {}. You can choose a label (--label) or a model (--model)."
)


@dataclass(frozen=True)
class Source:
    dataset: str | None = None
    data: Path | None = None
    options: ReadOptions = dataclasses.field(default_factory=ReadOptions)
    model: str | None = None
    trust: bool = False
    stem: bool = False
    task: str | None = None
    class_names: tuple[str, ...] = ()
    prompt: str | None = None
    answers: tuple[str, ...] = ()
    endpoint: str | None = None
    tolerance: float | None = None
    decision_threshold: float | None = None

    def inputs(self) -> list[Path]:
        """The files and folders that may be read, which no output may replace."""
        paths = [self.data] if self.data else local_files()
        if self.model:
            paths.append(Path(self.model.removeprefix(HUB_PREFIX)))
            if code := CODE_REFERENCE.fullmatch(self.model):
                module = code["module"]
                paths += [Path(module), Path(f"{module.replace('.', '/')}.py")]
        # Path.expanduser would raise on a glass-box rule that starts with a tilde.
        return [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111

    def read(self) -> Dataset | ColumnRoles:
        if self.data is None:
            return load_dataset(self.dataset or DEFAULT_DATASET)
        with progress_bar("Reading the data") as progress:
            return roles_for(self.data, self.options, progress)

    def load(self, data: Dataset | ColumnRoles | None = None) -> TrainedModel:
        """The model with its data set. What was assumed goes to standard error."""
        data = data or self.read()
        if isinstance(data, Dataset) and not self.dataset and is_file_or_code(self.model or ""):
            data = _unlabelled(data)
        if isinstance(data, ColumnRoles) and not (data.label or self.model or data.kind == "table"):
            click.echo(_NO_LABEL.format(printable(data.raw.name), ONE[data.kind]), err=True)
        with progress_bar("Preparing the model") as progress:
            model = model_for(
                data,
                self._prompted() or self.model,
                stem=self.stem,
                progress=progress,
                trust=self.trust,
                task=self.task,
                classes=self.class_names or None,
            )
        model = with_output_settings(
            model, tolerance=self.tolerance, decision_threshold=self.decision_threshold
        )
        print_notes(model)
        return model

    def _prompted(self) -> object:
        if self.prompt is None and not (self.answers or self.endpoint):
            return None
        if not (self.prompt and self.model):
            raise SettingsError("A language model needs --model, --prompt and each --answer.")
        return prompted(self.model, self.prompt, self.answers, base_url=self.endpoint)


def print_notes(model: TrainedModel) -> None:
    for note in notes_of(model):
        click.echo(f"Note: {printable(note)}", err=True)


def _unlabelled(dataset: Dataset) -> Dataset:
    """A user's model has its own classes, so the default data set serves only as a corpus."""
    train, test = (Split(s.instances, ("",) * len(s)) for s in (dataset.train, dataset.test))
    return Dataset(dataset.name, (), train, test)


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and hands the command one `source` in their place."""

    @functools.wraps(command)
    def with_source(*args: Any, **given: Any) -> None:
        options = _read_options(given)
        names = (field.name for field in dataclasses.fields(Source) if field.name != "options")
        source = Source(options=options, **{name: given.pop(name) for name in names})
        if source.dataset and source.data:
            raise SettingsError("Give either --dataset or --data, not both.")
        if source.data is None and options != ReadOptions():
            raise SettingsError("--label, --type and the like describe your own file: add --data.")
        command(*args, source=source, **given)

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), with_source)


def _read_options(given: dict[str, Any]) -> ReadOptions:
    """Remove the read options from `given`, and return them."""
    names = [field.name for field in dataclasses.fields(ReadOptions) if field.name != "task"]
    values = {name: given.pop(name) for name in names}
    values["task"] = given["task"] if given["data"] else None
    if given.pop("no_label"):
        if values["label"]:
            raise SettingsError("Give either --label or --no-label, not both.")
        values["label"] = ""
    types = dict.fromkeys(given.pop("ignore"), "ignore")
    for assignment in values["types"]:
        column, _, kind = assignment.rpartition("=")
        if not column:
            raise SettingsError(f"--type takes COLUMN=TYPE, not {assignment!r}.")
        types[column] = kind.strip().lower()
    values["types"] = types
    return ReadOptions(**values)


def arguments_for(dataset: Dataset) -> list[str]:
    """The command-line options that load this data set again."""
    if not isinstance(dataset, OwnDataset):
        return ["--dataset", dataset.name]
    options = dataset.plan.choices
    words = ["--data", dataset.name]
    for name, value in vars(options).items():
        if name == "with_columns":
            words += ["--with-columns"] if value else []
        elif name not in ("types", "cuts") and value is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    words += [f"--type={column}={kind}" for column, kind in options.types.items()]
    return words + [f"--cut={cut}" for cut in options.cuts]
