"""The parts of the Benchmark page."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlencode

import streamlit as st

from explainers.cli.batch import arguments_for_job
from explainers.core.command import command_line
from explainers.core.progress import Progress
from explainers.core.prose import count
from explainers.evaluation.leaderboard import Dispute, Leaderboard
from explainers.experiments.batch import report
from explainers.experiments.batch.job import Job
from explainers.experiments.batch.record import Record
from explainers.experiments.batch.tables import table_file
from explainers.figures import markup
from explainers.figures.scores import board as figures
from explainers.figures.scores import tables
from explainers.figures.scores.charts import distribution_chart
from explainers.methods import methods_for
from explainers.models.catalogue import as_model
from pages.widgets import show, url, work
from pages.widgets.own import session
from pages.widgets.scores import common

# The URL parameters that name the data and the model.
_SOURCE = ("dataset", "model", "rule", "weights", "rule.z", "weights.z")


@dataclass
class _Lines:
    """A job's lines so far. A run that was cancelled or is extended resumes from them."""

    done: dict[int, str] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def at(self, job: Job, index: int) -> str:
        with self.lock:
            if index not in self.done:
                self.done[index] = job.line(index)
            return self.done[index]


@st.cache_resource(max_entries=6, show_spinner=False)
def _lines_of(recipe: str) -> _Lines:
    return _Lines()


def choose_methods(place: st.delta_generator.DeltaGenerator, job: Job) -> list[str]:
    """`job` has the default methods."""
    every, has_gradients = (
        methods_for(job.model.dataset.kind, on_request=True),
        as_model(job.model).has_gradients,
    )
    known = {
        name: m
        for name, m in every.items()
        if (has_gradients or not m.needs_gradients) and name != "counterfactual"
    }
    asked = (url.read("methods") or "").split(".")
    chosen = [name for name in known if name in asked] or job.methods
    st.session_state["methods"] = chosen
    place.pills(
        "Methods",
        list(known),
        selection_mode="multi",
        format_func=lambda name: known[name].title,
        size="large",
        key="methods",
        # The last method cannot be turned off.
        on_change=lambda: url.write(methods=".".join(st.session_state["methods"] or chosen)),
    )
    return chosen


def results(job: Job, n: int) -> None:
    title = f"Explaining {count(n, 'instance')}"
    board, table = work.result((job.recipe, n), title, partial(_run, job, n))
    with st.card("Leaderboard", caption="Which method is most faithful here?", key="leaderboard"):
        show.html(
            figures.leaderboard(table),
            *map(markup.small, figures.failures_remark(board)),
            tables.glossary(table.measures.values(), board.unit) if table.measures else "",
        )
    if not table.measures:
        return
    with st.grid(2 + figures.has_names(board), min_column_width=360):
        with st.card("Distributions", caption="A point for each instance.", key="distributions"):
            _distribution(board, table)
        with st.card("Agreement", caption="The mean over instances.", key="agreement"):
            common.agreement(board.agreement(), board.unit, job.recipe["top"], job.recipe["runs"])
        caption = "The number of instances on which each method cites it."
        if figures.has_names(board):
            with st.card(f"Most cited {board.unit}s", caption=caption, key="cited"):
                show.html(figures.cited_table(board))
    link = _links(job)
    with st.card("Greatest disagreement", caption="Each opens on Compare.", key="disputes"):
        show.html(figures.disputes_table(board, partial(report.snippet, job), link))
    with st.card("Downloads", key="take-away"):
        _downloads(job, n, lambda: report.report(job, board, link))


def _lines(job: Job, n: int) -> Callable[[], Iterator[str]]:
    own, key = session.in_view(), repr(job.recipe)
    kept = own.kept(key, _Lines) if own else _lines_of(key)
    return lambda: (kept.at(job, index) for index in range(n))


def _run(job: Job, n: int, progress: Progress) -> tuple[Leaderboard, figures.Standings]:
    board = Leaderboard(job.methods)
    for done, line in enumerate(_lines(job, n)(), start=1):
        Record.from_line(line).add_to(board)
        progress(done / n)
    return board, figures.standings(board)


@st.fragment
def _distribution(board: Leaderboard, table: figures.Standings) -> None:
    measure = url.choice("measure", list(table.measures), "comprehensiveness")
    st.selectbox(
        "Measure",
        list(table.measures),
        format_func=lambda name: table.measures[name].title,
        label_visibility="collapsed",
        **url.bind("measure", measure, "comprehensiveness"),
    )
    show.chart(distribution_chart(board, measure), f"{table.measures[measure].title} by method")


def _links(job: Job) -> Callable[[Dispute], str]:
    source = {key: value for key, value in st.query_params.items() if key in _SOURCE}
    root = (st.context.url or "").rpartition("/")[0]
    return lambda dispute: f"{root}/?{urlencode(source | report.view_of(job, dispute))}"


def _downloads(job: Job, n: int, page: Callable[[], str]) -> None:
    lines, names = _lines(job, n), job.model.dataset.names_of(0)
    files: dict[str, tuple[str, Callable[[], bytes]]] = {
        "Report": ("benchmark.html", lambda: page().encode(errors="replace")),
        "JSON Lines": ("benchmark.jsonl", lambda: "".join(lines()).encode()),
        "CSV": ("benchmark.csv", lambda: table_file(lines(), ".csv", names)),
        "Parquet": ("benchmark.parquet", lambda: table_file(lines(), ".parquet", names)),
    }
    row = st.container(horizontal=True)
    for label, (name, make) in files.items():
        show.download(row, label, name, make)
    st.caption("This command resumes from that JSON Lines file, and explains the whole test set.")
    st.code(
        command_line(*arguments_for_job(job, "benchmark.jsonl")),
        language="sh",
        wrap_lines=True,
    )
