"""Runs of LIME or SHAP against their reference, and LIME's limit against the bandwidth."""

from collections.abc import Mapping, Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.results import Explanation
from explainers.figures.chart import (
    DASHES,
    FOR,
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
    words: Sequence[str],
    runs: Floats,
    reference: Floats,
    rules: Mapping[str, Floats],
    *,
    is_estimate: bool = False,
) -> Chart:
    """A box plot of each part's weights (`runs` is runs by parts), with any rules of thumb.

    The boxes are often thinner than the reference's mark, so a second panel magnifies them.
    """
    chart = new_chart("Weight", "", height=120 + 40 * len(words))
    rows, name = np.arange(len(words)), "Estimate" if is_estimate else "Theory"
    _add_boxes(chart, words, runs, runs, "x")
    magnified = {"domain": [0.54, 1], "title": f"Minus {name.lower()}", "tickfont_size": 14}
    reach = float(np.abs(runs - reference).max()) or 1.0
    tick = float(f"{0.6 * reach:.1g}")
    ticks = {"range": [-1.1 * reach, 1.1 * reach], "tickvals": [-tick, 0, tick], "tickangle": 0}
    chart.update_layout(xaxis_domain=[0, 0.46], xaxis2=magnified | ticks)
    _add_boxes(chart, words, runs - reference, runs, "x2")
    add_theory(chart, reference, rows, name, hollow=is_estimate)
    add_theory(chart, 0 * reference, rows, name, hollow=is_estimate)
    chart.data[-1].update(xaxis="x2", showlegend=False)
    for (title, values), symbol in zip(rules.items(), ("x-thin-open", "circle-open"), strict=False):
        marker = {"symbol": symbol, "size": 10, "color": NEUTRAL, "line_width": 2}
        chart.add_scatter(x=values, y=rows, name=title, mode="markers", marker=marker)
    chart.add_vline(0, line={"color": NEUTRAL, "width": 1})
    name_ticks(chart.layout.yaxis, words)
    return chart.update_layout(showlegend=True, yaxis_autorange="reversed")


def convergence_chart(
    sizes: Sequence[int],
    measured: Floats,
    reported: Floats,
    predicted: Floats | None,
    limit: Explanation,
) -> Chart:
    """`measured` has a row for each seed. The runs' `reported` errors stand in for a prediction."""
    assert limit.attribution
    is_estimate = limit.basis == "estimate"
    chart = new_chart("Samples", f"Distance to the {'estimate' if is_estimate else 'limit'} (RMS)")
    chart.add_scatter(
        x=np.tile(sizes, len(measured)),
        y=measured.ravel(),
        name="One run",
        mode="markers",
        marker={"color": NEUTRAL, "size": 7},
    )
    if predicted is not None:
        add_theory(chart, sizes, predicted, "Predicted: noise and ridge", line=True)
    else:
        line = {"color": FOR, "dash": "dash"}
        chart.add_scatter(x=sizes, y=reported, name="Its standard error", mode="lines", line=line)
    if is_estimate and (floor := np.sqrt(np.square(limit.attribution.errors).mean())):
        ends = [sizes[0], sizes[-1]]
        add_theory(chart, ends, [floor] * 2, "The estimate's error", line=True, hollow=True)
    chart.update_xaxes(type="log", tickvals=sizes, tickformat=",")
    return chart.update_yaxes(type="log", tickformat=".1~g", tickvals=_ONES_AND_THREES)


def bandwidth_chart(
    words: Sequence[str], bandwidths: Floats, limits: Floats, chosen: float | None
) -> Chart:
    """A line for each part (`limits` is bandwidths by parts), thicker if it changes sign."""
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
