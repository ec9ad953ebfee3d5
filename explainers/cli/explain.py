"""`sidelight explain`."""

from pathlib import Path

import click

from explainers.api.functions import compare
from explainers.cli.terminal import check_folder, progress_bar, write_file
from explainers.core.errors import ExplainError, SettingsError
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET, load_dataset
from explainers.data.dataset import instance_at
from explainers.figures.report import document
from explainers.methods import titles
from explainers.models.catalogue import DEFAULT_MODEL, MODEL_NAMES, load_model


@click.command()
@click.option("--dataset", default=DEFAULT_DATASET, help=f"One of {', '.join(DATASETS)}.")
@click.option(
    "--model",
    default=DEFAULT_MODEL,
    help=f"One of {', '.join(MODEL_NAMES)}. For texts also a rule, "
    "'good and not bad', or weights, 'good 2, bad -1'.",
)
@click.option("--stem", is_flag=True, help="Train the model on word stems.")
@click.option("--index", type=int, help="Which test instance to explain, from 0.")
@click.option("--text", help="A text of your own to explain.")
@click.option("--method", "methods", multiple=True, help=f"{', '.join(titles())}; all by default.")
@click.option("--target", help="The class to explain; the predicted one by default.")
@click.option("--seed", type=int, default=0, help="The same seed gives the same result.")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="METHOD.NAME=VALUE",
    help="A setting, such as lime.bandwidth=0.5.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write it as a web page."
)
def explain(
    dataset: str,
    model: str,
    stem: bool,
    index: int | None,
    text: str | None,
    methods: tuple[str, ...],
    target: str | None,
    seed: int,
    assignments: tuple[str, ...],
    as_json: bool,
    html: Path | None,
) -> None:
    """Explain one prediction with each method, beside its theory."""
    if index is not None and text is not None:
        raise SettingsError("Give either --index or --text, not both.")
    if html:
        check_folder(html)
    settings = _settings(assignments)
    data = load_dataset(dataset)
    if text is not None and data.kind != "text":
        raise SettingsError(f"{dataset} is a table, so choose a row with --index, not --text.")
    instance = text
    if text is None:
        instance = instance_at(data, DATASETS[dataset].example if index is None else index)
    with progress_bar("Training the model") as progress:
        trained = load_model(data, model, stem=stem, progress=progress)
    comparison = compare(
        trained, instance, methods or None, target=target, seed=seed, settings=settings
    )
    if not comparison.explanations:
        raise ExplainError(" ".join(dict.fromkeys(comparison.failures.values())))
    if html:
        write_file(html, document("Sidelight", comparison._repr_html_()))
    if as_json:
        click.echo(comparison.to_json())
    else:
        from explainers.cli.summary import print_comparison

        print_comparison(comparison, trained)


def _settings(assignments: tuple[str, ...]) -> dict[str, dict[str, object]]:
    settings: dict[str, dict[str, object]] = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        method, _, name = key.partition(".")
        if not (name and value):
            raise SettingsError(f"--set takes METHOD.NAME=VALUE, not {assignment!r}.")
        settings.setdefault(method.strip().lower(), {})[name.strip()] = value.strip()
    return settings
