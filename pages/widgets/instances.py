"""Choosing one instance: from the data set, or the visitor's own."""

from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.core import limits
from explainers.data.dataset import Dataset, instance_at, instance_count, label_at, table_of
from explainers.data.files.assembly import OwnDataset
from explainers.evaluation.instance_filters import filter_instances, filters_for, lines_of
from explainers.evaluation.instance_table import instance_table
from explainers.maskers.image import ENDINGS
from explainers.models.catalogue import TrainedModel
from explainers.models.files.validation import OwnModel
from pages.widgets import url, work
from pages.widgets.own import offer

# URL parameters that describe one instance, and are cleared when another is chosen.
TIED_TO_INSTANCE = ("out", "anchor", "deep", "edits", "box", "zoom", "check")

_OWN = "own"
_LISTED = 200
_SNIPPET = 140


def choose(model: TrainedModel, filter_place: DeltaGenerator) -> tuple[Any, str | None]:
    """The text, row or image, and its true label if it is just as in the data set."""
    dataset, entry = model.dataset, offer.entry_of(model.dataset)
    titles = {name: name.capitalize() for name in filters_for(model)}
    # A row needs no "Your own", since its values can be edited in place.
    own_input = {"text": _own_text, "image": _upload}.get(entry.kind)
    if own_input:
        titles[_OWN] = "Your own"
    shown = url.choice("show", list(titles), "all")
    filter_place.segmented_control(
        entry.noun.capitalize(),
        list(titles),
        format_func=titles.__getitem__,
        required=True,
        width="stretch",
        size="large",
        **url.bind("show", shown, "all", TIED_TO_INSTANCE),
    )
    index = chosen_index(dataset)
    if own_input and shown == _OWN:
        return own_input(instance_at(dataset, index), entry.noun), None
    index = _pick(model, shown, index, entry.noun)
    instance = instance_at(model.dataset, index)
    if own_input:
        return instance, label_at(dataset, index)
    cells = instance.astype(object).iloc[0].to_dict()
    names = {*cells, *(column.name for column in table_of(model.dataset).columns)}
    edits = {name: value for name, value in url.mapping("edits").items() if name in names}
    return cells | edits, None if edits else label_at(dataset, index)


def chosen_index(dataset: Dataset) -> int:
    return url.whole_number("index", offer.entry_of(dataset).example, instance_count(dataset))


def remark_on(model: TrainedModel) -> str:
    """A model fits its own training instances better than it would fit new ones."""
    is_seen = chosen_index(model.dataset) >= len(model.dataset.test) and url.read("show") != _OWN
    return (
        "The model was trained on this one." if is_seen and not isinstance(model, OwnModel) else ""
    )


def _own_text(example: Any, noun: str) -> object:
    typed = url.read("text")
    text = example if typed is None else typed
    st.text_area(
        f"Your own {noun}",
        height=68 if len(text) < 250 else 140,
        placeholder=f"Type a {noun}, then press Ctrl+Enter",
        **url.bind("text", text[: limits.MAX_CHARACTERS + 1], None, TIED_TO_INSTANCE),
    )
    return text


def _upload(example: object, noun: str) -> object:
    """The visitor's own image, which is kept for them alone as they move between pages."""

    def uploaded() -> None:
        file = st.session_state["image file"]
        st.session_state["image name"] = file.name if file else None
        st.session_state["image"] = file.getvalue() if file else None
        url.write(**dict.fromkeys(TIED_TO_INSTANCE))

    st.file_uploader(f"Your own {noun}", list(ENDINGS), key="image file", on_change=uploaded)
    image = st.session_state.get("image")
    if image is None:
        st.caption("Until you upload one, the last image stays.")
    return example if image is None else image


def _opening(text: str) -> str:
    """Cut between words, since half of a number would be another number."""
    line = " ".join(text[:_SNIPPET].split())
    return line if len(text) <= _SNIPPET else f"{line.rpartition(' ')[0] or line} …"


def _entry(model: TrainedModel, index: int) -> str:
    dataset, lines = model.dataset, lines_of(model.dataset)
    line = _opening(lines[index]) if index < len(lines) else ""
    mark = "training · " if index >= len(dataset.test) and not isinstance(model, OwnModel) else ""
    return f"{mark}{line}" if isinstance(dataset, OwnDataset) else f"{index} · {mark}{line}"


def _table(model: TrainedModel, matches: list[int]) -> None:
    key = model.dataset.name, model.name, dict(model.output_settings), url.read("stem"), "instances"
    table = work.result(key, "Predicting", lambda _: instance_table(model))
    table = table.loc[[index for index in matches if index < len(table)]]

    def clicked() -> None:
        if cells := st.session_state["instances"].selection.cells:
            url.write(index=int(table.index[cells[0][0]]), **dict.fromkeys(TIED_TO_INSTANCE))
            st.session_state["instance-table"] = False

    st.dataframe(
        table,
        width=1000,
        height=420,
        hide_index=True,
        key="instances",
        on_select=clicked,
        selection_mode="single-cell",
    )
    more = (
        f" It has the first {len(table):,} of {len(matches):,}."
        if len(table) < len(matches)
        else ""
    )
    st.caption(f"Click a heading to sort, and a cell to explain its instance.{more}")


def _pick(model: TrainedModel, shown: str, index: int, noun: str) -> int:
    search = url.read("search") or ""
    matches = filter_instances(model, shown, search)
    if shown == "all" and not search and index >= len(matches):
        # A link may name a training instance of the catalogue, which is not otherwise listed.
        matches = [index, *matches]
    if matches and index not in matches:
        # The filter or the model has changed, and what was tied to the last instance must go.
        index = matches[0]
        url.imply(index=index, **dict.fromkeys(TIED_TO_INSTANCE))
    at = matches.index(index) if matches else 0
    start = max(0, at - _LISTED // 2)
    row = st.container(horizontal=True, vertical_alignment="center")
    row.text_input(
        "Search",
        placeholder=f"Search {noun}s",
        icon=":material/search:",
        label_visibility="collapsed",
        width=210,
        **url.bind("search", search, "", TIED_TO_INSTANCE),
    )
    row.selectbox(
        f"Choose a {noun}",
        matches[start : start + _LISTED] or [index],
        format_func=partial(_entry, model),
        label_visibility="collapsed",
        **url.bind("index", index, None, TIED_TO_INSTANCE),
    )
    for title, step in (("Previous", -1), ("Next", 1)):
        neighbour = matches[(at + step) % len(matches)] if matches else index
        move = url.on_click(index=neighbour, **dict.fromkeys(TIED_TO_INSTANCE))
        row.button(title, on_click=move, disabled=len(matches) < 2)
    listing = row.popover(
        "Table",
        key="instance-table",
        on_change="rerun",
        help=f"All the {noun}s with their predictions",
    )
    if listing.open:
        with listing:
            _table(model, matches)
    if not matches:
        st.caption(f"No {noun} matches, so the last one stays.")
    return index
