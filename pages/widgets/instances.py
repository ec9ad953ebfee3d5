"""Choosing one instance: from the test split, or the visitor's own."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.core import limits
from explainers.data.dataset import instance_at, table_of
from explainers.evaluation.instance_filters import filter_instances, filters_for, lines_of
from explainers.maskers.image import ENDINGS
from explainers.models.catalogue import TrainedModel
from pages.widgets import url
from pages.widgets.own import offer

# URL parameters that describe one instance, and are cleared when another is chosen.
TIED_TO_INSTANCE = ("out", "anchor", "deep", "edits", "box")

_OWN = "own"
_LISTED = 200
_SNIPPET = 140


def choose(model: TrainedModel, filter_place: DeltaGenerator) -> tuple[Any, str | None]:
    """The text, row or image, and its true label if it is just as in the data set."""
    entry, test = offer.entry_of(model.dataset), model.dataset.test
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
    index = url.whole_number("index", entry.example, len(test))
    if own_input and shown == _OWN:
        return own_input(test.instances[index], entry.noun), None
    index = _pick(model, shown, index, entry.noun)
    instance = instance_at(model.dataset, index)
    if own_input:
        return instance, test.labels[index]
    cells = instance.astype(object).iloc[0].to_dict()
    names = {*cells, *(column.name for column in table_of(model.dataset).columns)}
    edits = {name: value for name, value in url.mapping("edits").items() if name in names}
    return cells | edits, None if edits else test.labels[index]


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


def _pick(model: TrainedModel, shown: str, index: int, noun: str) -> int:
    texts = lines_of(model.dataset)
    search = url.read("search") or ""
    matches = filter_instances(model, shown, search)
    if matches and index not in matches:
        index = matches[0]
        url.write(index=index)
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
        format_func=lambda i: f"{i} · {_opening(texts[i])}",
        label_visibility="collapsed",
        **url.bind("index", index, None, TIED_TO_INSTANCE),
    )
    for title, step in (("Previous", -1), ("Next", 1)):
        neighbour = matches[(at + step) % len(matches)] if matches else index
        move = url.on_click(index=neighbour, **dict.fromkeys(TIED_TO_INSTANCE))
        row.button(title, on_click=move, disabled=len(matches) < 2)
    if not matches:
        st.caption(f"No {noun} matches, so the last one stays.")
    return index
