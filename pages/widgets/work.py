"""Doing slow work on a page: once, with progress, and only while the visitor still wants it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from explainers.core.errors import naming_lack_of_memory
from explainers.core.progress import Progress
from explainers.core.prose import duration
from explainers.data.dataset import Dataset
from explainers.figures import markup
from explainers.maskers import tokens
from explainers.models import model_cache
from explainers.models.catalogue import TrainedModel, load_model
from pages.widgets.own import session

T = TypeVar("T")

_QUIET_SECONDS = 0.5
_FIRST_PAINT_SECONDS = 3


@dataclass
class _Slot:
    """Streamlit's caches would replay a progress bar, so they hold only a place for the result."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    content: list[Any] = field(default_factory=list)


@st.cache_resource(max_entries=300, show_spinner=False)
def _result_slot(key: str) -> _Slot:
    return _Slot()


@st.cache_resource(max_entries=12, show_spinner=False)
def _model_slot(key: str) -> _Slot:
    return _Slot()


def result(key: object, title: str, work: Callable[[Progress], T]) -> T:
    """The work's result. `key` must hold all that it depends on, for visitors share results."""
    return _fill(_slot(_result_slot, key), title, work)


def is_done(key: object) -> bool:
    return bool(_slot(_result_slot, key).content)


def model(dataset: Dataset, name: str, *, stem: bool) -> TrainedModel:
    return _fill(
        _slot(_model_slot, (dataset.name, name, stem)),
        "Preparing the model, this once",
        lambda progress: load_model(dataset, name, stem=stem, progress=progress),
        may_be_silent=True,
    )


def now(title: str, work: Callable[[Progress], T]) -> T:
    """Work on an upload, whose result the caller keeps."""
    with (
        progress_bar(title, may_be_silent=True) as progress,
        model_cache.disabled(),
        naming_lack_of_memory(),
    ):
        return work(progress)


def _slot(shared: Callable[[str], _Slot], key: object) -> _Slot:
    """What is worked out from a visitor's own data stays with that data."""
    own = session.in_view()
    return own.kept(repr(key), _Slot) if own else shared(repr(key))


@st.cache_resource(show_spinner=False)
def warm_up() -> None:
    """Load what a later text may need, once the browser has had time to fetch its scripts."""
    timer = threading.Timer(_FIRST_PAINT_SECONDS, tokens.warm_up)
    timer.daemon = True
    timer.start()


def _fill(
    slot: _Slot, title: str, work: Callable[[Progress], T], *, may_be_silent: bool = False
) -> T:
    privately = model_cache.disabled() if session.in_view() else nullcontext()
    with (
        progress_bar(title, may_be_silent=may_be_silent and not slot.content) as progress,
        privately,
        naming_lack_of_memory(),
    ):
        while not slot.lock.acquire(timeout=_QUIET_SECONDS):
            progress(0.0)
        try:
            if not slot.content:
                slot.content.append(work(progress))
        finally:
            slot.lock.release()
    found: T = slot.content[0]
    return found


@contextmanager
def progress_bar(title: str, *, may_be_silent: bool = False) -> Iterator[Progress]:
    """Shown only if the work lasts. Drawing is also where Streamlit ends an outdated run.

    Importing a large library reports nothing for seconds, so such work is announced beforehand.
    """
    place = st.empty()
    if may_be_silent:
        place.html(markup.div("sl pending", markup.small(f"{title} …")))
    start = time.monotonic()
    due, latest = start + _QUIET_SECONDS, 0.0

    def report(done: float) -> None:
        nonlocal start, due, latest
        now = time.monotonic()
        start, latest = now if done < latest else start, done
        if now >= due:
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
