"""The data's card: the upload, the preview, and the controls that correct what was guessed."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from explainers.core import limits
from explainers.core.conditions import written
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.prose import count
from explainers.data.files.columns import TypedColumn
from explainers.data.files.decoding import ENCODINGS
from explainers.data.files.labels import is_placeholder, must_be_cut
from explainers.data.files.options import (
    COLUMN_TYPES,
    DATE_ORDERS,
    DECIMALS,
    PERCENTAGES,
    SEPARATORS,
    ReadOptions,
)
from explainers.data.files.roles import ColumnRoles, LeftOut
from explainers.data.files.spelling import match_name
from explainers.data.files.splitting import JoinedTable, could_be_split
from explainers.project import Source, Upload, saved
from pages.widgets import show, url, work
from pages.widgets.own.visitor import Visitor

_ABOUT_LABEL: dict[str, Any] = {"classes": None, "cuts": (), "task": None, "blank_labels": ()}
_ABOUT_COLUMNS = ("label", "text_column", "types", "with_columns", *_ABOUT_LABEL)
_ANSWERS = {
    "point": "Decimal point",
    "comma": "Decimal comma",
    "day-first": "Day first",
    "month-first": "Month first",
}
_SCROLLS_FROM = 17
_NUMBER = -2
# No column has this name, since names are stripped.
_SECOND_FILE = " file"


def bring(visitor: Visitor, file: Upload) -> None:
    try:
        if saved.is_project(file):
            visitor.open_saved(saved.unpacked(Source(data=file)))
        else:
            visitor.change_data(file)
    except ExplainError as error:
        st.session_state["own:refused"] = error


def read(visitor: Visitor) -> ColumnRoles:
    """Corrections made for an earlier file apply if this one has mostly the same columns."""
    if (earlier := visitor.earlier_columns) is not None:
        visitor.earlier_columns, old = None, visitor.source.read_options
        try:
            unguided = dataclasses.replace(old, split=None, **_column_defaults())
            names = set(_roles(visitor, visitor.source.with_reading(unguided)).columns)
        except ExplainError:
            names = set()
        if len(names & earlier) > len(names | earlier) / 2:
            visitor.change_reading(_within(old, names))
        else:
            visitor.change_reading(ReadOptions())
            visitor.change_model(visitor.origin, visitor.source.model)
    roles = _roles(visitor, visitor.source)
    visitor.columns = set(roles.columns)
    groups = (match_name(name, _possible_groups(roles)) for name in visitor.source.groups)
    if (kept := tuple(filter(None, groups))) != visitor.source.groups:
        visitor.source = dataclasses.replace(visitor.source, groups=kept)
    return roles


def _column_defaults() -> dict[str, Any]:
    return {name: getattr(ReadOptions(), name) for name in _ABOUT_COLUMNS}


def _within(options: ReadOptions, names: set[str]) -> ReadOptions:
    """The options, without those about a column that is gone."""
    gone: dict[str, Any] = {
        "types": {name: kind for name, kind in options.types.items() if name in names}
    }
    if options.label and options.label not in names:
        gone |= {"label": None, **_ABOUT_LABEL}
    if options.text_column and options.text_column not in names:
        gone["text_column"] = None
    if options.split and options.split not in names:
        gone["split"] = None
    return dataclasses.replace(options, **gone)


def _roles(visitor: Visitor, source: Source) -> ColumnRoles:
    with work.progress_bar("Reading", may_be_silent=True) as progress:
        visitor.sheets = visitor.workspace.table(source, progress).sheets
        return visitor.workspace.roles(source, progress)


def size_of(roles: ColumnRoles) -> str:
    n = len(roles.raw.places)
    if roles.raw.is_folder:
        return count(n, "image" if roles.kind == "image" else "text")
    return f"{count(n, 'row')}, {count(len(roles.columns), 'column')}"


def reading_options(visitor: Visitor, place: Any) -> None:
    """These are shown even when the file cannot be read, since changing one may fix that."""
    options, column_defaults = visitor.source.read_options, _column_defaults()

    def menu(
        label: str,
        name: str,
        values: Sequence[str],
        resets: dict[str, Any],
        titles: dict[str, str] | None = None,
    ) -> None:
        chosen, titles = getattr(options, name) or "", {"": "as detected"} | (titles or {})
        bound = _bind(visitor, name, chosen, lambda v: resets | {name: v or None})
        # A command or a saved project may have given a value that the menu does not offer.
        offered = list(dict.fromkeys(["", *values, chosen]))
        st.selectbox(label, offered, format_func=lambda each: titles.get(each, each), **bound)

    with place.popover("How to read it"), st.container(width=280):
        if len(visitor.sheets) > 1:
            menu("Sheet", "sheet", visitor.sheets, column_defaults | {"header_line": None})
        st.number_input(
            "Line of the header",
            0,
            value=None,
            placeholder="as detected",
            help="0 says that there is no header.",
            **_bind(
                visitor,
                "header",
                options.header_line,
                lambda v: column_defaults | {"header_line": v},
            ),
        )
        menu("Separator", "separator", list(SEPARATORS), column_defaults)
        encodings = {name: f"{name} ({region})" for name, region in ENCODINGS.items()}
        menu("Encoding", "encoding", list(encodings), column_defaults, encodings)
        menu("Decimal mark", "decimal", DECIMALS, {})
        menu("Dates", "dates", DATE_ORDERS, {})
        st.number_input(
            "First year for years of two digits",
            1700,
            2100,
            value=None,
            placeholder="as detected",
            **_bind(visitor, "first_year", options.first_year, lambda year: {"first_year": year}),
        )
        menu("Percentages", "percentages", PERCENTAGES, {})


def choose_roles(visitor: Visitor, roles: ColumnRoles) -> Any:
    """Returns the row of controls."""

    def choose_label(name: str) -> dict[str, Any]:
        return {"label": name, **_ABOUT_LABEL}

    if rivals := roles.rival_labels:
        show.notice(f"Is “{roles.label}” what you want to predict? That is only a guess.")
        answers = st.container(horizontal=True)
        for name in (str(roles.label), *rivals):
            chosen = dataclasses.replace(visitor.source.read_options, label=name)
            answer = "Yes" if name == roles.label else "No"
            answers.button(
                f"{answer}, {show.plain(name or 'there is no label')}",
                on_click=visitor.change_reading,
                args=[
                    chosen
                    if name == roles.label
                    else dataclasses.replace(chosen, **choose_label(name))
                ],
            )
    row = st.container(horizontal=True, vertical_alignment="bottom")
    row.selectbox(
        "Label",
        [*(name for name in roles.columns if name != roles.text_column), ""],
        format_func=lambda name: name or "No label",
        help="The column to predict. A model of your own needs none.",
        **_bind(visitor, "label", roles.label or "", choose_label),
    )
    row.selectbox(
        "Text column",
        ["", *(name for name in roles.columns if name != roles.label)],
        format_func=lambda name: name or "None: it is a table",
        **_bind(visitor, "text", roles.text_column or "", lambda name: {"text_column": name}),
    )
    if roles.text_column and set(roles.columns) - {roles.text_column, roles.label, *roles.left_out}:
        st.toggle(
            "Use the other columns together with the text",
            **_bind(
                visitor,
                "with_columns",
                roles.with_columns,
                lambda on: {"with_columns": on or None, "text_column": roles.text_column},
            ),
        )
    label = roles.columns.get(roles.label or "")
    if label and label.kind in ("number", "date") and label.values.nunique() > 2:
        _cutting(visitor, row, label, is_regression=roles.choices.task == "regression")
    elif label:
        _blank_labels(visitor, row, label)
    return row


def _blank_labels(visitor: Visitor, row: Any, label: TypedColumn) -> None:
    chosen = visitor.source.read_options.blank_labels
    values = list(map(written, label.values.dropna().unique()[: limits.MAX_CLASSES].tolist()))
    if chosen or any(map(is_placeholder, values)):
        row.multiselect(
            "Counts as no label",
            sorted({*values, *chosen}),
            help="Such rows can be explained, but count for neither training nor accuracy.",
            **_bind(visitor, "blank", list(chosen), lambda some: {"blank_labels": tuple(some)}),
        )


def choose_split(visitor: Visitor, roles: ColumnRoles | None, row: Any) -> None:
    """Without `roles` the file could not be read, perhaps because of the split."""
    split = visitor.source.split
    is_file = isinstance(split, Upload) or (roles and isinstance(roles.raw, JoinedTable))
    if is_file or (split and not roles):
        st.caption("The test set")
        show.file_row(PurePath(str(split)).name, "remove-split", lambda: visitor.change_split(None))
        return
    if not roles:
        return
    titles = {"": "The whole file" if visitor.source.has_own_model else "Every fourth row"}
    for name, column in roles.columns.items():
        is_spare = name not in (roles.label, roles.text_column)
        if name == roles.split_column or (is_spare and could_be_split(column.cells)):
            titles[name] = f"As marked in {name}"
    titles[_SECOND_FILE] = "A second file"
    wants_file = st.session_state.get("own:split") == _SECOND_FILE
    row.selectbox(
        "Test set",
        list(titles),
        format_func=titles.__getitem__,
        help="The rows on which accuracy is measured. A column can mark them as train or test.",
        **url.bound(
            "own:split",
            _SECOND_FILE if wants_file else roles.split_column or "",
            lambda new: visitor.change_split("" if new == _SECOND_FILE else new),
        ),
    )
    if wants_file:
        show.upload("The test rows, with the same columns", "split-file", visitor.change_split)


def _possible_groups(roles: ColumnRoles) -> list[str]:
    others = [name for name in roles.columns if name not in (roles.label, roles.text_column)]
    return [] if roles.raw.is_folder else others


def choose_groups(visitor: Visitor, roles: ColumnRoles) -> None:
    def store(names: list[str]) -> None:
        visitor.source = dataclasses.replace(visitor.source, groups=tuple(names))

    chosen, unfit = visitor.source.groups, (*roles.ids, roles.split_column)
    if offered := [
        *dict.fromkeys([*(n for n in _possible_groups(roles) if n not in unfit), *chosen])
    ]:
        st.multiselect(
            "Groups",
            offered,
            placeholder="Columns such as sex or age, if any",
            help="The model need not read them. Whole model looks for gaps between the groups, "
            "and counterfactuals keep these columns fixed.",
            **url.bound("own:groups", list(chosen), store),
        )


def _cutting(visitor: Visitor, row: Any, label: TypedColumn, *, is_regression: bool) -> None:
    options = visitor.source.read_options
    titles = {_NUMBER: "Predict the number"} if label.kind == "number" else {}
    titles |= {} if must_be_cut(label) else {0: "A class for each value"}
    titles |= {n: f"{n} classes of equal size" for n in range(2, 11)} | {-1: "Custom cut points"}
    chosen = -1 if options.cuts else options.classes or (0 if 0 in titles else 2)
    chosen = _NUMBER if is_regression else chosen
    if st.session_state.get("own:classes") == -1:
        chosen = -1
    row.selectbox(
        "What to predict",
        list(titles),
        format_func=titles.__getitem__,
        **_bind(visitor, "classes", chosen, _as_options),
    )
    if chosen == -1:
        typed = "; ".join(map(written, options.cuts))
        bound = _bind(visitor, "cuts", typed, lambda text: {"classes": None, "cuts": _cuts(text)})
        row.text_input("Cut at", placeholder="10; 25.5", **bound)


def _as_options(choice: int) -> dict[str, Any]:
    task = "regression" if choice == _NUMBER else None
    return {"classes": max(choice, 0) or None, "cuts": (), "task": task}


def _cuts(typed: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in re.split(r",\s|[;\s]", typed) if part)
    except ValueError:
        raise SettingsError("Write the cuts with a decimal point, such as 10; 25.5.") from None


def column_types(visitor: Visitor, roles: ColumnRoles) -> None:
    def retype(name: str, kind: str) -> dict[str, Any]:
        return {"types": {**visitor.source.read_options.types, name: kind}}

    names = [name for name in roles.columns if name not in (roles.text_column, roles.split_column)]
    expander = st.expander("Column types", key="column-types")
    expander.caption(
        "Verbatim is a category in which no spellings are merged or read as missing. An id names "
        "rows, and keeps them on one side of the split."
    )
    with (
        expander.container(height=300 if len(names) >= _SCROLLS_FROM else "content", border=False),
        st.grid(4, min_column_width=140),
    ):
        for name in names:
            kinds: list[str] = [
                kind for kind in COLUMN_TYPES if kind not in ("id", "ignore") or name != roles.label
            ]
            st.selectbox(
                show.plain(name),
                kinds,
                **_bind(
                    visitor,
                    f"type:{name}",
                    _type_of(roles, name),
                    partial(retype, name),
                ),
            )


def _type_of(roles: ColumnRoles, name: str) -> str:
    why = roles.left_out.get(name)
    if why != LeftOut.IGNORED and name not in roles.features and name in roles.ids:
        return "id"
    return "ignore" if why in (LeftOut.IGNORED, LeftOut.ID_LIKE) else roles.columns[name].kind


def resolve_ambiguity(visitor: Visitor, roles: ColumnRoles) -> None:
    """Show a button for each way to read an ambiguous number or date."""
    used = (roles.columns[name] for name in (*roles.features, roles.label) if name)
    if column := next((column for column in used if column.ambiguity), None):
        choice, variants = (
            ("dates", DATE_ORDERS) if column.kind == "date" else ("decimal", DECIMALS)
        )
        row = st.container(horizontal=True)
        for variant in variants:
            answer: dict[str, Any] = {choice: variant}
            chosen = dataclasses.replace(visitor.source.read_options, **answer)
            row.button(_ANSWERS[variant], on_click=visitor.change_reading, args=[chosen])


def show_refused_option() -> None:
    if error := st.session_state.pop("own:refused", None):
        show.problem(error)


def _bind(
    visitor: Visitor, name: str, value: object, changes: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    """The arguments that make a widget show `value` and write its changes to the read options."""

    def store(new: Any) -> None:
        try:
            visitor.change_reading(dataclasses.replace(visitor.source.read_options, **changes(new)))
        except SettingsError as error:
            st.session_state["own:refused"] = error

    return url.bound(f"own:{name}", value, store)
