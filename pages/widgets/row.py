"""The row as a form, beside the prediction for it."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.core import limits
from explainers.core.conditions import as_label, written
from explainers.core.prose import count
from explainers.core.results import Label
from explainers.maskers.fields import RowWithTextMasker
from explainers.maskers.table import Column, TableMasker
from pages.widgets import instances, show, url
from pages.widgets.prediction import panel, show_prediction
from pages.widgets.selection import Selection

_FOLDED_FROM, _UNFOLDED = 17, 12
_FIRST_DAY, _LAST_DAY = date(1700, 1, 1), date(2200, 1, 1)


def row_and_prediction(selection: Selection[TableMasker]) -> DeltaGenerator:
    problem, project, view = selection.problem, selection.project, selection.view
    left, right = panel([1.4, 1])
    cells = list(zip(problem.masker.row.columns, problem.masker.row.cells.values(), strict=True))
    n_shown = _UNFOLDED if len(cells) >= _FOLDED_FROM else len(cells)
    with left, st.container(key="changes", gap="xsmall"):
        _fields(selection, cells[:n_shown])
        if folded := cells[n_shown:]:
            rest = st.expander(count(len(folded), "more column"), key="rest", on_change="rerun")
            if rest.open:
                with rest:
                    _fields(selection, folded)
        if view.edits:
            st.button("Undo my changes", on_click=url.on_click(edits=None), size="small")
        else:
            st.caption("Change a value to update the answer and the cards.")
    before = project.problem(replace(view, edits={})).predictions if view.edits else None
    with right:
        show_prediction(selection, problem.predictions, before)
    return right


def row_with_text(selection: Selection[Any]) -> None:
    """A form for a row with free text, which is otherwise shown as one text. Else nothing."""
    masker = selection.problem.masker
    if not isinstance(masker, RowWithTextMasker):
        return
    texts = masker.text_columns
    cells = list(zip(masker.row.columns, masker.row.cells.values(), strict=True))
    # Clicked words are known by their numbers, which an edit changes.
    forget = url.without(instances.tied_to_parts())

    def edit(name: str, text: str) -> None:
        selection.edit({name: text}, **forget)

    with st.expander("Edit this row", expanded=bool(selection.view.edits), key="edit-row"):
        for name in texts:
            st.text_area(
                show.plain(name),
                height="content",
                max_chars=limits.MAX_CHARACTERS,
                placeholder="Type a text, then press Ctrl+Enter",
                **url.bound(f"url:edits:{name}", masker.row.cells[name] or "", partial(edit, name)),
            )
        _fields(selection, [cell for cell in cells if cell[0].name not in texts])
        if selection.view.edits:
            st.button("Undo my changes", on_click=url.on_click(edits=None, **forget), size="small")


def _fields(selection: Selection[Any], cells: list[tuple[Column, Label | None]]) -> None:
    with st.grid(4, min_column_width=140, gap=("xsmall", "small")):
        for column, value in cells:
            _field(selection, column, value)


def _field(selection: Selection[Any], column: Column, value: Label | None) -> None:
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
