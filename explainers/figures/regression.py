"""A regressor's error on the test split."""

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.prose import amount, count
from explainers.figures.chart import FOR, NEUTRAL, Chart, new_chart, safe
from explainers.figures.markup import div, figure

_MOST_POINTS = 2000


def performance(truth: Floats, errors: Floats) -> str:
    baseline = float(np.abs(truth - np.median(truth)).mean())
    figures = [
        figure(
            "Mean error",
            amount(float(np.abs(errors).mean())),
            f"on {count(len(truth), 'instance')}",
        ),
        figure("Baseline", amount(baseline), "by always predicting the median"),
    ]
    if truth.var():
        explained = 1 - float(np.mean(errors**2) / truth.var())
        figures.append(figure("R²", amount(explained), "the share of variance explained"))
    return div("figures", *figures)


def predicted_against_true(quantity: str, truth: Floats, errors: Floats) -> Chart:
    chart = new_chart(safe(f"True {quantity}"), "Predicted", height=320)
    x, y = truth[:_MOST_POINTS], (truth + errors)[:_MOST_POINTS]
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    chart.add_scatter(
        x=ends, y=ends, mode="lines", line={"color": NEUTRAL, "dash": "dot"}, hoverinfo="skip"
    )
    hover = "True %{x:,.5~g}, predicted %{y:,.5~g}<extra></extra>"
    marker = {"color": FOR, "size": 6, "opacity": 0.55}
    chart.add_scatter(x=x, y=y, mode="markers", marker=marker, hovertemplate=hover)
    return chart.update_layout(showlegend=False)
