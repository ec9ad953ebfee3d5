"""The Results tab, which follows the study as it runs."""

import io
import zipfile

import streamlit as st

from explainers.core.errors import ExplainError
from explainers.figures import markup
from explainers.study import export, report, simulation, tables
from explainers.study.analysis import Analysis, analyse
from explainers.study.errors import StudyError
from explainers.study.storage.records import Collected
from explainers.study.study import Study
from pages.widgets import show, work
from pages.widgets.study.designing import is_built

_REFRESH_SECONDS = 10
_WHO = {"all": "Everyone", "finished": "Finished", "attentive": "Finished and attentive"}


def results(study: Study) -> None:
    row = st.container(horizontal=True, vertical_alignment="center", gap="medium")
    who = row.pills(
        "Whose answers",
        list(_WHO),
        default="all",
        required=True,
        format_func=_WHO.__getitem__,
        label_visibility="collapsed",
    )
    if simulated := row.toggle("Simulated participants"):
        _pilot(study)
    live = st.fragment(_collected, run_every=None if simulated else _REFRESH_SECONDS)
    live(study, who, simulated)


def _pilot(study: Study) -> None:
    if not is_built(study):
        return
    row = st.container(horizontal=True, vertical_alignment="bottom")
    n = row.number_input("How many", 1, 1000, 30, width=160)
    if row.button("Simulate"):
        with (
            show.or_why_not(),
            work.progress_bar("Simulating") as progress,
            study.service(simulated=True) as service,
        ):
            simulation.simulate(service, n, {}, progress=progress)


def _collected(study: Study, who: str, simulated: bool) -> None:
    try:
        collected = study.collected(simulated=simulated)
    except ExplainError as error:
        show.notice(str(error)) if isinstance(error, StudyError) else show.problem(error)
        if not simulated:
            show.remark("Preview has the command that goes live. For a pilot, simulate first.")
        return
    analysis, mark = analyse(collected, who), " (simulated)" * simulated
    if simulated:
        show.html(report.simulated_notice())
    caption = None if simulated else f"Refreshed every {_REFRESH_SECONDS} seconds."
    with st.card(f"Progress and balance{mark}", caption=caption):
        show.html(report.table_html(tables.balance(collected)))
    with st.card(f"By condition{mark}", caption=tables.who_counts(analysis, simulated=simulated)):
        table = tables.by_condition(analysis, simulated=simulated)
        show.html(report.table_html(table), markup.small(tables.METHOD))
        _downloads(study, collected, analysis)
    if collected.study.design.protocol == "keywords":
        with st.card(f"Beside the MAIRE paper{mark}"):
            table = tables.beside_the_paper(analysis, simulated=simulated)
            show.html(report.table_html(table), markup.small(tables.PAPER_REMARK))
    for result in (result for result in analysis.results if result.estimates):
        title = result.measure.title
        with (
            st.card(title + mark, caption=result.measure.meaning),
            st.grid(2, min_column_width=420),
        ):
            show.chart(report.chart(result, simulated=simulated), f"{title} by condition")
            show.html(report.table_html(tables.comparisons(result)) * bool(result.contrasts))


def _downloads(study: Study, collected: Collected, analysis: Analysis) -> None:
    simulated = collected.study.simulated
    stem = study.path.stem + "-simulated" * simulated

    def data() -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for part, text in export.sheets(collected).items():
                if part != export.RECRUITMENT:
                    archive.writestr(f"{stem}{part}.csv", text)
        return file.getvalue()

    row = st.container(horizontal=True)
    show.download(
        row, "Report", f"{stem}.html", lambda: report.report(collected, analysis).encode()
    )
    show.download(row, "LaTeX", f"{stem}.tex", report.latex(analysis, simulated=simulated).encode)
    show.download(row, "Data and codebook", f"{stem}.zip", data)
    show.download(
        row,
        "Recruitment ids",
        f"{stem}{export.RECRUITMENT}.csv",
        lambda: export.sheets(collected)[export.RECRUITMENT].encode(),
    )
