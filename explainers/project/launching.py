"""`launch`: the app on a program's own objects.

The app gets a process of its own. Inside a notebook's, Streamlit would replace `__main__`, close
Matplotlib's figures and change Plotly's colours, and a busy cell would freeze the pages.
"""

import atexit
import contextlib
import dataclasses
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from html import escape
from typing import Any, NamedTuple, Self

from explainers.core.errors import DataError, ExplainError, ModelError, SettingsError, unknown
from explainers.core.progress import Progress, in_notebook, shows_progress, silent
from explainers.core.settings import Setting
from explainers.data.catalogue import DATASETS, entry_of
from explainers.data.dataset import Dataset
from explainers.data.files.folders import LABEL
from explainers.data.files.options import ReadOptions
from explainers.data.files.own_dataset import OwnDataset
from explainers.methods import REGISTRY
from explainers.models.catalogue import TrainedModel, as_model
from explainers.models.files.input_schema import schema_of
from explainers.models.generator import Generator, ScoringFunction
from explainers.models.predictions import Predictions
from explainers.models.stemming import stemmed_words
from explainers.project.relay import Answering, Staying, packed
from explainers.project.saved import is_project, unpacked
from explainers.project.source import Given, InMemory, Source
from explainers.project.workspace import Workspace

_PORT = Setting(1, "Port", "", (), (1, 65535))
_OF_THE_MODEL = (
    "task classes tolerance decision_threshold threshold_class accept_mismatch stem trust "
    "pixel_scaling"
).split()
_FRAME_HEIGHT = 820


class SentModel(NamedTuple):
    """`copy` is None if it cannot be pickled. A copy must give the original's `answers`."""

    name: str
    copy: bytes | None
    answers: Predictions


class Job(NamedTuple):
    """All that the app's process is sent. `data` is pickled, with its label and its options."""

    models: list[SentModel]
    data: bytes
    methods: list[bytes]
    port: int | None
    base_path: str


