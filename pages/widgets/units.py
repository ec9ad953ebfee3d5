"""The choice of a text's parts: words or sentences, and the words of one sentence."""

from typing import Any

import streamlit as st

from explainers.core import limits
from explainers.core.prose import count
from explainers.game.problem import Problem
from explainers.maskers.spans import UNITS, may_have_sentences, paragraph_spans, sentence_spans
from explainers.maskers.text import Span
from explainers.maskers.tokens import WORD
from pages.widgets import url

# These name parts by their numbers, which mean something else in other units.
_TIED_TO_UNITS = ("out", "anchor", "deep", "zoom")
_SPANS = {"sentences": sentence_spans, "paragraphs": paragraph_spans}
_MANY_WORDS = 40


def chosen() -> str:
    return url.choice("units", UNITS, UNITS[0])


def settings(instance: object) -> dict[str, object]:
    """The problem's settings. Zooming in protects all the text around one sentence."""
    if not isinstance(instance, str) or chosen() not in _SPANS:
        return {}
    if not (span := zoomed(instance)):
        return {"units": chosen()}
    around = [(0, span[0]), (span[1], len(instance))]
    return {"protect": [(start, end) for start, end in around if start < end]}


def zoomed(text: str) -> Span | None:
    if chosen() not in _SPANS or url.read("zoom") is None or len(text) > limits.MAX_CHARACTERS:
        return None
    spans = _SPANS[chosen()](text)
    index = url.whole_number("zoom", -1, len(spans))
    return spans[index] if index >= 0 else None


def zoom(index: int | None) -> None:
    url.write(**dict.fromkeys(_TIED_TO_UNITS) | {"zoom": index})


def switch(text: str, problem: Problem[Any], place: Any) -> None:
    """It is offered only for a text that may have several sentences."""
    if not may_have_sentences(text) and chosen() == UNITS[0]:
        return
    options = [name for name in UNITS if name != "paragraphs" or "\n" in text or name == chosen()]
    place.segmented_control(
        "Explain by",
        options,
        format_func=str.capitalize,
        required=True,
        size="small",
        label_visibility="collapsed",
        **url.bind("units", chosen(), UNITS[0], _TIED_TO_UNITS),
    )
    if chosen() == UNITS[0] and problem.model.slow and len(WORD.findall(text)) >= _MANY_WORDS:
        st.caption(
            "This model is slow and the text is long. By its "
            f"{count(len(sentence_spans(text)), 'sentence')}, "
            "the cards come sooner and are easier to read."
        )
