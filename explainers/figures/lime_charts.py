"""LIME's runs against its theory."""

from collections.abc import Mapping, Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.figures.chart import (
    DASHES,
    NEUTRAL,
    THEORY,
    Chart,
    add_theory,
    hue,
    name_ticks,
    new_chart,
    safe,
)

_BANDWIDTH = "Bandwidth ν"
_ONES_AND_THREES = [digit * 10.0**power for power in range(-9, 3) for digit in (1, 3)]
_BANDWIDTH_TICKS = [0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 5]


def runs_chart(
    words: Sequence[str], runs: Floats, theory: Floats | None, rules: Mapping[str, Floats]
) -> Chart:
    """A box for each word over the runs (runs by words), with theory and any rules of thumb.

    The boxes are often thinner than theory's mark, so a second panel magnifies them around it.
    """
    chart = new_chart("Weight", "", height=120 + 34 * len(words))
    rows = np.arange(len(words))
    _add_boxes(chart, words, runs, runs, "x")
    if theory is not None:
        magnified = {"domain": [0.54, 1], "title": "Weight minus theory", "tickfont_size": 14}
        chart.update_layout(xaxis_domain=[0, 0.48], xaxis2={**magnified, "nticks": 4})
        _add_boxes(chart, words, runs - theory, runs, "x2")
        add_theory(chart, theory, rows, "Theory")
        add_theory(chart, 0 * theory, rows, "Theory")
        chart.data[-1].update(xaxis="x2", showlegend=False)
    for (name, values), symbol in zip(rules.items(), ("x-thin-open", "circle-open"), strict=False):
        marker = {"symbol": symbol, "size": 10, "color": NEUTRAL, "line_width": 2}
        chart.add_scatter(x=values, y=rows, name=name, mode="markers", marker=marker)
    chart.add_vline(0, line={"color": NEUTRAL, "width": 1})
    name_ticks(chart.layout.yaxis, words)
    return chart.update_layout(showlegend=True, yaxis_autorange="reversed")


def convergence_chart(sizes: Sequence[int], measured: Floats, predicted: Floats | None) -> Chart:
    """`measured` has a row for each seed. With no prediction, the goal is only a long run."""
    goal = "a long run" if predicted is None else "the limit"
    chart = new_chart("Samples", f"Distance to {goal} (RMS)")
    chart.add_scatter(
        x=np.tile(sizes, len(measured)),
        y=measured.ravel(),
        name="One run",
        mode="markers",
        marker={"color": NEUTRAL, "size": 7},
    )
    if predicted is not None:
        add_theory(chart, sizes, predicted, "Predicted: noise and ridge", line=True)
    chart.update_xaxes(type="log", tickvals=sizes, tickformat=",")
    return chart.update_yaxes(type="log", tickformat=".1~g", tickvals=_ONES_AND_THREES)


def bandwidth_chart(
    words: Sequence[str], bandwidths: Floats, limits: Floats, chosen: float | None
) -> Chart:
    """A line for each word (`limits` is bandwidths by words), named at its end."""
    chart = new_chart(_BANDWIDTH, "Weight")
    for index, (word, line) in enumerate(zip(words, limits.T, strict=True)):
        flips = line.min() < 0 < line.max()
        style = {"color": hue(line[0]), "dash": DASHES[index % len(DASHES)], "width": 2 + 2 * flips}
        chart.add_scatter(x=bandwidths, y=line, name=safe(word), mode="lines", line=style)
    chart.add_hline(0, line={"color": NEUTRAL, "width": 1})
    return _over_bandwidth(chart, chosen).update_layout(showlegend=True)


def constants_chart(
    y_title: str, bandwidths: Floats, lines: Mapping[str, Floats], chosen: float
) -> Chart:
    chart = new_chart(_BANDWIDTH, y_title, height=290)
    for (name, values), dash in zip(lines.items(), DASHES, strict=False):
        style = {"color": THEORY, "dash": dash}
        chart.add_scatter(x=bandwidths, y=values, name=name, mode="lines", line=style)
    if max(values.max() for values in lines.values()) > 1:
        chart.update_yaxes(type="log", exponentformat="power")
    return _over_bandwidth(chart, chosen)


def _add_boxes(chart: Chart, words: Sequence[str], values: Floats, runs: Floats, axis: str) -> None:
    for row, word in enumerate(words):
        chart.add_box(
            x=values[:, row],
            y=np.full(len(values), row),
            xaxis=axis,
            orientation="h",
            name=safe(word),
            marker={"color": hue(float(np.median(runs[:, row]))), "size": 3},
            line_width=1.5,
            width=0.7,
            showlegend=False,
        )


def _over_bandwidth(chart: Chart, chosen: float | None) -> Chart:
    if chosen is not None and np.isfinite(chosen):
        chart.add_vline(chosen, line={"color": NEUTRAL, "dash": "dot", "width": 1})
    return chart.update_xaxes(type="log", tickvals=_BANDWIDTH_TICKS)
