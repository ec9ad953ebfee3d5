"""Scores: the table of faithfulness, the curves, and a matrix of agreement."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from explainers.evaluation.scores import RANDOM, Scores
from explainers.figures.chart import NEUTRAL
from explainers.figures.scores import tables
from explainers.figures.scores.charts import curve_axis, curve_title, distinct_curves
from explainers.figures.scores.measures import AGREEMENTS, MEASURES, look_of, share, title_of
from explainers.figures.static.sheet import Sheet

_AGREEING = "#1a9e77"


def cells(sheet: Sheet, rows: Sequence[str], columns: Sequence[str], above: float = 0.3) -> Any:
    """Axes in which the cell of row i and column j is centred on (j, i)."""
    axes = sheet.axes(0.32 * len(rows), sheet.label_room(rows), above=above)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return axes


def cell(axes: Any, row: int, column: int, text: str, **look: Any) -> None:
    from matplotlib.patches import Rectangle

    if look:
        axes.add_patch(Rectangle((column - 0.47, row - 0.45), 0.94, 0.9, **look))
    axes.text(column, row, text, ha="center", va="center")


def faithfulness(scores: Scores, sheet: Sheet) -> None:
    sheet.title("Faithfulness")
    columns, methods = tables.values_of(scores), list(scores.faithfulness)
    headings = [f"{MEASURES[name].title}\n{MEASURES[name].better}" for name in columns]
    axes = cells(sheet, list(map(title_of, methods)), headings, above=0.4)
    axes.tick_params(axis="x", labelsize=7.5)
    for row, method in enumerate(methods):
        axes.axhline(row - 0.5, color=NEUTRAL, linewidth=0.4)
        for column, (name, values) in enumerate(columns.items()):
            text = MEASURES[name].written(values[method]) if method in values else tables.NOTHING
            cell(axes, row, column, text)
    sheet.remark(tables.faithfulness_remark(scores))


def curves(scores: Scores, which: str, sheet: Sheet) -> None:
    sheet.title(which.capitalize())
    axes = sheet.axes(2.6, left=0.6, below=0.45, above=0.35)
    places, ticks = curve_axis(scores)
    for name, label, values in distinct_curves(scores, which):
        look = look_of(name)
        style = {"color": look.colour, "marker": look.marker, "markersize": 4.5, "linewidth": 1.2}
        dashes = "--" if name == RANDOM else "-"
        axes.plot(places, values, dashes, label=label, **style)
    at = places[scores.curves[RANDOM].steps.index(scores.size)]
    axes.axvline(at, color=NEUTRAL, linestyle=":", linewidth=1)
    axes.set_xticks(list(ticks.values()), list(map(str, ticks)))
    axes.set(xlabel=curve_title(scores, which), ylabel="Output")
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    axes.legend(ncols=len(scores.curves), frameon=False, columnspacing=0.8, fontsize=8, **place)


def agreement(scores: Scores, measure: str, sheet: Sheet) -> None:
    sheet.title(f"{AGREEMENTS[measure].title} agreement")
    values = tables.agreement_values(scores.agreement, measure)
    names = list(map(title_of, values))
    axes = cells(sheet, names, names)
    for (row, a), (column, b) in product(enumerate(values), repeat=2):
        value = values[a].get(b)
        if value is None:
            cell(axes, row, column, tables.NOTHING)
            continue
        edge = NEUTRAL if row == column else "none"
        colour = _AGREEING, 0.05 + 0.5 * max(value, 0)
        cell(axes, row, column, share(value), facecolor=colour, edgecolor=edge, linestyle="--")
    sheet.remark(tables.agreement_remark(measure, scores.unit, scores.top, scores.runs))
