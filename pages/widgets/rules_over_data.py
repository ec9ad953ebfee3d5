"""The rules drawn over the data, a box of one's own, and both measures of precision."""

import bisect
import copy
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from explainers.api.proposals import try_box
from explainers.core.results import Explanation, Outcome, Rule
from explainers.figures import diagnostics, table_charts
from explainers.figures.describe.rules import sentence
from explainers.figures.table_charts import default_columns
from explainers.maskers.boxes import Box, Interval, own_value, quantile_cuts
from explainers.maskers.table import LARGEST, MISSING, Row, TableMasker
from explainers.methods import titles
from explainers.project import links
from explainers.verdicts.rules import precise_rows
from pages.widgets import instances, show, url
from pages.widgets.selection import Selection

_OPEN = "any"
_STOPS = [step / 20 for step in range(1, 20)]


def rules_over_data(selection: Selection[TableMasker], outcomes: Mapping[str, Outcome]) -> None:
    """A box of one's own is judged by MAIRE's settings."""
    view = selection.view
    found = {
        titles()[name]: o.explanation
        for name, o in outcomes.items()
        if o.explanation and o.explanation.rule
    }
    left, right = st.columns([3, 2])
    with right, st.card("A box of your own", caption="Can you beat MAIRE's?", key="own-box"):
        box = _own_box(selection.problem.masker.row)
        if box.intervals:
            with show.or_why_not():
                given = selection.project.settings(view, "maire")
                found["Yours"] = try_box(selection.problem, box, given, view.seed)
                show.html(sentence(found["Yours"]))
                if not box.holds(selection.problem.masker.row.values[:, None])[0]:
                    show.remark("This row itself is outside your box.")
        if found:
            show.html(diagnostics.both_precisions(found))
            show.remark("MAIRE is held to the first precision, and Anchors to the second.")
    with (
        left,
        st.card(
            "The rules over the data",
            caption="Unseen rows, by the model's prediction. Click one to explain it.",
            key="scatter",
        ),
    ):
        _scatter(selection, found, _proved_box(outcomes))


def _proved_box(outcomes: Mapping[str, Outcome]) -> Rule | None:
    """The widest box of MAIRE's proof, unless no box met the goal."""
    reference = outcomes["maire"].reference
    is_proved = reference and reference.basis == "proof" and precise_rows(reference)
    return reference.rule if reference and is_proved else None


def _scatter(
    selection: Selection[TableMasker], found: Mapping[str, Explanation], proved: Rule | None
) -> None:
    problem = selection.problem
    row, names = problem.masker.row, [column.name for column in problem.masker.row.columns]
    rules = {title: each.rule for title, each in found.items() if each.rule}
    defaults = default_columns(row, [*rules.values(), *filter(None, [proved])])
    chosen = []
    for place, axis, title, default in zip(
        st.columns(2), "xy", ("Across", "Up"), defaults, strict=True
    ):
        chosen.append(url.choice(axis, names, names[default]))
        place.selectbox(title, names, **url.bind(axis, chosen[-1], None))
    same_class = problem.holds_on_reference()[row.table.n_search :]
    kinds = f"“{problem.output.label(problem.output.predicted)}”", "Another class"
    if problem.output.tolerance:
        kinds = "Within the tolerance", "Outside it"
    x, y = map(names.index, chosen)
    key = f"scatter:{hash(repr((selection.project.source, selection.view.of_problem())))}"

    def explain_point() -> None:
        points = [p for p in st.session_state[key].selection.points if "customdata" in p]
        if points:
            opening = instances.to_unlisted_instance(selection.project, points[0]["customdata"][0])
            url.write(**opening, x=chosen[0], y=chosen[1])
            st.rerun()

    chart = table_charts.scatter(row, (x, y), same_class, kinds, rules, proved)
    show.chart(
        chart,
        "Rows and rule boxes in two columns",
        key=key,
        on_select=explain_point,
        selection_mode="points",
    )
    show.remark("A box also limits other columns, so not every point in its outline is inside it.")


def _own_box(row: Row) -> Box:
    names = [column.name for column in row.columns]
    saved = {name: ends for name, ends in _saved_box().items() if name in names}

    def keep_columns() -> None:
        chosen = {
            name: saved.get(name) or _around(row, names.index(name))
            for name in st.session_state["box columns"]
        }
        url.write(box=json.dumps(chosen) if chosen else None)

    st.session_state["box columns"] = list(saved)
    st.multiselect(
        "Columns to limit",
        names,
        key="box columns",
        on_change=keep_columns,
        placeholder="Choose a column",
    )
    intervals = (_interval(row, names.index(name), ends) for name, ends in saved.items())
    return Box.of(interval for interval in intervals if interval)


def _saved_box() -> dict[str, Any]:
    saved = links.from_json(url.read("box"))
    return saved if isinstance(saved, dict) else {}


def _cuts(row: Row, j: int) -> list[float]:
    return [-math.inf, *quantile_cuts(row.table, j, _STOPS), LARGEST]


def _around(row: Row, j: int) -> Any:
    """A new condition, as the URL holds it: the row's category, or a quarter of the rows around it.

    It is stored at once, so that it stays when the row is edited.
    """
    if not row.has_range(j):
        return {"is": row.columns[j].label(row.values[j].item())}
    cuts = _cuts(row, j)
    at = bisect.bisect_left(cuts, row.values[j])
    return [max(at - 3, 0), min(at + 2, len(cuts) - 1)]


def _interval(row: Row, j: int, saved: Any) -> Interval | None:
    """The visitor's condition on a column. A range has a slider with a stop at every 5% of rows."""
    column = row.columns[j]
    cuts = [] if column.kind == "category" else _cuts(row, j)
    is_range = (
        isinstance(saved, list) and len(saved) == 2 and all(e in range(len(cuts)) for e in saved)
    )
    if not is_range and not (isinstance(saved, dict) and "is" in saved):
        saved = _around(row, j)
    if isinstance(saved, dict):
        codes = [MISSING, *map(float, range(len(column.levels)))]
        held = copy.copy(row)
        held.values = row.varying(
            j, np.array([next((c for c in codes if column.label(c) == saved["is"]), row.values[j])])
        )[0]
        return own_value(held, j)
    low, high = sorted(map(int, saved))

    def name(stop: int) -> str:
        if stop in (0, len(cuts) - 1):
            return f"{_OPEN} {'low' if stop == 0 else 'high'}"
        return column.written(cuts[stop])

    def keep(ends: tuple[int, int]) -> None:
        url.write(box=json.dumps(_saved_box() | {column.name: ends}))

    st.select_slider(
        show.plain(column.name),
        range(len(cuts)),
        (0, 1),
        name,
        **url.bound(f"box:{column.name}", (low, high), keep),
    )
    if low == high:
        show.remark("This range is empty, so it is left out.")
    return Interval(j, cuts[low], cuts[high]) if low < high else None
