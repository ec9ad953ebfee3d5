"""The lessons' own figures: large and simple, with axes that stay fixed while a control moves.

A whole class draws them at once, and Plotly would cost each browser seconds. So they are HTML and
a few SVG paths.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.prose import percent
from explainers.core.results import Explanation, Rule
from explainers.figures import html
from explainers.figures.blocks import HighlightedText, Legend
from explainers.figures.chart import AGAINST, BOX_COLOURS, FOR, STAR
from explainers.figures.describe import texts
from explainers.figures.describe.weights import bars
from explainers.figures.markup import THEORY_MARK, div, tag, with_marks
from explainers.maskers.table import Row

Range = tuple[float, float]

_WIDTH, _HEIGHT = 600, 385
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 588, 36, 338
_DASHES = ("none", "11 7")
_DOT, _CROSS = "h0", "m-2.6-2.6l5.2 5.2m0-5.2l-5.2 5.2"
_STAR = "m0-13l3 9h9.4l-7.6 5.5 2.9 9-7.7-5.5-7.7 5.5 2.9-9-7.6-5.5h9.4z"


def meter(share: float, threshold: float | None = None) -> str:
    mark = tag("u", "", style=f"left:{threshold:.1%}") if threshold else ""
    return div("meter", tag("i", "", style=f"width:{share:.1%}"), mark)


def meters(
    shares: Mapping[str, float], threshold: float | None = None, marked: str | None = None
) -> str:
    cells = []
    for name, share in shares.items():
        label = tag("b" if name == marked else "span", "", escape(name))
        cells += [label, meter(share, threshold), div("value", percent(share))]
    return div("meters", *cells)


def sample_rows(words: Sequence[str], masks: Masks, columns: Mapping[str, Floats]) -> str:
    """Each sample with its deleted words struck out, and a meter for each of its figures."""
    head = tag("tr", "", *(tag("th", "", escape(h), scope="col") for h in ("Sample", *columns)))
    rows = []
    for row, mask in enumerate(masks):
        pairs = zip(words, mask, strict=True)
        text = " ".join(escape(w) if kept else tag("s", "", escape(w)) for w, kept in pairs)
        figures = (f"{values[row]:.2f}{meter(values[row])}" for values in columns.values())
        rows.append(tag("tr", "", *(tag("td", "", cell) for cell in (text, *figures))))
    return tag("table", "samples", tag("thead", "", head), tag("tbody", "", *rows))


def weights(
    explanation: Explanation,
    ends: tuple[float, float],
    *,
    limit: Explanation | None = None,
    values: Floats | None = None,
    runs: Floats | None = None,
    marked: str | None = None,
    has_errors: bool = True,
) -> str:
    """Every word in the order of the text, on an axis between `ends`.

    `values` replace the explanation's weights, and `runs` (runs by words) are drawn as dots.
    """
    chart, rows = bars(explanation, limit, range(len(explanation.parts))), []
    for index, row in enumerate(chart.rows):
        value = row.value if values is None else float(values[index])
        has_margin = has_errors and runs is None and row.margin > 1e-6
        rows.append(
            replace(
                row,
                value=value,
                text=f"{value:+z.2f}".replace("-", "−"),
                margin=row.margin if has_margin else 0.0,
                runs=() if runs is None else tuple(runs[:, index]),
                is_bold=row.label == marked,
            )
        )
    return html.render(replace(chart, rows=tuple(rows), axis=ends, is_compact=True))


def key(*more: str, has_theory: bool = False) -> str:
    theory = [f"{THEORY_MARK} the limit that theory predicts"] if has_theory else []
    return html.render(Legend("for “positive”", "against", (*more, *theory)))


def chosen_words(text: str, found: Explanation) -> str:
    return html.render(texts.by_selection(text, found))


def tinted_words(text: str, found: Explanation, largest: float) -> str:
    """Words shaded by weight, the stronger ones with their sign."""
    spans = (
        replace(span, superscript="−" if span.strength < 0 else "+")
        if abs(span.strength) > 0.1
        else span
        for span in texts.by_weight(text, found, largest=largest).spans
    )
    return html.render(HighlightedText(tuple(spans)))


def panel(title: str, *content: str) -> str:
    return div("card block", div("label", with_marks(title)), *content)


def plane(
    row: Row,
    ranges: Mapping[str, Range],
    same_class: Masks,
    classes: tuple[str, str],
    rules: Mapping[str, Rule],
    alt: str,
) -> str:
    """`ranges` are those of the row's two columns, and `classes` are its class and the other."""
    (across, x_range), (up, y_range) = ranges.items()

    def x(values: Floats | Sequence[float]) -> Floats:
        return np.interp(values, x_range, (_LEFT, _RIGHT))

    def y(values: Floats | Sequence[float]) -> Floats:
        return np.interp(values, y_range, (_BOTTOM, _TOP))

    marks, key, at = [], [], _LEFT + 6
    for chosen, name, shape in zip((same_class, ~same_class), classes, (_DOT, _CROSS), strict=True):
        rows = row.table.unseen[chosen]
        marks.append(_points(x(rows[:, 0]), y(rows[:, 1]), shape))
        key += [_points([at], [14], shape), _text(at + 10, 19, f"“{name}”", "start")]
        at += 44 + 7 * len(name)
    for number, (name, rule) in enumerate(rules.items()):
        (left, right), (low, high) = x(_ends(rule, across)), y(_ends(rule, up))
        marks.append(_outline(f"M{left:.1f} {low:.1f}H{right:.1f}V{high:.1f}H{left:.1f}z", number))
        key += [_outline(f"M{at} 14h29", number), _text(at + 35, 19, name, "start")]
        at += 54 + 7 * len(name)
    star = f"M{x(row.values[:1])[0]:.1f} {y(row.values[1:])[0]:.1f}{_STAR}"
    x_ticks, y_ticks = np.linspace(*x_range, 5), np.linspace(*y_range, 6)
    axes = [
        *(_text(p, _BOTTOM + 19, f"{v:g}") for v, p in zip(x_ticks, x(x_ticks), strict=True)),
        *(
            _text(_LEFT - 8, p + 5, f"{v:g}", "end")
            for v, p in zip(y_ticks, y(y_ticks), strict=True)
        ),
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, across),
        tag("g", "", _text(-(_TOP + _BOTTOM) / 2, 14, up), transform="rotate(-90)"),
    ]
    area = f"M{_LEFT} {_TOP}H{_RIGHT}V{_BOTTOM}H{_LEFT}z"
    return tag(
        "svg",
        "",
        *axes,
        *key,
        *marks,
        tag("path", "", d=star, fill=STAR, stroke="#222"),
        tag("path", "area", d=area),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        **{"aria-label": alt},
    )


def _ends(rule: Rule, column: str) -> Range:
    low, high = next(((c.low, c.high) for c in rule.box or () if c.column == column), (None, None))
    return -np.inf if low is None else low, np.inf if high is None else high


def _points(x: Floats | Sequence[float], y: Floats | Sequence[float], shape: str) -> str:
    path = "".join(f"M{a:.1f} {b:.1f}{shape}" for a, b in zip(x, y, strict=True))
    colour, width = (FOR, 7) if shape == _DOT else (AGAINST, 2)
    return tag("path", "points", d=path, stroke=colour, style=f"stroke-width:{width}")


def _outline(path: str, number: int) -> str:
    dashes = f"stroke-dasharray:{_DASHES[number]}"
    return tag("path", "box", d=path, stroke=BOX_COLOURS[number], style=dashes)


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return tag("text", "", escape(text), x=f"{x:g}", y=f"{y:g}", style=f"text-anchor:{anchor}")
