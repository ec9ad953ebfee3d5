"""In Plotly: deletion and insertion curves, and a measure's spread over many instances."""

from explainers.evaluation.leaderboard import Leaderboard
from explainers.evaluation.scores import RANDOM, Scores
from explainers.figures.chart import NEUTRAL, Chart, new_chart
from explainers.figures.describe.scores import curves
from explainers.figures.measures import COSTS, MEASURES, line_style, title_of

_MOST_POINTS = 300


def curves_chart(scores: Scores, which: str) -> Chart:
    described = curves(scores, which)
    chart = new_chart(described.x_title, described.y_title, height=370)
    for label, values, style, is_baseline in described.lines:
        chart.add_scatter(
            x=described.x,
            y=values,
            customdata=described.steps,
            name=label,
            mode="lines" if is_baseline else "lines+markers",
            line={"color": style.colour, "width": 1.5, "dash": "dash" if is_baseline else "solid"},
            marker={"symbol": style.symbol, "size": 7},
            hovertemplate="%{customdata}: %{y:.3f}",
        )
    at, line = described.scored_x, {"color": NEUTRAL, "dash": "dot", "width": 1}
    chart.add_shape(type="line", x0=at, x1=at, y0=0, y1=1, yref="paper", line=line)
    return chart.update_xaxes(
        tickvals=list(described.ticks.values()), ticktext=list(described.ticks)
    )


def distribution_chart(board: Leaderboard, measure: str) -> Chart:
    described = (MEASURES | COSTS)[measure]
    title = "Seconds" if measure == "seconds" else described.heading
    chart = new_chart(title, "", height=360)
    for name in [*board.ranked(), RANDOM]:
        if len(values := board.known(name, measure)):
            chart.add_box(
                x=values,
                name=title_of(name),
                marker={"color": line_style(name).colour, "size": 4, "opacity": 0.6},
                line={"color": line_style(name).colour, "width": 1.5},
                boxpoints="all" if len(values) <= _MOST_POINTS else "outliers",
                boxmean=True,
                pointpos=0,
                jitter=0.6,
            )
    return chart.update_yaxes(autorange="reversed").update_layout(showlegend=False)
