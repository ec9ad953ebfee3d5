"""A user's data as it was read, and how their model fares on it."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape
from string import ascii_uppercase

from explainers.core.conditions import as_label, written
from explainers.core.prose import count, percent
from explainers.data.files.roles import ID_LIKE, ColumnRoles
from explainers.evaluation.confusion import Confusion
from explainers.figures.markup import div, figure, scrolling, shade, small, tag, titled
from explainers.maskers.image import data_uri, prepare

_ROWS = 5
_COLUMNS = 60
_CHARACTERS = 160
_IMAGES, _CLASSES = 6, 8
_THUMBNAIL = (96, 96)
_MOST_CLASSES = 25
_WIDEST = 24


def without_flags(message: str) -> str:
    """Messages name the command's option in brackets, where a page has a control for it."""
    return re.sub(r" \(--[a-z-]+\)", "", message)


def formats() -> str:
    kinds = {
        "Tables": "CSV, TSV, Excel, Parquet or JSON Lines, just as they were saved.",
        "Texts": "One of those with a column of texts, or a zip with a folder of .txt files for "
        "each class.",
        "Images": "A zip with a folder for each class.",
    }
    return div("formats", *(titled(kind, tag("p", "", words)) for kind, words in kinds.items()))


def notes(title: str, sentences: Iterable[str]) -> str:
    items = [tag("li", "", escape(without_flags(sentence))) for sentence in sentences]
    return titled(title, tag("ul", "notes", *items)) if items else ""


def preview(plan: ColumnRoles) -> str:
    """The first rows with the values that they were given, under what each column is for.

    The label comes first, so that it is in view however wide the table is.
    """
    if plan.kind == "image":
        return _images(plan)
    names = sorted(plan.columns, key=lambda name: name != plan.label)[:_COLUMNS]
    unit = plan.sheet.unit
    head = tag("tr", "", tag("th", "place", unit), *(_heading(plan, name) for name in names))
    rows = (
        tag("tr", "", tag("td", "place", escape(str(place))), *(_cell(plan, n, i) for n in names))
        for i, place in enumerate(plan.sheet.places[:_ROWS])
    )
    table = tag("table", "preview", tag("thead", "", head), tag("tbody", "", *rows))
    hidden = len(plan.columns) - len(names)
    return scrolling(table) + small(f"And {count(hidden, 'more column')}.") * bool(hidden)


def _role(plan: ColumnRoles, name: str) -> tuple[str, str]:
    """A style and its words."""
    if name == plan.label:
        return "target", "label"
    if name in plan.leaks:
        return "flagged", "⚠ gives the label away"
    if name in plan.features:
        return "used", "text" if name == plan.text_column else plan.columns[name].kind
    return "unused", "left out: an id" if plan.left_out.get(name) == ID_LIKE else "left out"


def _heading(plan: ColumnRoles, name: str) -> str:
    style, words = _role(plan, name)
    return tag("th", style, tag("bdi", "", escape(name)), tag("span", "role", words), scope="col")


def _cell(plan: ColumnRoles, name: str, row: int) -> str:
    import pandas as pd

    column, style = plan.columns[name], _role(plan, name)[0]
    value = column.values.iloc[row]
    if column.doubt or column.kind == "date":
        value = plan.sheet.columns[name][row] or math.nan
    if pd.isna(value):
        return tag("td", style, tag("i", "place", "missing"))
    text = " ".join(written(as_label(value))[: _CHARACTERS + 1].split())
    text = text if len(text) <= _CHARACTERS else text[:_CHARACTERS] + "…"
    return tag(
        "td", f"{style} {'prose' * (name == plan.text_column)}", tag("bdi", "", escape(text))
    )


def _images(plan: ColumnRoles) -> str:
    labels = plan.labels[0]
    rows: dict[str, list[int]] = {}
    for row in range(len(plan.sheet.places)):
        rows.setdefault("no label" if labels is None else str(labels.iloc[row]), []).append(row)
    shelves = (
        div(
            "block",
            small(f"{label}: {count(len(some), 'image')}"),
            div("thumbnails", *(_thumbnail(plan, row) for row in some[:_IMAGES])),
        )
        for label, some in list(rows.items())[:_CLASSES]
    )
    more = small(f"And {len(rows) - _CLASSES} more classes.") * (len(rows) > _CLASSES)
    return div("shelves", *shelves) + more


def _thumbnail(plan: ColumnRoles, row: int) -> str:
    source = data_uri(prepare(plan.sheet.images[row], _THUMBNAIL).values, "jpeg")
    return f'<img src="{source}" alt="{escape(str(plan.sheet.places[row]))}">'


def performance(accuracy: float, confusion: Confusion) -> str:
    figures = div(
        "figures",
        figure("Test accuracy", percent(accuracy), f"on {count(confusion.total, 'instance')}"),
        figure(
            "To beat", percent(confusion.commonest_share), "by always naming the commonest class"
        ),
    )
    if len(confusion.predicted) > _MOST_CLASSES:
        return figures + small("There are too many classes to draw a confusion matrix.")
    return figures + titled("Confusion matrix", scrolling(_matrix(confusion)))


def _matrix(confusion: Confusion) -> str:
    def heading(label: str, scope: str) -> str:
        return tag("th", "", tag("bdi", "", escape(label)), scope=scope)

    def cells(label: str, counts: Sequence[int]) -> Iterable[str]:
        for guess, n in zip(confusion.predicted, counts, strict=True):
            title = f"{n:,} labelled “{label}” and predicted as “{guess}”"
            is_right = guess == label
            yield shade(
                "td", n if is_right else -n, sum(counts), f"{n:,}", title, "right" * is_right
            )

    corner = tag("td", "place", "labelled ↓ predicted →")
    # Long names would push the matrix out of view, so its columns are then lettered.
    is_wide = sum(map(len, confusion.predicted)) > _WIDEST
    marks = dict(zip(confusion.predicted, ascii_uppercase, strict=False))
    across = [marks[c] if is_wide and c in confusion.labels else c for c in confusion.predicted]
    down = [f"{c} ({marks[c]})" if is_wide else c for c in confusion.labels]
    head = tag("tr", "", corner, *(heading(name, "col") for name in across))
    rows = (
        tag("tr", "", heading(name, "row"), *cells(label, counts))
        for name, label, counts in zip(down, confusion.labels, confusion.counts, strict=True)
    )
    return tag("table", "confusion", tag("thead", "", head), tag("tbody", "", *rows))
