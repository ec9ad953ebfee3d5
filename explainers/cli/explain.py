"""`sidelight explain`."""

import dataclasses
from pathlib import Path

import click

from explainers.api.exports import Exports, about
from explainers.api.functions import compare
from explainers.api.scoring import score
from explainers.cli import options
from explainers.cli.source import Source, source_options
from explainers.cli.terminal import progress_bar
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.results import ONE
from explainers.core.writing import check_destination, naming_write_errors, write_file
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET
from explainers.data.dataset import Dataset, instance_at
from explainers.data.files.assembly import OwnDataset


@click.command()
@source_options
@click.option("--index", type=int, help="Which test instance to explain, from 0.")
@click.option("--line", type=int, help="Explain this line or row of your own file.")
@click.option("--text", help="A text of your own to explain.")
@click.option("--image", type=click.Path(path_type=Path), help="An image of your own to explain.")
@options.segments
@options.fill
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
    text: str | None,
    image: Path | None,
    segments: str | None,
    fill: str | None,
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
    given = {"--index": index, "--line": line, "--text": text, "--image": image}
    if len(both := [flag for flag, value in given.items() if value is not None]) > 1:
        raise SettingsError(f"Give either {both[0]} or {both[1]}, not both.")
    inputs = [*source.inputs(), *([image] if image else [])]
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
    if instance is None:
        instance = _instance(trained.dataset, index, line)
    with progress_bar("Explaining") as progress:
        comparison = compare(
            trained,
            instance,
            methods or None,
            target=target,
            seed=seed,
            settings=settings,
            seconds=seconds,
            max_calls=max_calls and (max(1, 3 * max_calls // 4) if html or figures else max_calls),
            segments=segments,
            fill=fill,
            progress=progress,
        )
    if not comparison.explanations:
        raise ExplainError(" ".join(dict.fromkeys(comparison.failures.values())))
    if html or figures:
        scores = score(
            trained, comparison, runs=0 if seconds else None, max_calls=max_calls and max_calls // 4
        )
        _write(
            Exports(comparison, scores, about(trained, seed, stem=source.stem)),
            html,
            figures,
            inputs,
        )
    if as_json:
        click.echo(comparison.to_json())
    else:
        from explainers.cli.summary import print_comparison

        print_comparison(comparison, trained)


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


def _instance(data: Dataset, index: int | None, line: int | None) -> object:
    if isinstance(data, OwnDataset):
        return instance_at(data, index or 0) if line is None else data.on_line(line)
    if line is not None:
        raise SettingsError("--line is for a file of your own. Use --index here.")
    return instance_at(data, DATASETS[data.name].example if index is None else index)
