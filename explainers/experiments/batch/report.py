"""A batch as one page, and the links from it to the Compare page."""

from collections.abc import Callable
from html import escape
from urllib.parse import urlencode

from explainers.core.capabilities import Capability
from explainers.core.paths import asset
from explainers.core.prose import count
from explainers.data.catalogue import entry_of
from explainers.data.dataset import lines_for
from explainers.evaluation.instance_filters import title_of
from explainers.evaluation.leaderboard import Dispute, Leaderboard
from explainers.experiments.batch.job import Job
from explainers.figures.markup import small, tag
from explainers.figures.report import document
from explainers.figures.scores import board as figures
from explainers.figures.scores import tables
from explainers.figures.scores.charts import distribution_chart
from explainers.maskers import MASKERS
from explainers.methods import method_named, registered
from explainers.models.catalogue import models_for

LOCAL_APP = "http://127.0.0.1:8501/"

_SNIPPET = 140


def snippet(job: Job, index: int) -> str:
    test, train = job.model.dataset.test, job.model.dataset.train
    split, at = (test, index) if index < len(test) else (train, index - len(test))
    line = " ".join(lines_for(split.instances[at : at + 1])[0].split())
    if job.model.dataset.names_of(index):
        line = f"{title_of(job.model.dataset, index)} · {line}"
    return line if len(line) <= _SNIPPET else f"{line[:_SNIPPET]}…"


def view_of(job: Job, dispute: Dispute) -> dict[str, object]:
    """The URL parameters under which Compare shows the same explanations of this instance."""
    view: dict[str, object] = {"index": dispute.index, "size": dispute.size}
    view |= {key: job.recipe[key] for key in ("seed", "top") if job.recipe[key]}
    kind = job.model.dataset.kind
    if images := job.recipe.get("pictures"):
        view |= _image_view(images["segments"] or "", images["fill"])
    view |= job.recipe.get("texts", {}) | job.recipe.get("output", {})
    view |= {name: True for name in job.methods if registered(name).on_request}
    for name in job.methods:
        samples_rows = Capability.ROWS in MASKERS[kind].capabilities
        if samples_rows and "scale" in method_named(name, kind).described_settings:
            # On a table, the page would open on the score.
            view[f"{name}.scale"] = "probability"
        view |= {f"{name}.{k}": v for k, v in job.recipe["settings"].get(name, {}).items()}
    return view


def _image_view(segments: str, fill: str | None) -> dict[str, str]:
    words = [word.strip() for word in segments.split(":") if word.strip()]
    view = {"segments" if word.isdecimal() else "cut": word for word in words}
    return view | ({"fill": fill} if fill else {})


def catalogue_links(job: Job, *, stem: bool) -> Callable[[Dispute], str | None]:
    """Links to the app at its default address, for the catalogue's data sets and models only."""
    model, dataset = job.model, job.model.dataset

    def link(dispute: Dispute) -> str | None:
        is_known = entry_of(dataset) and model.name in models_for(dataset)
        if not is_known or dispute.index >= len(dataset.test):
            return None
        source = {"dataset": dataset.name, "model": model.name} | ({"stem": "True"} if stem else {})
        return f"{LOCAL_APP}?{urlencode(source | view_of(job, dispute))}"

    return link


def heading(job: Job, board: Leaderboard) -> str:
    model = job.model
    return f"{count(board.n_instances, 'instance')} of {model.dataset.name}, model {model.name}"


def report(job: Job, board: Leaderboard, link: Callable[[Dispute], str | None]) -> str:
    from plotly.offline import get_plotlyjs

    table = figures.standings(board)
    charts = (
        distribution_chart(board, name).to_html(
            full_html=False, include_plotlyjs=False, config={"displaylogo": False}
        )
        for name in table.measures
    )
    sections = {
        "Leaderboard": [
            figures.leaderboard(table),
            *map(small, figures.failures_remark(board)),
            tables.glossary(table.measures.values(), board.unit),
        ],
        "Greatest disagreement": [figures.disputes_table(board, lambda i: snippet(job, i), link)],
        f"Most cited {board.unit}s": [figures.cited_table(board)]
        if figures.has_names(board)
        else [],
        "Agreement": [
            tables.all_agreements(board.agreement(), board.unit, None, job.recipe["runs"])
        ],
        "Distributions": list(charts),
        "Settings": [small(", ".join(f"{key}: {value}" for key, value in job.recipe.items()))],
    }
    body = (
        tag("section", "sl", tag("h2", "", escape(title)), *content)
        for title, content in sections.items()
        if content
    )
    head = f"<style>{asset('cards.css')}{asset('scores.css')}</style>"
    return document(heading(job, board), f"{head}<script>{get_plotlyjs()}</script>{''.join(body)}")
