"""`sidelight explain`."""

from pathlib import Path

import click

from explainers.api.functions import compare
from explainers.cli.terminal import check_folder, progress_bar, write_file
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.results import ONE
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET, load_dataset
from explainers.data.dataset import instance_at
from explainers.figures.report import document
from explainers.inputs.superpixels import ALGORITHMS, FILLS
from explainers.methods import titles
from explainers.models.catalogue import MODEL_NAMES, load_model


@click.command()
@click.option(
    "--dataset", help=f"One of {', '.join(DATASETS)}. The first by default, or photos with --image."
)
@click.option(
    "--model",
    help=f"One of {', '.join(MODEL_NAMES)}; a Hugging Face name or folder; or for texts a rule, "
    "'good and not bad', or weights, 'good 2, bad -1'.",
)
@click.option("--stem", is_flag=True, help="Train the model on word stems.")
@click.option("--index", type=int, help="Which test instance to explain, from 0.")
@click.option("--text", help="A text of your own to explain.")
@click.option("--image", type=click.Path(path_type=Path), help="A picture of your own to explain.")
@click.option(
    "--segments",
    metavar="[ALGORITHM:]N",
    help=f"The most superpixels, and one of {', '.join(ALGORITHMS)}.",
)
@click.option("--fill", help=f"What hides a superpixel: {', '.join(FILLS)}; grey by default.")
@click.option("--seconds", type=float, help="A time budget: give the best answer by then.")
@click.option(
    "--method", "methods", multiple=True, help=f"{', '.join(titles())}; all but l2x by default."
)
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
    dataset: str | None,
    model: str | None,
    stem: bool,
    index: int | None,
    text: str | None,
    image: Path | None,
    segments: str | None,
    fill: str | None,
    seconds: float | None,
    methods: tuple[str, ...],
    target: str | None,
    seed: int,
    assignments: tuple[str, ...],
    as_json: bool,
    html: Path | None,
) -> None:
    """Explain one prediction with each method, beside its theory."""
    given = {"--index": index, "--text": text, "--image": image}
    if len(both := [flag for flag, value in given.items() if value is not None]) > 1:
        raise SettingsError(f"Give either {both[0]} or {both[1]}, not both.")
    if html:
        check_folder(html)
    settings = _settings(assignments)
    dataset = dataset or ("photos" if image else DEFAULT_DATASET)
    data = load_dataset(dataset)
    for flag, kind in (("--text", "text"), ("--image", "image")):
        if given[flag] is not None and data.kind != kind:
            raise SettingsError(
                f"Each instance of {dataset} is {ONE[data.kind]}, so choose one with --index, "
                f"not {flag}."
            )
    instance = image or text
    if instance is None:
        instance = instance_at(data, DATASETS[dataset].example if index is None else index)
    with progress_bar("Preparing the model") as progress:
        trained = load_model(data, model, stem=stem, progress=progress)
    with progress_bar("Asking the model") as progress:
        comparison = compare(
            trained,
            instance,
            methods or None,
            target=target,
            seed=seed,
            settings=settings,
            seconds=seconds,
            segments=segments,
            fill=fill,
            progress=progress,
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
