"""The data's card: the upload, the preview, and the controls that correct what was guessed."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from explainers.core import limits
from explainers.core.conditions import written
from explainers.core.errors import SettingsError
from explainers.core.prose import count
from explainers.data.files.labels import must_be_cut
from explainers.data.files.options import DATE_ORDERS, DECIMALS, KINDS, SEPARATORS, ReadOptions
from explainers.data.files.reading import read_content
from explainers.data.files.roles import ID_LIKE, IGNORED, ColumnRoles, assign_roles
from pages.widgets import show, work
from pages.widgets.own.session import Upload, UploadSession

_ABOUT_COLUMNS = ("label", "text_column", "types", "classes", "cuts")
_ENCODINGS = "utf-8 utf-16 cp1252 mac-roman cp1250 cp1251 shift-jis gb18030 big5 euc-kr".split()
_ANSWERS = {
    "point": "Decimal point",
    "comma": "Decimal comma",
    "day-first": "Day first",
    "month-first": "Month first",
}
_SCROLLS_FROM = 17


def upload(label: str, key: str, keep: Callable[[Upload], None]) -> None:
    """The widget goes once it has a file, and Streamlit drops its copy."""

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
    choices = session.choices
    reading = (file, choices.sheet, choices.header_line, choices.separator, choices.encoding)
    sheet = session.step(
        "sheet",
        reading,
        lambda: work.now("Reading", lambda p: read_content(file.name, file.content, choices, p)),
    )
    session.sheets = sheet.sheets
    return session.step("plan", (sheet, choices), lambda: assign_roles(sheet, choices))


def size_of(plan: ColumnRoles) -> str:
    n = len(plan.sheet.places)
    if plan.sheet.unit == "file":
        return count(n, "image" if plan.kind == "image" else "text")
    return f"{count(n, 'row')}, {count(len(plan.columns), 'column')}"


def reading_options(session: UploadSession, place: Any) -> None:
    """They stay within reach when the file cannot be read, since they may be the cure."""
    choices, afresh = session.choices, {n: getattr(ReadOptions(), n) for n in _ABOUT_COLUMNS}

    def menu(label: str, name: str, options: Sequence[str], resets: dict[str, Any]) -> None:
        bound = _bind(
            session, name, getattr(choices, name) or "", lambda v: resets | {name: v or None}
        )
        st.selectbox(label, ["", *options], format_func=lambda o: o or "as detected", **bound)

    with place.popover("How to read it"), st.container(width=280):
        if len(session.sheets) > 1:
            menu("Sheet", "sheet", session.sheets, afresh | {"header_line": None})
        st.number_input(
            "Line of the header",
            0,
            value=None,
            placeholder="as detected",
            help="0 says that there is no header.",
            **_bind(session, "header", choices.header_line, lambda v: afresh | {"header_line": v}),
        )
        menu("Separator", "separator", list(SEPARATORS), afresh)
        menu("Encoding", "encoding", _ENCODINGS, afresh)
        menu("Decimal mark", "decimal", DECIMALS, {})
        menu("Dates", "dates", DATE_ORDERS, {})


def roles(session: UploadSession, plan: ColumnRoles) -> None:
    def choose_label(name: str) -> dict[str, Any]:
        return {"label": name, "classes": None, "cuts": ()}

    row = st.container(horizontal=True, vertical_alignment="bottom")
    row.selectbox(
        "Label",
        [*(name for name in plan.columns if name != plan.text_column), ""],
        format_func=lambda name: name or "No label",
        help="The column to predict. A model of your own needs none.",
        **_bind(session, "label", plan.label or "", choose_label),
    )
    row.selectbox(
        "Text column",
        ["", *(name for name in plan.columns if name != plan.label)],
        format_func=lambda name: name or "None: it is a table",
        **_bind(session, "text", plan.text_column or "", lambda name: {"text_column": name}),
    )
    label = plan.columns.get(plan.label or "")
    if label and label.kind in ("number", "date") and label.values.nunique() > 2:
        _cutting(session, row, can_keep=not must_be_cut(label))


def _cutting(session: UploadSession, row: Any, *, can_keep: bool) -> None:
    choices = session.choices
    titles = {0: "One for each value"} if can_keep else {}
    titles |= {n: f"{n} of equal size" for n in range(2, 11)} | {-1: "Cut where I say"}
    chosen = -1 if choices.cuts else choices.classes or next(iter(titles))
    if st.session_state.get("own:classes") == -1:
        chosen = -1
    row.selectbox(
        "Classes",
        list(titles),
        format_func=titles.__getitem__,
        **_bind(session, "classes", chosen, lambda n: {"classes": max(n, 0) or None, "cuts": ()}),
    )
    if chosen == -1:
        typed = "; ".join(map(written, choices.cuts))
        bound = _bind(session, "cuts", typed, lambda text: {"classes": None, "cuts": _cuts(text)})
        row.text_input("Cut at", placeholder="10; 25.5", **bound)


def _cuts(typed: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in re.split(r",\s|[;\s]", typed) if part)
    except ValueError:
        raise SettingsError("Write the cuts with a decimal point, such as 10; 25.5.") from None


def column_types(session: UploadSession, plan: ColumnRoles) -> None:
    def retype(name: str, kind: str) -> dict[str, Any]:
        return {"types": {**session.choices.types, name: kind}}

    names = [name for name in plan.columns if name != plan.text_column]
    expander = st.expander("Column types", key="column-types")
    expander.caption("Verbatim is a category in which no spellings are merged or read as missing.")
    with (
        expander.container(height=300 if len(names) >= _SCROLLS_FROM else "content", border=False),
        st.grid(4, min_column_width=140),
    ):
        for name in names:
            is_out = plan.left_out.get(name) in (IGNORED, ID_LIKE)
            kinds: list[str] = [kind for kind in KINDS if kind != "ignore" or name != plan.label]
            st.selectbox(
                show.plain(name),
                kinds,
                **_bind(
                    session,
                    f"type:{name}",
                    "ignore" if is_out else plan.columns[name].kind,
                    partial(retype, name),
                ),
            )


def settle_doubt(session: UploadSession, plan: ColumnRoles) -> None:
    """The two answers to an ambiguous number or date, right under the question."""
    used = (plan.columns[name] for name in (*plan.features, plan.label) if name)
    if column := next((column for column in used if column.doubt), None):
        choice, ways = ("dates", DATE_ORDERS) if column.kind == "date" else ("decimal", DECIMALS)
        row = st.container(horizontal=True)
        for way in ways:
            answer: dict[str, Any] = {choice: way}
            chosen = dataclasses.replace(session.choices, **answer)
            row.button(_ANSWERS[way], on_click=setattr, args=(session, "choices", chosen))


def refused_choice() -> None:
    if error := st.session_state.pop("own:refused", None):
        show.problem(error)


def _bind(
    session: UploadSession, name: str, value: object, changes: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    """The arguments that make a widget show `value` and write its changes to the choices."""
    key = f"own:{name}"

    def changed() -> None:
        try:
            session.choices = dataclasses.replace(session.choices, **changes(st.session_state[key]))
        except SettingsError as error:
            st.session_state["own:refused"] = error

    st.session_state[key] = value
    return {"key": key, "on_change": changed}
