"""The choice of a text's parts: words or sentences, and the words of one sentence."""

from dataclasses import replace
from typing import Any

import streamlit as st

from explainers.core import limits
from explainers.core.prose import count
from explainers.game.problem import Problem
from explainers.maskers.spans import UNITS, may_have_sentences, paragraph_spans, sentence_spans
from explainers.maskers.tokens import WORD
from explainers.project import Project, View
from pages.widgets import instances, url

_SPANS = {"sentences": sentence_spans, "paragraphs": paragraph_spans}
_MANY_WORDS = 40


def chosen() -> str:
    return url.choice("units", UNITS, UNITS[0])


def zoomed(project: Project, view: View) -> View:
    """Zooming in on a sentence explains its words, and protects all the text around it."""
    if view.units not in _SPANS or url.read("zoom") is None:
        return view
    text = project.instance(view)
    if not isinstance(text, str) or len(text) > limits.MAX_CHARACTERS:
        return view
    spans = _SPANS[view.units](text)
    if (index := url.whole_number("zoom", -1, len(spans))) < 0:
        return view
    around = [(0, spans[index][0]), (spans[index][1], len(text))]
    return replace(view, units=None, protect=tuple(span for span in around if span[0] < span[1]))


def zoom(index: int | None) -> None:
    url.write(**url.without(instances.tied_to_parts()) | {"zoom": index})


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
        **url.bind("units", chosen(), UNITS[0], instances.tied_to_parts()),
    )
    if chosen() == UNITS[0] and problem.model.slow and len(WORD.findall(text)) >= _MANY_WORDS:
        st.caption(
            "This model is slow and the text is long. By its "
            f"{count(len(sentence_spans(text)), 'sentence')}, "
            "the cards come sooner and are easier to read."
        )
