"""One visitor's uploads, and all that is computed from them. It lives in memory only."""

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
class UserData:
    """A visitor's data set and model as the other pages use them, with their cached results."""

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
    options: ReadOptions = field(default_factory=ReadOptions)
    # Whether the options were chosen for the file before, which had these columns.
    options_are_old: bool = False
    columns: set[str] = field(default_factory=set)
    sheets: tuple[str, ...] = ()
    model_source: str = "train"
    trained: str | None = None
    model: Upload | None = None
    hub_name: str = ""
    class_names: tuple[str, ...] | None = None
    user_data: UserData | None = None
    # The URL parameters that open it.
    view: dict[str, str] = field(default_factory=dict)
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
        """The read options stay, since the next file is often a corrected copy of this one."""
        self.data, self.sheets, self.user_data = data, (), None
        self.options_are_old = self.options != ReadOptions()
        self._steps.clear()

    def change_model(self, model: Upload | None, hub_name: str) -> None:
        self.model, self.hub_name, self.user_data = model, hub_name, None
        self.class_names = None
        for name in ("loaded", "attached"):
            self._steps.pop(name, None)


_sessions: dict[str, UploadSession] = {}


def current_session() -> UploadSession:
    """This visitor's session. An open tab keeps it, however long it is idle."""
    now, token = time.monotonic(), cookie.visitor()
    for other, idle in list(_sessions.items()):
        if now - idle.seen > _KEPT_SECONDS:
            _sessions.pop(other, None)
    session: UploadSession = st.session_state.setdefault(
        "upload session", _sessions.get(token or "") or UploadSession()
    )
    session.seen = now
    if token:
        _sessions[token] = session
    return session


def brought() -> UserData | None:
    """The visitor's data and model, or else those that the server was started with."""
    return current_session().user_data or _served()


def work_on(own: UserData | None) -> None:
    """Record whose data this run of the page uses, so that results are cached with that data."""
    st.session_state["in view"] = own


def in_view() -> UserData | None:
    own: UserData | None = st.session_state.get("in view")
    return own


@st.cache_resource(show_spinner=False)
def _served() -> UserData | None:
    return UserData(launch.served.dataset, launch.served) if launch.served else None
