"""The lessons' own figures: few marks, large, on axes that stay put while a control moves."""

from collections.abc import Mapping, Sequence
from html import escape

from explainers.core.arrays import Floats, Masks
from explainers.core.prose import amount, percent
from explainers.core.results import Explanation
from explainers.figures.bars import Z_95
from explainers.figures.markup import THEORY_MARK, div, legend, marked_text, own, shade, side, tag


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
    """Every word in its order. In place of its own weights, `values` are bars and `runs` dots."""
    assert explanation.attribution

    def at(value: float) -> float:
        return min(max(100 * (value - ends[0]) / (ends[1] - ends[0]), 0), 100)

    def mark(classes: str, a: float, b: float | None = None) -> str:
        width = "" if b is None else f";width:{abs(at(a) - at(b)):.2f}%"
        return tag("i", classes, style=f"left:{at(min(a, a if b is None else b)):.2f}%{width}")

    cells = []
    errors = explanation.attribution.errors
    shown = explanation.attribution.values if values is None else values.tolist()
    for index, (part, value) in enumerate(zip(explanation.parts, shown, strict=True)):
        track, margin = [mark("axis", 0, 0)], has_errors * Z_95 * errors[index]
        if runs is not None:
            track += [mark(f"dot {side(each)}", each) for each in runs[:, index]]
        else:
            track.append(mark(f"bar {side(value)}", 0, value))
            track.append(mark("whisker", value - margin, value + margin) * (margin > 1e-6))
        if limit and limit.attribution:
            track.append(mark("diamond", limit.attribution.values[index]))
        label = tag("b" if part.label == marked else "span", "", escape(part.label))
        written = f"{value:+.2f}".replace("-0.00", "+0.00").replace("-", "−")
        cells += [tag("bdi", "", label), div("track", *track), div("value", written)]
    return div("bars tight", *cells)


def key(*more: str, has_theory: bool = False) -> str:
    return legend("positive", *more, *[f"{THEORY_MARK} where theory says it ends"] * has_theory)


def chosen_words(text: str, found: Explanation) -> str:
    """The words of a rule as held, or those of a subset as struck out."""
    chosen = found.rule or found.removal
    assert chosen
    name, classes = ("span", "held") if found.rule else ("del", "")
    marks = {p: tag(name, classes, escape(found.parts[p].label)) for p in chosen.parts}
    return marked_text(text, found.parts, marks)


def tinted_words(text: str, found: Explanation, largest: float) -> str:
    assert found.attribution
    marks = {}
    for index, value in enumerate(found.attribution.values):
        (start, end), *_ = found.parts[index].spans
        sign = tag("sup", "", "+−"[value < 0]) * (abs(value) > 0.1 * largest)
        word = escape(text[start:end]) + sign
        marks[index] = shade("span", value, largest, word, amount(value, signed=True))
    return marked_text(text, found.parts, marks)


def panel(title: str, *content: str) -> str:
    return div("card block", div("label", own(title)), *content)