class App:
    """A running app. Its `url` holds the token that admits a browser."""

    def __init__(self, source: Source, models: Mapping[str, object]) -> None:
        self._source, self.models = source, models
        self.url, self.port, self._shown_url = "", 0, ""
        self._cell, self._is_stopped = _running_cell(), False
        self._job: Future[Job] = Future()
        self._listening: Future[tuple[int, str]] = Future()
        self._staying: list[Staying] = []
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)  # noqa: PTH100
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "explainers.cli.launched"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": paths},
            # Interrupting a cell signals the kernel's whole group of processes.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        _running.add(self)
        self._answering = threading.Thread(target=self._answer, daemon=True)
        self._answering.start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """End the app, and free its port and its memory. Stopping twice does no harm."""
        self._is_stopped = True
        self._job.cancel()
        self._process.kill()
        self._process.wait()
        self._staying = []
        _running.discard(self)

    def wait(self) -> None:
        """Print the link and serve until Ctrl+C. A script must wait, or the app ends with it."""
        print(f"Sidelight is at {self.url}\nPress Ctrl+C to stop it.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            # On Windows, Ctrl+C does not end a wait that has no limit.
            while self._answering.is_alive():
                self._answering.join(0.5)
            if not self._is_stopped:
                self.stop()
                raise ExplainError("The app's process ended, perhaps from lack of memory.")
        self.stop()

    def load_model(
        self, name: str | None, reading: Mapping[str, Any] | None = None, **keywords: Any
    ) -> TrainedModel:
        """One of the `models`, or one of ours, on the app's data. A page's Python starts here.

        `reading` holds options of `load_dataset`, and `keywords` are those of `ex.load_model`.
        """
        source = self._source
        source = source if reading is None else source.with_reading(ReadOptions(**reading))
        model = dict(zip(self.models, source.models, strict=True)).get(name or "", name)
        source = dataclasses.replace(source.with_model(model), **{"groups": (), **keywords})
        return Workspace().open(source).model

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Sidelight at {self.url}>" if self.is_running else "<Sidelight, stopped>"

    def _repr_html_(self) -> str:
        if not self.is_running:
            return "<p>This app has stopped.</p>"
        link = escape(self._shown_url)
        return (
            f'<p><a href="{link}" target="_blank" rel="noreferrer">Open Sidelight in a tab</a>. '
            "Whoever has this link can see the data, until the app or the kernel stops.</p>"
            f'<iframe src="{link}" title="Sidelight" width="100%" height="{_FRAME_HEIGHT}" '
            'allow="clipboard-write" style="border:1px solid #8886;border-radius:.5rem"></iframe>'
        )

    def _start(self, job: Job, staying: list[Staying]) -> None:
        self._staying = staying
        self._job.set_result(job)
        self.port, path = self._listening.result()
        self.url = f"http://127.0.0.1:{self.port}{path}"
        # Behind a proxy, the browser reaches the app at the notebook's own host.
        self._shown_url = path if job.base_path.strip("/") else self.url

    def _answer(self) -> None:
        def model(at: int, method: str, *arguments: object) -> object:
            return getattr(self._staying[at], method)(*arguments)

        incoming, outgoing = self._process.stdout, self._process.stdin
        assert incoming
        assert outgoing
        with contextlib.suppress(OSError), incoming, outgoing:
            Answering(incoming, outgoing).serve(
                {
                    "job": self._job.result,
                    "model": model,
                    "listening": self._listening.set_result,
                    "failed": self._listening.set_exception,
                }
            )
        with contextlib.suppress(InvalidStateError):
            ended = "The app's process ended as it started. Its own message is on standard error."
            self._listening.set_exception(ExplainError(ended))


_running: set[App] = set()
# A forked worker must not stop its parent's apps.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running.clear)


@atexit.register
def _stop_all() -> None:
    for app in list(_running):
        app.stop()


@shows_progress("Preparing the app")
def launch(
    model: object,
    data: object = None,
    *,
    label: object = None,
    port: int | None = None,
    groups: str | Sequence[str] = (),
    base_path: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> App:
    """Open the whole app on a model and its data, and return as soon as it listens.

    `model` is anything that `compare` or `load_model` takes, or a dict of such models by name.
    It may also be the path of a saved project, which brings its data and all its models.
    `data` is a DataFrame, a matrix, texts, images, or what `load_dataset` takes or returns. `label`
    is a column's name or the labels themselves. `groups` and `options` are as in `load_model` and
    `load_dataset`. The app offers every plug-in method that has been defined.

    It listens on 127.0.0.1, and admits only those who have its `url`. `base_path` is where a
    notebook server's proxy shows it, such as "/proxy/{port}"; on JupyterHub that is the default.
    An earlier app is stopped if it has this `port`, or came from an earlier run of this cell.
    """
    port = None if port is None else int(_PORT.check("port", port))
    if base_path is None:
        hub = os.environ.get("JUPYTERHUB_SERVICE_PREFIX")
        base_path = f"{hub.rstrip('/')}/proxy/{{port}}" if hub and in_notebook() else ""
    if not isinstance(base_path, str):
        raise SettingsError(f"base_path must be a path such as /proxy/{{port}}, not {base_path!r}.")
    if isinstance(model, str | os.PathLike) and is_project(path := os.fspath(model)):
        if data is not None:
            raise SettingsError("A saved project brings its own data, so pass no other.")
        model, data = {str(each): str(each) for each in unpacked(Source(data=path)).models}, path
    models = _named(model)
    data = list(data) if isinstance(data, Iterator) else data
    given = _with_defaults(models[0][1], data, label, {"groups": groups, **options})
    if isinstance(model, TrainedModel) and given[0] is model.dataset and _is_trained_here(model):
        # By its name, it is trained again just as it was, and stays apart from its test split.
        models = [(model.name, model.name)]
        given[2]["stem"] = any(
            each is stemmed_words for each in model.pipeline.get_params().values()
        )
    if given[0] is None and schema_of(models[0][1]).kind in ("table", "image"):
        raise DataError("This model does not read texts. Pass its data, as ex.launch(model, data).")
    source = source_of(models, *given)
    # Its process loads its libraries while the models are tried here.
    app = App(source, dict(models))
    try:
        projects = Workspace().open_each(source, progress)
        opened = [(*named, each.model) for named, each in zip(models, projects, strict=True)]
        job = Job(
            [_sent(*each) for each in opened], _packed_data(given), _plugins(), port, base_path
        )
        for earlier in _running - {app}:
            if earlier.port == port or _is_rerun(earlier._cell, app._cell):
                earlier.stop()
        app._start(job, [Staying(value, as_model(trained)) for _, value, trained in opened])
    except BaseException:
        app.stop()
        raise
    return app


def source_of(
    models: Sequence[tuple[str, object]], data: Any, label: object, options: Mapping[str, Any]
) -> Source:
    """The app's process calls this too, with its copies of the objects."""
    options, known = dict(options), [field.name for field in dataclasses.fields(ReadOptions)]
    for option in options.keys() - {*known, *_OF_THE_MODEL, "groups"}:
        raise SettingsError(unknown("option", option, sorted({*known, *_OF_THE_MODEL})))
    # As a number, `classes` cuts a numeric label. As a list, it names a model's classes.
    is_cut = isinstance(options.get("classes"), int)
    wanted = (name for name in _OF_THE_MODEL if not (is_cut and name == "classes"))
    fields = {name: value for name in wanted if (value := options.pop(name, None)) is not None}
    groups, split = options.pop("groups", None), options.pop("split", None)
    if not isinstance(groups, Iterable | None):
        raise SettingsError(f"groups takes the names of columns, not {groups!r}.")
    fields["groups"] = () if groups is None else groups
    fields["classes"] = tuple(map(str, fields.get("classes", ())))
    fields["split"] = None if split is None else _given("the test data", split)
    column, labels = (label, None) if isinstance(label, str) else (None, label)
    name = data if isinstance(data, str) else data.name if _is_catalogue(data) else None
    if data is None or name in DATASETS:
        if label is not None or options:
            what = "label" if label is not None else ", ".join(options)
            raise SettingsError(f"{what} is for data of your own, so pass that as `data`.")
        fields["dataset"] = name
    elif labels is not None and isinstance(data, str | os.PathLike):
        raise SettingsError("For a file, label is the name of one of its columns.")
    else:
        default = "DataFrame" if hasattr(data, "columns") else "Your data"
        fields["data"] = _given(data.name if isinstance(data, Dataset) else default, data, labels)
        column = LABEL if labels is not None else column
    first, *others = (_given(name, model) for name, model in models)
    # A data set that was loaded is read again as it was then.
    reading = data.plan.choices if isinstance(data, OwnDataset) else ReadOptions()
    options |= {} if column is None else {"label": column}
    reading = dataclasses.replace(reading, **options)
    return unpacked(Source(reading=reading, model=first, versus=tuple(others), **fields))


def _given(name: str, value: object, labels: object = None) -> Given:
    is_named = isinstance(value, str | os.PathLike)
    return str(value) if is_named else InMemory(name, value, labels)


def _is_catalogue(data: object) -> bool:
    return isinstance(data, Dataset) and entry_of(data) is not None


def _is_trained_here(model: TrainedModel) -> bool:
    """Whether it is one of ours, trained on a user's data."""
    return isinstance(model.dataset, OwnDataset) and not model.is_own and model.pipeline is not None


def _named(model: object) -> list[tuple[str, object]]:
    if isinstance(model, TrainedModel):
        return [(model.name, model)]
    if isinstance(model, str | os.PathLike):
        return [(str(model), model)]
    if isinstance(model, list | tuple):
        raise ModelError('Give several models by name, as {"old": first, "new": second}.')
    if hasattr(type(model), "columns"):
        raise ModelError("The model comes first, and then its data: ex.launch(model, data).")
    if not isinstance(model, Mapping):
        name = getattr(model, "__name__", type(model).__name__)
        return [("Your function" if name == "<lambda>" else name, model)]
    if not model:
        raise ModelError("The dict of models is empty.")
    return [(str(name), each) for name, each in model.items()]


def _with_defaults(
    model: object, data: object, label: object, options: dict[str, Any]
) -> tuple[object, object, dict[str, Any]]:
    """A model from `load_model` brings its data, its groups and its threshold."""
    if not isinstance(model, TrainedModel):
        return data, label, options
    groups = {"groups": options["groups"] or tuple(model.groups)}
    return (
        model.dataset if data is None else data,
        label,
        {**model.output_settings, **options, **groups},
    )


def _sent(name: str, model: object, opened: TrainedModel) -> SentModel:
    copy = None
    adapter = as_model(opened)
    # A paid model stays here, so that it keeps one cap and one memory of its answers. So does a
    # generator's function, which has no answers yet to check a copy by.
    is_unchecked = isinstance(adapter, Generator) and isinstance(adapter.scorer, ScoringFunction)
    if not (adapter.allowance or is_unchecked):
        with contextlib.suppress(Exception):
            copy = packed(model)
    return SentModel(name, copy, opened.test_predictions)


def _packed_data(given: tuple[object, ...]) -> bytes:
    data, *rest = given
    try:
        return packed((data.name if isinstance(data, Dataset) and entry_of(data) else data, *rest))
    except Exception as error:
        raise DataError(f"The data cannot be copied into the app: {error}.") from error


def _plugins() -> list[bytes]:
    copies = []
    for method in (each for each in REGISTRY if each.is_plugin):
        try:
            copies.append(packed(method))
        except Exception as error:
            warnings.warn(f"The app will lack the method {method.name}: {error}.", stacklevel=4)
    return copies


def _running_cell() -> tuple[object, object]:
    """The id of the notebook's cell, where its editor sends one, and the id of this run of it."""
    request = sys.modules["IPython"].get_ipython().kernel.get_parent() if in_notebook() else {}
    return request.get("metadata", {}).get("cellId"), request.get("header", {}).get("msg_id")


def _is_rerun(earlier: tuple[object, object], now: tuple[object, object]) -> bool:
    return bool(now[0]) and earlier[0] == now[0] and earlier[1] != now[1]
