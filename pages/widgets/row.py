"""The row as a form, beside the prediction for it."""

from datetime import date

import streamlit as st

from explainers.core.conditions import as_label, written
from explainers.core.prose import count
from explainers.core.results import Label
from explainers.data.dataset import instance_at
from explainers.maskers.table import Column, TableMasker
from pages.widgets import instances, show, url
from pages.widgets.prediction import show_prediction
from pages.widgets.selection import Selection

_FOLDED_FROM, _UNFOLDED = 16, 10


def row_and_prediction(selection: Selection[TableMasker]) -> None:
    problem, dataset = selection.problem, selection.model.dataset
    left, right = st.container(border=True).columns([3.4, 1], gap="large")
    cells = list(zip(problem.masker.row.columns, problem.masker.row.cells.values(), strict=True))
    n_shown = _UNFOLDED if len(cells) >= _FOLDED_FROM else len(cells)
    with left:
        _fields(cells[:n_shown])
        if folded := cells[n_shown:]:
            rest = st.expander(count(len(folded), "more column"), key="rest", on_change="rerun")
            if rest.open:
                with rest:
                    _fields(folded)
    before = None
    if selection.truth is None:
        before = problem.model.predict(instance_at(dataset, instances.chosen_index(dataset)))
    with right:
        show_prediction(selection, problem.predictions, before)
        if before:
            st.button("Undo my changes", on_click=url.on_click(edits=None), size="small")
        else:
            st.caption("Change a value to update the prediction and the cards.")


def _fields(cells: list[tuple[Column, Label | None]]) -> None:
    with st.grid(5, min_column_width=150):
        for column, value in cells:
            _field(column, value)


def _date_field(column: Column, value: Label | None) -> None:
    bound = url.bind_entry(
        "edits", column.name, None if value is None else date.fromisoformat(str(value))
    )
    st.date_input(
        show.plain(column.name),
        None,
        date(1700, 1, 1),
        date(2200, 1, 1),
        format="YYYY-MM-DD",
        **bound,
    )


def _field(column: Column, value: Label | None) -> None:
    if column.kind == "number" and not column.unit:
        number = None if value is None else float(value)
        bound = url.bind_entry("edits", column.name, number)
        step = 1.0 if column.is_whole else 0.01
        st.number_input(
            show.plain(column.name),
            value=None,
            step=step,
            format="%.10g",
            placeholder="missing",
            **bound,
        )
        return
    if column.unit == "date" and column.dtype.kind == "M":
        _date_field(column, value)
        return
    options = list(map(as_label, column.levels))
    bound = url.bind_entry("edits", column.name, value)
    st.selectbox(show.plain(column.name), options, None, written, placeholder="missing", **bound)
