"""A study's results as one page, and the pieces that the Studies page shares with it."""

from html import escape

import tomlkit

from explainers.core.paths import asset
from explainers.figures import markup
from explainers.figures.chart import Chart
from explainers.figures.markup import div, small, tag
from explainers.figures.report import document
from explainers.figures.study.charts import Point, estimates_chart
from explainers.study import tables
from explainers.study.analysis import Analysis, Result
from explainers.study.design import title_of
from explainers.study.storage.records import Collected

_AXES = {"share": (100, "%"), "change": (100, "percentage points"), "seconds": (1, "seconds")}


def table_html(table: tables.Table) -> str:
    return markup.scrolling(div("results", markup.table(*table)))


def simulated_notice() -> str:
    return div("verdict differs", tag("b", "", "!"), escape(tables.SIMULATED))


def chart(result: Result, *, simulated: bool) -> Chart:
    factor, unit = _AXES.get(result.measure.scale, (1, "points"))
    points = [
        Point(
            name,
            title_of(name),
            *(factor * x for x in (found.value, *(found.interval or [found.value] * 2))),
        )
        for name, found in result.estimates.items()
    ]
    title = f"{result.measure.title} ({unit})" + ", simulated" * simulated
    return estimates_chart(points, title, mark_zero=result.measure.scale == "change")


def latex(analysis: Analysis, *, simulated: bool) -> str:
    caption = f"{tables.who_counts(analysis, simulated=simulated)} {tables.METHOD.split('. ')[0]}."
    return tables.latex(tables.by_condition(analysis, simulated=simulated), caption)


def report(collected: Collected, analysis: Analysis) -> str:
    from plotly.offline import get_plotlyjs

    study, simulated = collected.study, collected.study.simulated
    sections = {
        "Results": [
            small(tables.who_counts(analysis, simulated=simulated)),
            table_html(tables.by_condition(analysis, simulated=simulated)),
            small(tables.METHOD),
            _folded("This table in LaTeX", latex(analysis, simulated=simulated)),
        ]
    }
    if study.design.protocol == "keywords":
        beside = tables.beside_the_paper(analysis, simulated=simulated)
        sections["Beside the MAIRE paper"] = [table_html(beside), small(tables.PAPER_REMARK)]
    for result in (result for result in analysis.results if result.estimates):
        drawn = chart(result, simulated=simulated).to_html(
            full_html=False,
            include_plotlyjs=False,
            config={"displaylogo": False, "toImageButtonOptions": {"format": "svg"}},
        )
        pairs = table_html(tables.comparisons(result)) * bool(result.contrasts)
        sections[result.measure.title] = [
            small(result.measure.meaning),
            div("halves", drawn, pairs),
        ]
    sections["Participants"] = [table_html(tables.balance(collected))]
    # Without the codes and the database, since a report is passed around.
    as_run = tomlkit.dumps(study.design.model_dump(exclude={"hosting", "codes", "links"}))
    sections["Design"] = [
        *map(small, tables.design_remarks(study)),
        _folded("The study as it ran", as_run),
    ]
    body = [
        f"<style>{asset('cards.css')}{asset('study.css')}</style><script>{get_plotlyjs()}</script>",
        div("sl", simulated_notice()) * simulated,
        *(
            tag("section", "sl", tag("h2", "", title + " (simulated)" * simulated), *content)
            for title, content in sections.items()
        ),
    ]
    return document("Simulated: " * simulated + study.design.title, "".join(body))


def _folded(summary: str, text: str) -> str:
    return tag("details", "", tag("summary", "", summary), tag("pre", "", escape(text)))
