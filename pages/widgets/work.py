"""Waiting on a page: a progress bar, which also ends the work of a visitor who has moved on."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from explainers.core.progress import Progress
from explainers.core.prose import duration
from explainers.figures import markup
from explainers.maskers import tokens

_QUIET_SECONDS = 0.5
_FIRST_PAINT_SECONDS = 3


@contextmanager
def progress_bar(title: str, *, may_be_silent: bool = False) -> Iterator[Progress]:
    """Shown only if the work lasts. Drawing is also where Streamlit ends an outdated run.

    Importing a large library reports nothing for seconds, so such work is announced as it begins.
    """
    place, start = st.empty(), time.monotonic()
    due, latest, is_announced = start + _QUIET_SECONDS, 0.0, not may_be_silent

    def report(done: float) -> None:
        nonlocal start, due, latest, is_announced
        now = time.monotonic()
        start, latest = now if done < latest else start, done
        if not is_announced:
            place.html(markup.div("sl pending", markup.small(f"{title} …")))
            is_announced = True
        elif now >= due:
            place.progress(min(done, 1.0), text=title + _time_left(now - start, done))
            due = now + _QUIET_SECONDS

    try:
        yield report
    finally:
        place.empty()


def _time_left(spent: float, done: float) -> str:
    if spent < _QUIET_SECONDS or not 0 < done < 1:
        return ""
    return f" · {duration(spent * (1 - done) / done)} left"


@st.cache_resource(show_spinner=False)
def warm_up() -> None:
    """Load what a later text may need, once the browser has had time to fetch its scripts."""
    timer = threading.Timer(_FIRST_PAINT_SECONDS, tokens.warm_up)
    timer.daemon = True
    timer.start()
