"""Deletion and insertion curves, and the spread of a measure over many instances."""

import numpy as np

from explainers.evaluation.leaderboard import Leaderboard
from explainers.evaluation.scores import RANDOM, Scores
from explainers.figures.chart import NEUTRAL, Chart, new_chart
from explainers.figures.scores.measures import COSTS, MEASURES, look_of, title_of

CURVES = {"deletion": "removed", "insertion": "kept"}

_LINEAR_UP_TO = 30
_TICKS = (0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
_MOST_POINTS = 300


def curve_axis(scores: Scores) -> tuple[list[float], dict[int, float]]:
    """Where each step stands, and the ticks. On a long instance the first steps get more room."""
    steps = scores.curves[RANDOM].steps
    if steps[-1] <= _LINEAR_UP_TO:
        return list(steps), {n: n for n in steps[:: -(-steps[-1] // 10)]}
    return np.log1p(steps).tolist(), {n: float(np.log1p(n)) for n in _TICKS if n <= steps[-1]}


def curve_title(scores: Scores, which: str) -> str:
    return f"{scores.unit.capitalize()}s {CURVES[which]}, best first"


def distinct_curves(scores: Scores, which: str) -> list[tuple[str, str, tuple[float, ...]]]:
    """Each curve's first method, its label and its values. Equal ones would hide each other."""
    alike: dict[object, list[str]] = {}
    for name, curves in scores.curves.items():
        key = name if name == RANDOM else tuple(np.round(getattr(curves, which), 9))
        alike.setdefault(key, []).append(name)
    return [
        (names[0], ", ".join(map(title_of, names)), getattr(scores.curves[names[0]], which))
        for names in alike.values()
    ]


def curves_chart(scores: Scores, which: str) -> Chart:
    chart = new_chart(curve_title(scores, which), "Output", height=370)
    places, ticks = curve_axis(scores)
    for name, label, values in distinct_curves(scores, which):
        look, is_floor = look_of(name), name == RANDOM
        chart.add_scatter(
            x=places,
            y=values,
            customdata=scores.curves[name].steps,
            name=label,
            mode="lines" if is_floor else "lines+markers",
            line={"color": look.colour, "width": 1.5, "dash": "dash" if is_floor else "solid"},
            marker={"symbol": look.symbol, "size": 7},
            hovertemplate="%{customdata}: %{y:.3f}",
        )
    at = places[scores.curves[RANDOM].steps.index(scores.size)]
    line = {"color": NEUTRAL, "dash": "dot", "width": 1}
    chart.add_shape(type="line", x0=at, x1=at, y0=0, y1=1, yref="paper", line=line)
    return chart.update_xaxes(tickvals=list(ticks.values()), ticktext=list(map(str, ticks)))


def distribution_chart(board: Leaderboard, measure: str) -> Chart:
    described = (MEASURES | COSTS)[measure]
    title = "Seconds" if measure == "seconds" else described.heading
    chart = new_chart(title, "", height=360)
    for name in [*board.ranked(), RANDOM]:
        if len(values := board.known(name, measure)):
            chart.add_box(
                x=values,
                name=title_of(name),
                marker={"color": look_of(name).colour, "size": 4, "opacity": 0.6},
                line={"color": look_of(name).colour, "width": 1.5},
                boxpoints="all" if len(values) <= _MOST_POINTS else "outliers",
                boxmean=True,
                pointpos=0,
                jitter=0.6,
            )
    return chart.update_yaxes(autorange="reversed").update_layout(showlegend=False)
