"""`sidelight explain`."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from explainers.api import runner
from explainers.api.comparison import Comparison
from explainers.api.exports import Exports, about
from explainers.api.functions import compare
from explainers.api.outside import check, pasted
from explainers.api.outside.from_data import RULING
from explainers.api.problems import make_problem
from explainers.api.runner import Given
from explainers.api.scoring import score
from explainers.cli import options
from explainers.cli.source import Source, source_options
from explainers.cli.terminal import progress_bar
from explainers.core.errors import ExplainError, InputError, SettingsError
from explainers.core.prose import count, duration
from explainers.core.results import ONE
from explainers.core.writing import check_destination, naming_write_errors, write_file
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET
from explainers.data.dataset import Dataset, instance_at
from explainers.data.files.assembly import OwnDataset
from explainers.data.files.packing import read_bytes
from explainers.evaluation.instance_filters import named
from explainers.game.problem import Problem
from explainers.methods import methods_for
from explainers.models.catalogue import TrainedModel, as_model


@click.command()
@source_options
@click.option(
    "--index", type=int, help="Which instance to explain, from 0; the test ones come first."
)
@click.option("--line", type=int, help="Explain this line or row of your own file.")
@click.option("--id", "name", help="Explain the instance of your own file with this id or name.")
@click.option("--text", help="A text of your own to explain.")
@click.option("--image", type=click.Path(path_type=Path), help="An image of your own to explain.")
@options.segments
@options.fill
@options.units
@click.option("--protect", multiple=True, metavar="TEXT", help="Never hide this; may be repeated.")
@click.option(
    "--check",
    "outside",
    type=options.FILE,
    help="Check the weights or the rule in this file, as an answer to the one --method.",
)
@click.option("--seconds", type=float, help="A time budget: give the best answer by then.")
@click.option(
    "--max-calls", type=int, help="A hard cap on the inputs that the model is asked about."
)
@options.methods
@click.option("--target", help="The class to explain; the predicted one by default.")
@options.seed
@options.assignments
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
@click.option("--html", type=options.FILE, help="Also write it as a web page, with its scores.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write each figure into this folder, as SVG and PNG.",
)
def explain(
    source: Source,
    index: int | None,
    line: int | None,
    name: str | None,
    text: str | None,
    image: Path | None,
    segments: str | None,
    fill: str | None,
    units: str | None,
    protect: tuple[str, ...],
    outside: Path | None,
    seconds: float | None,
    max_calls: int | None,
    methods: tuple[str, ...],
    target: str | None,
    seed: int,
    assignments: tuple[str, ...],
    as_json: bool,
    html: Path | None,
    figures: Path | None,
) -> None:
    """Explain one prediction with each method, beside its theory."""
    given = {"--index": index, "--line": line, "--id": name, "--text": text, "--image": image}
    if len(both := [flag for flag, value in given.items() if value is not None]) > 1:
        raise SettingsError(f"Give either {both[0]} or {both[1]}, not both.")
    inputs = [*source.inputs(), *filter(None, (image, outside))]
    for path in filter(None, (html, figures)):
        check_destination(path, inputs=inputs)
    settings = options.parse_settings(assignments)
    if image and not (source.dataset or source.data):
        source = dataclasses.replace(source, dataset="photos")
    data = source.read()
    for flag, kind in (("--text", "text"), ("--image", "image")):
        if given[flag] is not None and data.kind != kind:
            raise SettingsError(
                f"Each instance of {source.data or source.dataset or DEFAULT_DATASET} is "
                f"{ONE[data.kind]}, so choose one with --index, not {flag}."
            )
    trained = source.load(data)
    instance: object = image or text
    names = {}
    if instance is None:
        index = _index(trained.dataset, index, line, name)
        instance, names = instance_at(trained.dataset, index), trained.dataset.names_of(index)
    shared: dict[str, Any] = {
        "segments": segments,
        "fill": fill,
        "units": units,
        "protect": protect or None,
    }
    shared = {name: value for name, value in shared.items() if value is not None}
    if as_model(trained).slow and seconds is None and max_calls is None:
        _announce(
            make_problem(trained, instance, target=target, settings=shared), methods, settings
        )
    with progress_bar("Explaining") as progress:
        shared |= {"target": target, "seed": seed, "progress": progress}
        if outside:
            comparison = _check(trained, instance, outside, methods, shared, settings)
        else:
            # A report's scores get a quarter of the cap.
            calls = max_calls - max_calls // 4 if max_calls and (html or figures) else max_calls
            limits: dict[str, Any] = {"seconds": seconds, "max_calls": calls}
            comparison = compare(
                trained, instance, methods or None, settings=settings, **limits, **shared
            )
    if not comparison.explanations:
        raise ExplainError(" ".join(dict.fromkeys(comparison.failures.values())))
    if html or figures:
        scores = score(
            trained, comparison, runs=0 if seconds else None, max_calls=max_calls and max_calls // 4
        )
        _write(
            Exports(comparison, scores, about(trained, seed, stem=source.stem), names=names),
            html,
            figures,
            inputs,
        )
    if as_json:
        click.echo(comparison.to_json())
    else:
        from explainers.cli.summary import print_comparison

        if names:
            click.echo(", ".join(f"{key} {name}" for key, name in names.items()))
        print_comparison(comparison, trained)


def _announce(
    problem: Problem[Any], methods: tuple[str, ...], settings: Mapping[str, Given]
) -> None:
    chosen = {name: settings.get(name, {}) for name in methods or methods_for(problem.masker)}
    calls, seconds = runner.forecast(problem, chosen)
    click.echo(
        f"This will take roughly {count(calls, 'model call')}: {duration(seconds)}.", err=True
    )


def _check(
    model: TrainedModel,
    instance: object,
    file: Path,
    methods: tuple[str, ...],
    shared: Mapping[str, Any],
    settings: Mapping[str, Given],
) -> Comparison:
    if len(methods) != 1:
        raise SettingsError("With --check, name the question that it answers by one --method.")
    method = methods[0].lower()
    explanation = pasted.parse(
        pasted.text_of(file.name, read_bytes(file, InputError)), is_rule=method in RULING
    )
    return check(model, instance, explanation, method, **{**settings.get(method, {}), **shared})


def _write(exports: Exports, html: Path | None, folder: Path | None, inputs: list[Path]) -> None:
    files = {html: exports.report()} if html else {}
    if folder:
        with naming_write_errors(folder):
            folder.mkdir(exist_ok=True)
        files |= {folder / name: content for name, content in exports.figures().items()}
    # If one file is refused, none is written.
    for path in files:
        check_destination(path, inputs=inputs)
    for path, content in files.items():
        write_file(path, content, inputs=inputs)


def _index(data: Dataset, index: int | None, line: int | None, name: str | None) -> int:
    if not isinstance(data, OwnDataset):
        if line is not None or name is not None:
            raise SettingsError("--line and --id are for a file of your own. Use --index here.")
        return DATASETS[data.name].example if index is None else index
    if line is not None:
        return data.index_on_line(line)
    if name is None:
        return index or 0
    found = named(data, name.casefold().strip()) or set()
    if len(found) != 1 or -1 in found:
        raise InputError(f"{data.name} has {count(len(found - {-1}), 'instance')} named “{name}”.")
    return found.pop()
