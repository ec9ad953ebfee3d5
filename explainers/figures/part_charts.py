"""Where a weight comes from: SHAP's sum and its orders, and LIME's bins on a table."""

from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.prose import amount, count
from explainers.core.results import Explanation
from explainers.figures.chart import (
    AGAINST,
    FOR,
    NEUTRAL,
    Chart,
    add_theory,
    name_ticks,
    new_chart,
)
from explainers.figures.describe.references import style_of
from explainers.figures.table_axes import Axis
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import Row

_MOST_POINTS = 700
_MOST_GROUPS = 12


def waterfall_chart(reference: Explanation, parts: Sequence[int], x_title: str) -> Chart:
    """From the base value to the prediction, by these parts' values and then all the others'."""
    assert reference.attribution
    values, base = np.array(reference.attribution.values), reference.attribution.intercept
    labels, steps = [reference.parts[part].label for part in parts], values[list(parts)].tolist()
    if n_others := len(values) - len(parts):
        labels.append(count(n_others, f"other {reference.unit}"))
        steps.append(float(values.sum() - sum(steps)))
    chart = new_chart(x_title, "", height=160 + 32 * len(steps))
    chart.add_waterfall(
        x=steps,
        y=np.arange(len(steps)),
        base=base,
        orientation="h",
        text=[amount(step, signed=True) for step in steps],
        textposition="outside",
        cliponaxis=False,
        increasing_marker_color=FOR,
        decreasing_marker_color=AGAINST,
        connector_line={"color": NEUTRAL, "width": 1},
        hoverinfo="skip",
    )
    last = len(steps) - 1
    for level, name, bar, label in (
        (base, "Base", 0, -1),
        (reference.prediction, "Output", last, last + 1),
    ):
        text = f"{name} {amount(level)}"
        chart.add_annotation(x=level, y=label, text=f"<b>{text}</b>", showarrow=False)
        ends = {"y0": bar, "y1": bar + 0.7 * (label - bar)}
        chart.add_shape(type="line", x0=level, x1=level, line={"color": NEUTRAL}, **ends)
    totals = base + np.cumsum([0, *steps])
    room = 0.22 * (float(np.ptp(totals)) or 1.0)
    chart.update_xaxes(range=[totals.min() - room, totals.max() + room])
    name_ticks(chart.layout.yaxis, labels)
    return chart.update_yaxes(range=[last + 1.4, -1.4], showgrid=False)


def orders_chart(n_before: Ints, gains: Floats, reference: Explanation, part: int) -> Chart:
    """What the part adds in each order, against how many parts came before it."""
    assert reference.attribution
    last = len(reference.parts) - 1
    chart = new_chart(f"{reference.unit.title()}s added before it", "What it adds")
    jitter = 0.5 * (uniforms(0, "jitter", len(gains), 1)[:, 0] - 0.5)
    marker = {"color": NEUTRAL, "size": 5, "opacity": 0.5}
    chart.add_scatter(x=n_before + jitter, y=gains, name="One order", mode="markers", marker=marker)
    groups = n_before * _MOST_GROUPS // (last + 1)
    x, y = ([each[groups == g].mean() for g in np.unique(groups)] for each in (n_before, gains))
    chart.add_scatter(x=x, y=y, name="Their mean", mode="lines+markers", line={"color": FOR})
    value, is_estimate = reference.attribution.values[part], reference.basis == "estimate"
    name = f"Shapley value ({style_of(reference).noun})"
    add_theory(chart, [-0.5, last + 0.5], [value] * 2, name, line=True, hollow=is_estimate)
    chart.update_xaxes(tickvals=np.arange(0, last + 1, 1 + last // _MOST_GROUPS))
    return chart.update_yaxes(rangemode="tozero")


def bins_chart(
    row: Row,
    column: int,
    values: Floats,
    outputs: Floats,
    in_own_bin: Masks,
    means: tuple[float, float],
    y_title: str,
) -> Chart:
    """LIME's samples along one column, and their mean output inside and outside the row's bin."""
    chart = new_chart("", y_title, height=380)
    shown = slice(_MOST_POINTS)
    axis = Axis(row, column, values[shown])
    axis.label(chart.layout.xaxis)
    sides = (
        (in_own_bin[shown], "In this row's bin", FOR, "circle", "solid"),
        (~in_own_bin[shown], "In another bin", NEUTRAL, "x", "dash"),
    )
    for (chosen, name, colour, symbol, dash), mean in zip(sides, means, strict=True):
        marker = {"color": colour, "symbol": symbol, "size": 6, "opacity": 0.5}
        x, y = axis.places[chosen], outputs[shown][chosen]
        chart.add_scatter(x=x, y=y, name=name, mode="markers", marker=marker)
        chart.add_hline(mean, line={"color": colour, "dash": dash, "width": 2.5}, opacity=1)
    return chart
