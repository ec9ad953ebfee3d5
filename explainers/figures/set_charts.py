"""Anchors' prefixes and FRED's drops against their theories."""

from collections.abc import Mapping, Sequence

import numpy as np

from explainers.core.diagnostics import FredDiagnostics, Prefixes
from explainers.core.results import Explanation
from explainers.figures.chart import (
    BAND,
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
from explainers.figures.describe.references import style_of


def ranking_chart(words: Sequence[str], weights: Sequence[float], x_title: str) -> Chart:
    chart = new_chart(x_title, "", height=max(340, 70 + 22 * len(words)))
    rows = np.arange(len(words))
    chart.add_bar(x=weights, y=rows, orientation="h", marker_color=list(map(hue, weights)), name="")
    name_ticks(chart.layout.yaxis, words)
    return chart.update_yaxes(autorange="reversed")


def prefix_chart(
    words: Sequence[str], curve: Prefixes | None, sampled: Sequence[float], threshold: float
) -> Chart:
    """The sampled precision of each prefix, beside whichever of theory's curves are known."""
    chart = new_chart("Words held, added one by one", "Precision", height=380)
    lengths = np.arange(len(sampled))
    gaussian = np.array(curve.get("gaussian", []) if curve else [])[: len(sampled)]
    if curve and "bound" in curve:
        bound = np.array(curve["bound"])[: len(sampled)]
        edges = np.concatenate([gaussian + bound, (gaussian - bound)[::-1]]).clip(0, 1)
        chart.add_scatter(
            x=np.concatenate([lengths, lengths[::-1]]),
            y=edges,
            name="Berry-Esseen bound",
            mode="none",
            fill="toself",
            fillcolor=BAND,
        )
    if len(gaussian):
        style = {"color": THEORY, "dash": "dash"}
        chart.add_scatter(x=lengths, y=gaussian, name="Gaussian", mode="lines", line=style)
    if curve and "exact" in curve:
        add_theory(chart, lengths, curve["exact"][: len(sampled)], "Exact")
    marker = {"symbol": "circle-open", "size": 14, "color": FOR, "line_width": 2}
    chart.add_scatter(x=lengths, y=sampled, name="Sampled", mode="markers", marker=marker)
    _add_threshold(chart, threshold, "threshold")
    name_ticks(chart.layout.xaxis, ["no word", *(f"+ {word}" for word in words)])
    return chart.update_yaxes(tickformat=".0%").update_layout(showlegend=True)


def tally_chart(anchors: Sequence[str], counts: Mapping[str, Sequence[int]]) -> Chart:
    """How often each search (a key of `counts`) returned each anchor."""
    chart = new_chart("Runs", "", height=max(220, 110 + 44 * len(anchors)))
    rows = np.arange(len(anchors))
    for (search, numbers), colour, pattern in zip(
        counts.items(), (FOR, NEUTRAL), ("", "/"), strict=False
    ):
        marker = {"color": colour, "pattern_shape": pattern}
        labels = [str(number or "") for number in numbers]
        chart.add_bar(
            x=numbers,
            y=rows,
            orientation="h",
            name=search,
            marker=marker,
            text=labels,
            textposition="outside",
        )
    chart.update_yaxes(tickvals=rows, ticktext=[safe(a, 60) for a in anchors], autorange="reversed")
    return chart.update_layout(showlegend=True)


def drops_chart(goal: Explanation, runs: Mapping[str, Explanation]) -> Chart:
    """Each token's sampled drop against the reference's."""
    assert goal.attribution
    is_theory = goal.basis != "estimate"
    chart = new_chart(
        "Exact drop" if is_theory else "Independent estimate", "Sampled drop", height=400
    )
    exact = np.array(goal.attribution.values)
    ends = [exact.min(), exact.max()]
    line = {"color": THEORY if is_theory else NEUTRAL, "width": 1.5}
    chart.add_scatter(x=ends, y=ends, mode="lines", line=line, showlegend=False)
    markers = ({"symbol": "circle-open", "color": NEUTRAL}, {"symbol": "circle", "color": FOR})
    for (name, run), marker in zip(runs.items(), markers, strict=False):
        assert run.attribution
        chart.add_scatter(
            x=exact,
            y=run.attribution.values,
            name=name,
            mode="markers",
            marker={**marker, "size": 8},
            text=[safe(part.label) for part in run.parts],
            hovertemplate="%{text}: %{y:.4f} against %{x:.4f}",
        )
    return chart


def sizes_chart(theory: Explanation) -> Chart:
    """The best drop at each size, against the drop that is needed."""
    drops = FredDiagnostics.of(theory).best_drops
    chart = new_chart("Words removed", "Best drop", height=400)
    name, is_estimate = style_of(theory).title, theory.basis == "estimate"
    add_theory(chart, np.arange(1, len(drops) + 1), drops, name, line=True, hollow=is_estimate)
    _add_threshold(chart, FredDiagnostics.of(theory).needed, "needed")
    return (
        chart.update_xaxes(dtick=1).update_yaxes(rangemode="tozero").update_layout(showlegend=True)
    )


def _add_threshold(chart: Chart, level: float, name: str) -> None:
    line = {"color": NEUTRAL, "dash": "dot", "width": 2}
    chart.add_hline(level, line=line, annotation_text=name, annotation_position="bottom right")
