"""The Whole model page: importance, every row's weights, words by class, and rule sets."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.prose import percent
from explainers.core.rule_sets import ABSTAINS, RuleSet
from explainers.evaluation.importance import Importance, WordCount
from explainers.figures.chart import NEUTRAL, THEORY, Chart, name_ticks, new_chart, safe
from explainers.figures.markup import (
    div,
    figure,
    html_table,
    scrolling,
    shade,
    small,
    table,
    tag,
    titled,
)
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import MISSING, Column

# Neither is the pair that means "for" and "against".
_GROUP_COLOURS = ("#1a9e77", "#c9457f", THEORY, "#b8a000", NEUTRAL)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x")
_LOW_TO_HIGH = [[0, "#e3c229"], [0.5, "#21918c"], [1, "#7b3fb0"]]
_LINE_HEIGHT, _SWARM_BINS = 34, 60

Groups = Mapping[str, Masks]


def importance_chart(
    by_group: Mapping[str, Importance | None],
    names: Sequence[str],
    order: Sequence[int],
    x_title: str,
) -> Chart:
    """A group without rows is None, so that the others keep their colours in every chart."""
    chart = new_chart(x_title, "", 110 + max(26, 13 * len(by_group)) * len(order))
    colours = _GROUP_COLOURS if len(by_group) > 1 else (NEUTRAL,)
    for (group, found), colour in zip(by_group.items(), colours, strict=False):
        if found is None:
            continue
        values, low, high = (each[list(order)] for each in (found.values, found.low, found.high))
        chart.add_bar(
            x=values,
            y=np.arange(len(order)),
            orientation="h",
            name=safe(group),
            marker_color=colour,
            error_x={
                "array": high - values,
                "arrayminus": values - low,
                "thickness": 1,
                "width": 2,
            },
            customdata=np.column_stack([low, high]),
            hovertemplate="%{x:.3~g} (%{customdata[0]:.3~g} to %{customdata[1]:.3~g})",
        )
    name_ticks(chart.layout.yaxis, [names[j] for j in order])
    chart.update_yaxes(autorange="reversed")
    return chart.update_layout(showlegend=len(by_group) > 1).update_xaxes(rangemode="tozero")


def beeswarm(
    weights: Floats,
    codes: Floats,
    columns: Sequence[Column],
    order: Sequence[int],
    rows: Masks,
    x_title: str,
) -> Chart:
    """A point for each of `rows` on each column's line, coloured by the rank of its value."""
    chart = new_chart(x_title, "", max(400, 110 + _LINE_HEIGHT * len(order)))
    for line, j in enumerate(order):
        known = np.sort(codes[codes[:, j] != MISSING, j])
        ranks = (known.searchsorted(codes[:, j]) + known.searchsorted(codes[:, j], "right")) / 2
        has_order = (codes[:, j] != MISSING) & (columns[j].kind != "category")
        heights = np.zeros(len(rows))
        heights[rows] = _spread(weights[rows, j], np.abs(weights).max())
        for some, is_ranked in ((rows & has_order, True), (rows & ~has_order, False)):
            colour: Any = ranks[some] / max(1, len(known)) if is_ranked else NEUTRAL
            marker = {"color": colour} | ({"coloraxis": "coloraxis"} if is_ranked else {})
            _points(
                chart, weights[:, j], line + heights, some, columns[j], codes[:, j], marker, "x"
            )
    name_ticks(chart.layout.yaxis, [columns[j].name for j in order])
    bar = {"tickvals": [0, 1], "ticktext": ["low", "high"], "thickness": 10, "len": 0.6}
    scale = {"colorscale": _LOW_TO_HIGH, "cmin": 0, "cmax": 1, "colorbar": bar}
    shown = weights[:, list(order)]
    pad = 0.04 * (np.ptp(shown) or 1)
    chart.update_xaxes(range=[shown.min() - pad, shown.max() + pad], zeroline=True)
    chart.update_yaxes(range=[len(order) - 0.5, -0.5], zeroline=False)
    return chart.update_layout(showlegend=False, coloraxis=scale)


