"""The blocks that are drawn on Matplotlib axes."""

from typing import Any

import numpy as np

from explainers.figures.blocks import Bars, ConditionHistogram, Grid, Overlay
from explainers.figures.chart import AGAINST, FOR, NEUTRAL, hue
from explainers.figures.describe.scores import LineChart
from explainers.figures.outlines import outlines
from explainers.figures.static.sheet import INK, MUTED, WIDTH, Sheet, legible
from explainers.maskers.image import from_data_uri

_LONGEST_LABEL = 32
_MATRIX_COLOUR = "#1a9e77"


def bars(chart: Bars, sheet: Sheet) -> None:
    rows = chart.rows
    labels, places = [legible(row.label, _LONGEST_LABEL) for row in rows], range(len(rows))
    values, margins = [row.value for row in rows], [row.margin for row in rows]
    height = (0.22 if chart.is_compact else 0.3) * len(rows) + 0.1
    right = sheet.label_room(row.text for row in rows)
    axes = sheet.axes(height, sheet.label_room(labels), below=0.45, right=right)
    whiskers = {"xerr": margins, "ecolor": INK, "capsize": 3} if any(margins) else {}
    axes.barh(places, values, height=0.62, color=list(map(hue, values)), **whiskers)
    beside = {"transform": axes.get_yaxis_transform(), "va": "center", "color": MUTED}
    for place, row in enumerate(rows):
        axes.text(1.02, place, row.text, **beside)
        if chart.reference and row.reference is not None:
            mark: dict[str, Any] = {"color": chart.reference.colour, "markeredgecolor": "white"}
            marker = _glyph(chart.reference.mark)
            axes.plot(row.reference, place, marker=marker, markersize=9, clip_on=False, **mark)
    axes.axvline(0, color=NEUTRAL, linewidth=0.8)
    if chart.threshold is not None:
        axes.axvline(chart.threshold, color=INK, linestyle="--", linewidth=1)
    axes.set_yticks(places, labels)
    axes.set(xlim=chart.axis, ylim=(max(len(rows), 1) - 0.5, -0.5), xlabel=chart.headings[1])


def histogram(chart: ConditionHistogram, sheet: Sheet) -> None:
    sheet.paragraph(chart.condition)
    heights, places = np.array(chart.heights), range(len(chart.heights))
    axes = sheet.axes(0.5, below=0.3, above=0)
    axes.bar(places, heights, 0.94, color=(NEUTRAL, 0.35))
    axes.bar(places, heights * chart.shares_inside, 0.94, color=FOR)
    axes.plot(chart.explained_bar, 0, "^", color=INK, clip_on=False)
    axes.set_xticks([places[0], places[-1]], [legible(end, 16) for end in chart.axis_labels])
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def overlay(shown: Overlay, sheet: Sheet, tallest: float) -> None:
    from matplotlib.colors import to_rgba

    pixels = from_data_uri(shown.image)
    if shown.is_grey:
        pixels = pixels.mean(axis=2, keepdims=True).astype(np.uint8).repeat(3, axis=2)
    axes = sheet.axes(min(tallest, WIDTH * pixels.shape[0] / pixels.shape[1]))
    axes.imshow(pixels)
    axes.set_anchor("W")
    axes.set_axis_off()
    if shown.segments:
        segments, shapes = np.array(shown.segments), outlines(shown.segments)
        colours = np.zeros((len(shapes), 4))
        for tint in shown.tints:
            colours[tint.part] = to_rgba(tint.colour, tint.opacity)
        axes.imshow(colours[segments], interpolation="nearest")
        for parts, colour, dashes in ((shown.dashed, AGAINST, "--"), (shown.outlined, "k", "-")):
            if 0 < len(parts) < len(shapes) and min(segments.shape) > 1:
                inside = np.isin(segments, parts)
                axes.contour(inside, [0.5], colors=colour, linewidths=1.2, linestyles=dashes)
        box = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1.5}
        for part in shown.numbered:
            # Matplotlib puts pixel centres at whole numbers, and SVG at halves.
            x, y = shapes[part].x - 0.5, shapes[part].y - 0.5
            axes.text(x, y, f"#{part + 1}", size=7, ha="center", va="center", bbox=box)
    sheet.caption(shown.caption)


def grid(table: Grid, sheet: Sheet) -> None:
    from matplotlib.patches import Rectangle

    # A page has room for many rows, but not for many columns.
    table = table.transposed() if table.kind == "strip" else table
    rows = [legible(row.text, _LONGEST_LABEL) for row in table.rows]
    columns, is_scores = [column.text for column in table.columns], table.kind == "scores"
    if is_scores:
        columns = ["\n".join(column.rsplit(" ", 1)) for column in columns]
    axes = sheet.axes(0.32 * len(rows), sheet.label_room(rows), above=0.4 if is_scores else 0.3)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xticks(range(len(columns)), columns, size=7.5 if is_scores else 9)
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.tick_params(axis="x", labelsize=7.5 if is_scores else 9)
    axes.spines[:].set_visible(False)
    for y, cells in enumerate(table.cells):
        if is_scores:
            axes.axhline(y - 0.5, color=NEUTRAL, linewidth=0.4)
        for x, cell in enumerate(cells):
            if cell.strength is not None:
                colour = hue(cell.strength) if table.kind == "strip" else _MATRIX_COLOUR
                box = Rectangle((x - 0.47, y - 0.45), 0.94, 0.9)
                box.set_facecolor((colour, 0.04 + 0.56 * abs(cell.strength)))
                box.set_edgecolor(INK if cell.is_outlined else "none")
                axes.add_patch(box)
            weight = "bold" if cell.is_bold else "normal"
            axes.text(x, y, cell.text, ha="center", va="center", weight=weight)


def lines(chart: LineChart, sheet: Sheet) -> None:
    axes = sheet.axes(2.6, left=0.6, below=0.45, above=0.35)
    for line in chart.lines:
        style = {"color": line.style.colour, "marker": line.style.marker, "markersize": 4.5}
        dashes = "--" if line.is_baseline else "-"
        axes.plot(chart.x, line.values, dashes, label=line.label, linewidth=1.2, **style)
    axes.axvline(chart.scored_x, color=NEUTRAL, linestyle=":", linewidth=1)
    axes.set_xticks(list(chart.ticks.values()), list(chart.ticks))
    axes.set(xlabel=chart.x_title, ylabel=chart.y_title)
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    axes.legend(ncols=len(chart.lines), frameon=False, columnspacing=0.8, fontsize=8, **place)


def _glyph(character: str) -> Any:
    """A character's outline, centred, for use as a marker."""
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    path = TextPath((0, 0), character)
    x, y = path.get_extents().get_points().mean(axis=0)
    return path.transformed(Affine2D().translate(-x, -y))
