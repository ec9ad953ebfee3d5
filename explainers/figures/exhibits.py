"""The lessons' own figures: large and simple, with axes that stay fixed while a control moves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape

from explainers.core.arrays import Floats, Masks
from explainers.core.prose import percent
from explainers.core.results import Explanation
from explainers.figures import html
from explainers.figures.blocks import HighlightedText, Legend
from explainers.figures.describe import texts
from explainers.figures.describe.weights import bars
from explainers.figures.markup import THEORY_MARK, div, tag, with_marks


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
