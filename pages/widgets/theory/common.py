"""What the panels share: a titled plot with its formula one click away, and theory's answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import streamlit as st

from explainers.api import runner
from explainers.core.errors import ExplainError
from explainers.core.progress import Progress
from explainers.core.results import Explanation
from explainers.figures import diagnostics
from explainers.maskers.text import TextMasker
from pages.widgets import card, show, work
from pages.widgets.selection import Selection

T = TypeVar("T")
Settings = dict[str, object]


@contextmanager
def plot(title: str, caption: str, formula: str, reading: str) -> Iterator[None]:
    """`reading` says what the formula's symbols are, and whose result it is."""
    frame = st.card(title, caption=caption)
    with frame.header_extras.popover("Formula", key=f"formula:{title}"), st.container(width=560):
        st.latex(formula)
        st.markdown(reading)
    with frame, show.or_why_not():
        yield


def computed(
    selection: Selection[TextMasker], given: Settings, title: str, compute: Callable[[Progress], T]
) -> T:
    return work.result((selection.key, selection.seed, given, title), title, compute)


def theory_of(selection: Selection[TextMasker], method: str, given: Settings) -> Explanation | None:
    """Theory's answer, announced with its route; or None, announced with the reason."""
    try:
        theory = computed(
            selection,
            given,
            f"Working out the theory of {method}",
            lambda progress: runner.expected(selection.problem, method, given, progress),
        )
    except ExplainError as error:
        show.problem(error)
        return None
    row = st.container(horizontal=True, vertical_alignment="center", key="route")
    with row:
        show.html(diagnostics.assumptions(theory))
    with row.popover("Formula"), st.container(width=560):
        card.formula(theory)
    return theory
