"""The row as a form, beside the prediction for it."""

from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st

from explainers.core.conditions import as_label, written
from explainers.core.prose import count
from explainers.core.results import Label
from explainers.maskers.table import Column, TableMasker
from pages.widgets import show, url
from pages.widgets.prediction import show_prediction
from pages.widgets.selection import Selection

_FOLDED_FROM, _UNFOLDED = 16, 10
_FIRST_DAY, _LAST_DAY = date(1700, 1, 1), date(2200, 1, 1)


def row_and_prediction(selection: Selection[TableMasker]) -> None:
    problem, project, view = selection.problem, selection.project, selection.view
    left, right = st.container(border=True).columns([3.4, 1], gap="large")
    cells = list(zip(problem.masker.row.columns, problem.masker.row.cells.values(), strict=True))
    n_shown = _UNFOLDED if len(cells) >= _FOLDED_FROM else len(cells)
    with left:
        _fields(selection, cells[:n_shown])
        if folded := cells[n_shown:]:
            rest = st.expander(count(len(folded), "more column"), key="rest", on_change="rerun")
            if rest.open:
                with rest:
                    _fields(selection, folded)
    before = None
    if view.edits:
        before = project.problem(replace(view, edits={})).predictions
    with right:
        show_prediction(selection, problem.predictions, before)
        if before:
            st.button("Undo my changes", on_click=url.on_click(edits=None), size="small")
        else:
            st.caption("Change a value to update the prediction and the cards.")


def _fields(selection: Selection[TableMasker], cells: list[tuple[Column, Label | None]]) -> None:
    with st.grid(5, min_column_width=150):
        for column, value in cells:
            _field(selection, column, value)


def _field(selection: Selection[TableMasker], column: Column, value: Label | None) -> None:
    def bound(shown: object) -> dict[str, Any]:
        key = f"url:edits:{column.name}"
        return url.bound(key, shown, lambda new: selection.edit({column.name: new}))

    label = show.plain(column.name)
    if column.kind == "number" and not column.unit:
        st.number_input(
            label,
            value=None,
            step=1.0 if column.is_whole else 0.01,
            format="%.10g",
            placeholder="missing",
            **bound(None if value is None else float(value)),
        )
    elif column.unit == "date" and column.dtype.kind == "M":
        day = None if value is None else date.fromisoformat(str(value))
        st.date_input(label, None, _FIRST_DAY, _LAST_DAY, format="YYYY-MM-DD", **bound(day))
    else:
        options = list(map(as_label, column.levels))
        st.selectbox(label, options, None, written, placeholder="missing", **bound(value))
