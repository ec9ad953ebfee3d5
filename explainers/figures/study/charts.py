"""Charts of a measure by condition, and of power by the number of participants."""

from collections.abc import Sequence
from typing import NamedTuple

from explainers.figures.chart import FOR, NEUTRAL, Chart, name_ticks, new_chart
from explainers.figures.measures import line_style

_GUIDE = {"color": NEUTRAL, "dash": "dot", "width": 1}


class Point(NamedTuple):
    method: str
    title: str
    value: float
    low: float
    high: float


def estimates_chart(points: Sequence[Point], title: str, *, mark_zero: bool) -> Chart:
    chart = new_chart(title, "", height=110 + 42 * len(points))
    for at, (method, name, value, low, high) in enumerate(points):
        look = line_style(method)
        chart.add_scatter(
            x=[value],
            y=[at],
            name=name,
            mode="markers",
            marker={"color": look.colour, "symbol": look.symbol, "size": 11},
            error_x={"array": [high - value], "arrayminus": [value - low], "color": look.colour},
            hovertemplate=f"%{{x:.3g}} [{low:.3g}, {high:.3g}]",
        )
    if mark_zero:
        chart.add_shape(type="line", x0=0, x1=0, y0=0, y1=1, yref="paper", line=_GUIDE)
    name_ticks(chart.layout.yaxis, [point.title for point in points])
    chart.update_yaxes(range=[len(points) - 0.5, -0.5], zeroline=False)
    return chart.update_layout(showlegend=False)


def power_chart(people: Sequence[int], powers: Sequence[float], needed: int) -> Chart:
    chart = new_chart("Total participants", "Power", height=320)
    hover = "%{x:,} participants: %{y:.0%}<extra></extra>"
    chart.add_scatter(x=people, y=powers, mode="lines", line={"color": FOR}, hovertemplate=hover)
    chart.add_shape(type="line", x0=needed, x1=needed, y0=0, y1=1, line=_GUIDE)
    return chart.update_yaxes(range=[0, 1.02], tickformat=".0%")