def dependence(
    weights: Floats, codes: Floats, column: Column, groups: Groups, y_title: str
) -> Chart:
    """One column's weight against its value. Rows without a value stand to one side."""
    chart, is_known = new_chart(safe(column.name, 60), y_title, 400), codes != MISSING
    if column.kind == "number" and is_known.any():
        low, high = codes[is_known].min(), codes[is_known].max()
        x = np.where(is_known, codes, high + 0.12 * ((high - low) or 1))
        if column.unit or not is_known.all():
            ticks = np.unique(np.quantile(codes[is_known], [0, 0.5, 1], method="lower")).tolist()
            words = [*map(column.written, ticks), *["missing"] * (not is_known.all())]
            chart.update_xaxes(tickvals=[*ticks, x.max()][: len(words)], ticktext=words)
    else:
        levels, x = np.unique(codes, return_inverse=True)
        name_ticks(chart.layout.xaxis, list(map(column.written, levels.tolist())))
        x = x + 0.5 * (uniforms(0, "jitter", len(x), 1)[:, 0] - 0.5)
    for (name, rows), colour, symbol in zip(groups.items(), _GROUP_COLOURS, _SYMBOLS, strict=False):
        marker = {"color": colour, "symbol": symbol}
        if rows.any():
            _points(chart, x, weights, rows, column, codes, marker, "y", name=safe(name))
    return chart.update_layout(showlegend=len(groups) > 1).update_yaxes(zeroline=True)


def word_table(target: object, n_texts: int, counts: Sequence[WordCount]) -> str:
    def cells(each: WordCount) -> list[str]:
        rate, (low, high) = each.cited / each.occurs, each.interval
        sign = "for" if each.is_for else "against"
        word = shade("bdi", rate if each.is_for else -rate, 1, escape(each.word), sign)
        interval = tag("span", "small", f"{percent(low)} to {percent(high)}")
        return [word, sign, f"{each.cited} of {each.occurs}", interval]

    header = ["Word", "Sign", "Cited when it occurs", "95% interval"]
    listing = scrolling(html_table(header, map(cells, counts)))
    return titled(
        f"{n_texts:,} predicted “{target}”", listing if counts else small("No word is cited.")
    )


def _points(
    chart: Chart,
    x: Floats,
    y: Floats,
    rows: Masks,
    column: Column,
    codes: Floats,
    marker: dict[str, Any],
    weight_axis: str,
    name: str = "",
) -> None:
    """Each point carries its instance's number, for a click to open it."""
    if not rows.any():
        return
    chart.add_scatter(
        x=x[rows],
        y=y[rows],
        mode="markers",
        name=name,
        marker={"size": 6, "opacity": 0.75, **marker},
        customdata=np.flatnonzero(rows).tolist(),
        text=[safe(f"{column.name} {column.written(code)}", 60) for code in codes[rows].tolist()],
        hovertemplate=f"%{{text}}: %{{{weight_axis}:+.3~g}}<extra></extra>",
    )


def _spread(values: Floats, largest: float) -> Floats:
    """Heights that stack the points of one bin to either side of their line."""
    bins = np.round(values / (largest or 1) * _SWARM_BINS)
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(values))
    place[order] = np.arange(len(values)) - bins[order].searchsorted(bins[order])
    heights = np.ceil(place / 2) * np.where(place % 2, 1, -1)
    return np.asarray(0.4 * heights / max(4, np.abs(heights).max(initial=0)))


def listed(rules: RuleSet) -> str:
    rows = (
        [
            str(number),
            " and ".join(tag("bdi", "held", escape(str(each))) for each in rule.box)
            or rule.sentence,
            escape(str(rule.label)),
            escape(percent(rule.coverage)),
            "no row" if rule.precision is None else escape(percent(rule.precision)),
        ]
        for number, rule in enumerate(rules.rules, start=1)
    )
    return scrolling(html_table(["No.", "If", "Then", "Coverage", "Precision"], rows, "rule-list"))


def overall(coverage: float, precision: float, threshold: float, n_rows: int) -> str:
    """With no row covered, the precision is NaN."""
    missed = f"under the {percent(threshold)} asked for"
    return div(
        "figures",
        figure("Coverage", percent(coverage), f"of {n_rows:,} unseen rows"),
        figure(
            "Precision",
            "none" if np.isnan(precision) else percent(precision),
            missed if precision < threshold else "agree with the model",
        ),
    )


def against_model(classes: Sequence[str], predicted: Ints, votes: Ints) -> str:
    """`predicted` are the model's classes for the unseen rows, and `votes` the rules'."""
    answers = [*range(len(classes)), ABSTAINS]
    rows = (
        [label, *(f"{np.sum((predicted == index) & (votes == answer)):,}" for answer in answers)]
        for index, label in enumerate(classes)
    )
    counts = scrolling(table(["Model ↓ rules →", *classes, "abstain"], rows))
    return titled("Confusion matrix", counts)
