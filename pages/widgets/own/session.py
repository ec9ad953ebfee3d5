"""One visitor's uploads, and all that is worked out from them. It lives in memory only."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from explainers.cli import launch
from explainers.core.errors import ExplainError
from explainers.data.dataset import Dataset
from explainers.data.files.options import ReadOptions
from explainers.models.catalogue import TrainedModel
from pages.widgets.own import cookie

T = TypeVar("T")

# The name of a visitor's data set, and of their model, in the URL.
OWN = "own"

_KEPT_SECONDS = 2 * 3600
_KEPT_RESULTS = 150


@dataclass(frozen=True, eq=False)
class Upload:
    name: str
    content: bytes = field(repr=False)


@dataclass(eq=False)
class Brought:
    """What the other pages offer. Its results go when it is replaced."""

    dataset: Dataset
    model: TrainedModel | None
    _results: dict[str, Any] = field(default_factory=dict)

    def kept(self, key: str, make: Callable[[], T]) -> T:
        found: T = self._results.pop(key, None) or make()
        self._results[key] = found
        for oldest in list(self._results)[:-_KEPT_RESULTS]:
            self._results.pop(oldest, None)
        return found


@dataclass(eq=False)
class UploadSession:
    data: Upload | None = None
    choices: ReadOptions = field(default_factory=ReadOptions)
    sheets: tuple[str, ...] = ()
    how: str = "train"
    trained: str | None = None
    model: Upload | None = None
    hub_name: str = ""
    brought: Brought | None = None
    seen: float = 0.0
    _steps: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def step(self, name: str, inputs: object, work: Callable[[], T]) -> T:
        """The work's result or its failure, kept until its inputs change."""
        if name not in self._steps or self._steps[name][0] != inputs:
            try:
                self._steps[name] = inputs, work()
            except ExplainError as error:
                self._steps[name] = inputs, error
        found: T = self._steps[name][1]
        if isinstance(found, ExplainError):
            raise found.with_traceback(None)
        return found

    def start_over(self, data: Upload | None) -> None:
        self.data, self.choices, self.sheets, self.brought = data, ReadOptions(), (), None
        self._steps.clear()

    def change_model(self, model: Upload | None, hub_name: str) -> None:
        self.model, self.hub_name, self.brought = model, hub_name, None
        for name in ("loaded", "adopted"):
            self._steps.pop(name, None)


_desks: dict[str, UploadSession] = {}


def mine() -> UploadSession:
    """An open tab keeps its desk however long it is idle."""
    now, token = time.monotonic(), cookie.visitor()
    for other, idle in list(_desks.items()):
        if now - idle.seen > _KEPT_SECONDS:
            _desks.pop(other, None)
    session: UploadSession = st.session_state.setdefault(
        "desk", _desks.get(token or "") or UploadSession()
    )
    session.seen = now
    if token:
        _desks[token] = session
    return session


def brought() -> Brought | None:
    """The visitor's own, or else what the server was started with."""
    return mine().brought or _served()


def work_on(own: Brought | None) -> None:
    """Says whose data this run of the page uses, so that its results are kept with that data."""
    st.session_state["in view"] = own


def in_view() -> Brought | None:
    own: Brought | None = st.session_state.get("in view")
    return own


@st.cache_resource(show_spinner=False)
def _served() -> Brought | None:
    return Brought(launch.served.dataset, launch.served) if launch.served else None
