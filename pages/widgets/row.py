"""The row as a form, beside the prediction that follows it."""

import re

import streamlit as st

from explainers.api.table_case import TableCase
from explainers.core.conditions import written
from explainers.core.results import Label
from explainers.data.dataset import instance_at
from explainers.inputs.table import Column
from pages.widgets import url
from pages.widgets.own import offer
from pages.widgets.prediction import show_prediction
from pages.widgets.source import Source

_SCROLLS_FROM = 21


def row_and_prediction(source: Source[TableCase]) -> None:
    subject, dataset = source.case.subject, source.model.dataset
    left, right = st.container(border=True).columns([3.4, 1], gap="large")
    is_long = subject.row.size >= _SCROLLS_FROM
    with (
        left.container(height=270 if is_long else "content", border=False),
        st.grid(6, min_column_width=160),
    ):
        for column, value in zip(subject.row.columns, subject.row.cells.values(), strict=True):
            _field(column, value)
    before = None
    if source.truth is None:
        index = url.whole_number("index", offer.entry_of(dataset).example, len(dataset.test))
        before = subject.model.predict(instance_at(dataset, index))
    with right:
        show_prediction(source, subject.outputs, before)
        if before:
            st.button("Undo my changes", on_click=url.on_click(edits=None), size="small")
        else:
            st.caption("Change a value, and everything follows.")


def plain(text: str) -> str:
    """A name as a widget's label, which is read as Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def _field(column: Column, value: Label | None) -> None:
    if column.kind == "number":
        number = None if value is None else float(value)
        bound = url.bind_entry("edits", column.name, number)
        step = 1.0 if column.is_whole else 0.01
        st.number_input(
            plain(column.name), value=None, step=step, format="%g", placeholder="missing", **bound
        )
        return
    options = [column.label(float(code)) for code in range(len(column.levels))]
    bound = url.bind_entry("edits", column.name, value)
    st.selectbox(plain(column.name), options, None, written, placeholder="missing", **bound)
