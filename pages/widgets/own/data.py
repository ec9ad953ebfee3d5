"""The data's card: the upload, the preview, and the controls that correct what was guessed."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from explainers.core import limits
from explainers.core.conditions import written
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.prose import count
from explainers.data.files.columns import TypedColumn
from explainers.data.files.labels import must_be_cut
from explainers.data.files.options import (
    COLUMN_TYPES,
    DATE_ORDERS,
    DECIMALS,
    PERCENTAGES,
    SEPARATORS,
    ReadOptions,
)
from explainers.data.files.reading import read_content
from explainers.data.files.roles import ColumnRoles, LeftOut, assign_roles
from pages.widgets import show, work
from pages.widgets.own.session import Upload, UploadSession

_ABOUT_COLUMNS = ("label", "text_column", "types", "classes", "cuts", "task", "with_columns")
_ENCODINGS = "utf-8 utf-16 cp1252 mac-roman cp1250 cp1251 shift-jis gb18030 big5 euc-kr".split()
_ANSWERS = {
    "point": "Decimal point",
    "comma": "Decimal comma",
    "day-first": "Day first",
    "month-first": "Month first",
}
_SCROLLS_FROM = 17
_NUMBER = -2


def upload(label: str, key: str, keep: Callable[[Upload], None]) -> None:
    """The widget is removed once it has a file, so that Streamlit frees its copy."""

    def uploaded() -> None:
        if file := st.session_state[key]:
            keep(Upload(file.name, file.getvalue()))

    size = limits.MAX_FILE_BYTES // 10**6
    st.file_uploader(label, key=key, on_change=uploaded, max_upload_size=size)


def file_row(file: Upload, key: str, remove: Callable[[], None]) -> Any:
    row = st.container(horizontal=True, vertical_alignment="center")
    row.markdown(f":material/draft: **{show.plain(file.name)}**", width="stretch")
    room = row.container(width="content")
    row.button("Remove", key=key, icon=":material/close:", on_click=remove, type="tertiary")
    return room


def read(session: UploadSession, file: Upload) -> ColumnRoles:
    """Corrections made for an earlier file apply if this one has mostly the same columns."""
    if session.options_are_old:
        session.options_are_old, old = False, session.options
        try:
            session.options = dataclasses.replace(
                old, **{n: getattr(ReadOptions(), n) for n in _ABOUT_COLUMNS}
            )
            names = set(_read(session, file).columns)
        except ExplainError:
            names = set()
        is_same = len(names & session.columns) > len(names | session.columns) / 2
        session.options = _within(old, names) if is_same else ReadOptions()
    roles = _read(session, file)
    session.columns = set(roles.columns)
    return roles


def _within(options: ReadOptions, names: set[str]) -> ReadOptions:
    """The options, without those about a column that is gone."""
    gone: dict[str, Any] = {
        "types": {name: kind for name, kind in options.types.items() if name in names}
    }
    if options.label and options.label not in names:
        gone |= {"label": None, "classes": None, "cuts": (), "task": None}
    if options.text_column and options.text_column not in names:
        gone["text_column"] = None
    return dataclasses.replace(options, **gone)


def _read(session: UploadSession, file: Upload) -> ColumnRoles:
    options = session.options
    reading = (file, options.sheet, options.header_line, options.separator, options.encoding)
    raw = session.step(
        "raw table",
        reading,
        lambda: work.now("Reading", lambda p: read_content(file.name, file.content, options, p)),
    )
    session.sheets = raw.sheets
    return session.step("roles", (raw, options), lambda: assign_roles(raw, options))


def size_of(roles: ColumnRoles) -> str:
    n = len(roles.raw.places)
    if roles.raw.is_folder:
        return count(n, "image" if roles.kind == "image" else "text")
    return f"{count(n, 'row')}, {count(len(roles.columns), 'column')}"


def reading_options(session: UploadSession, place: Any) -> None:
    """These are shown even when the file cannot be read, since changing one may fix that."""
    options, column_defaults = (
        session.options,
        {n: getattr(ReadOptions(), n) for n in _ABOUT_COLUMNS},
    )

    def menu(label: str, name: str, values: Sequence[str], resets: dict[str, Any]) -> None:
        bound = _bind(
            session, name, getattr(options, name) or "", lambda v: resets | {name: v or None}
        )
        st.selectbox(label, ["", *values], format_func=lambda o: o or "as detected", **bound)

    with place.popover("How to read it"), st.container(width=280):
        if len(session.sheets) > 1:
            menu("Sheet", "sheet", session.sheets, column_defaults | {"header_line": None})
        st.number_input(
            "Line of the header",
            0,
            value=None,
            placeholder="as detected",
            help="0 says that there is no header.",
            **_bind(
                session,
                "header",
                options.header_line,
                lambda v: column_defaults | {"header_line": v},
            ),
        )
        menu("Separator", "separator", list(SEPARATORS), column_defaults)
        menu("Encoding", "encoding", _ENCODINGS, column_defaults)
        menu("Decimal mark", "decimal", DECIMALS, {})
        menu("Dates", "dates", DATE_ORDERS, {})
        st.number_input(
            "First year for years of two digits",
            1700,
            2100,
            value=None,
            placeholder="as detected",
            **_bind(session, "first_year", options.first_year, lambda year: {"first_year": year}),
        )
        menu("Percentages", "percentages", PERCENTAGES, {})


def choose_roles(session: UploadSession, roles: ColumnRoles) -> None:
    def choose_label(name: str) -> dict[str, Any]:
        return {"label": name, "classes": None, "cuts": (), "task": None}

    row = st.container(horizontal=True, vertical_alignment="bottom")
    row.selectbox(
        "Label",
        [*(name for name in roles.columns if name != roles.text_column), ""],
        format_func=lambda name: name or "No label",
        help="The column to predict. A model of your own needs none.",
        **_bind(session, "label", roles.label or "", choose_label),
    )
    row.selectbox(
        "Text column",
        ["", *(name for name in roles.columns if name != roles.label)],
        format_func=lambda name: name or "None: it is a table",
        **_bind(session, "text", roles.text_column or "", lambda name: {"text_column": name}),
    )
    if roles.text_column and set(roles.columns) - {roles.text_column, roles.label, *roles.left_out}:
        st.toggle(
            "Use the other columns together with the text",
            **_bind(
                session,
                "with_columns",
                bool(roles.choices.with_columns),
                lambda on: {"with_columns": on or None},
            ),
        )
    label = roles.columns.get(roles.label or "")
    if label and label.kind in ("number", "date") and label.values.nunique() > 2:
        _cutting(session, row, label, is_regression=roles.choices.task == "regression")


def _cutting(session: UploadSession, row: Any, label: TypedColumn, *, is_regression: bool) -> None:
    options = session.options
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
        **_bind(session, "classes", chosen, _as_options),
    )
    if chosen == -1:
        typed = "; ".join(map(written, options.cuts))
        bound = _bind(session, "cuts", typed, lambda text: {"classes": None, "cuts": _cuts(text)})
        row.text_input("Cut at", placeholder="10; 25.5", **bound)


def _as_options(choice: int) -> dict[str, Any]:
    task = "regression" if choice == _NUMBER else None
    return {"classes": max(choice, 0) or None, "cuts": (), "task": task}


def _cuts(typed: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in re.split(r",\s|[;\s]", typed) if part)
    except ValueError:
        raise SettingsError("Write the cuts with a decimal point, such as 10; 25.5.") from None


def column_types(session: UploadSession, roles: ColumnRoles) -> None:
    def retype(name: str, kind: str) -> dict[str, Any]:
        return {"types": {**session.options.types, name: kind}}

    names = [name for name in roles.columns if name != roles.text_column]
    expander = st.expander("Column types", key="column-types")
    expander.caption("Verbatim is a category in which no spellings are merged or read as missing.")
    with (
        expander.container(height=300 if len(names) >= _SCROLLS_FROM else "content", border=False),
        st.grid(4, min_column_width=140),
    ):
        for name in names:
            is_out = roles.left_out.get(name) in (LeftOut.IGNORED, LeftOut.ID_LIKE)
            kinds: list[str] = [
                kind for kind in COLUMN_TYPES if kind != "ignore" or name != roles.label
            ]
            st.selectbox(
                show.plain(name),
                kinds,
                **_bind(
                    session,
                    f"type:{name}",
                    "ignore" if is_out else roles.columns[name].kind,
                    partial(retype, name),
                ),
            )


def resolve_ambiguity(session: UploadSession, roles: ColumnRoles) -> None:
    """Show a button for each way to read an ambiguous number or date."""
    used = (roles.columns[name] for name in (*roles.features, roles.label) if name)
    if column := next((column for column in used if column.ambiguity), None):
        choice, variants = (
            ("dates", DATE_ORDERS) if column.kind == "date" else ("decimal", DECIMALS)
        )
        row = st.container(horizontal=True)
        for variant in variants:
            answer: dict[str, Any] = {choice: variant}
            chosen = dataclasses.replace(session.options, **answer)
            row.button(_ANSWERS[variant], on_click=setattr, args=(session, "options", chosen))


def show_refused_option() -> None:
    if error := st.session_state.pop("own:refused", None):
        show.problem(error)


def _bind(
    session: UploadSession, name: str, value: object, changes: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    """The arguments that make a widget show `value` and write its changes to the read options."""
    key = f"own:{name}"

    def changed() -> None:
        try:
            session.options = dataclasses.replace(session.options, **changes(st.session_state[key]))
        except SettingsError as error:
            st.session_state["own:refused"] = error

    st.session_state[key] = value
    return {"key": key, "on_change": changed}
