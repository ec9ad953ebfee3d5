"""Opening a `Source`. Each step is kept, so that a correction repeats only the later steps."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from explainers.api.loading import load_model
from explainers.core.errors import DataError, ModelError
from explainers.core.progress import Progress, silent
from explainers.core.results import InputKind
from explainers.data.catalogue import DEFAULT_DATASET, load_dataset
from explainers.data.dataset import Dataset
from explainers.data.files.assembly import assemble
from explainers.data.files.grid import RawTable
from explainers.data.files.reading import read_content, read_path
from explainers.data.files.roles import ColumnRoles, assign_roles
from explainers.data.files.splitting import joined, names_a_file
from explainers.models.catalogue import TrainedModel, is_trained_on_words, models_for
from explainers.models.files.loading import Loaded, load_named, load_untrusted
from explainers.models.prompted import prompted
from explainers.project.project import Project, privately
from explainers.project.source import Source, Upload
from explainers.project.store import Store

T = TypeVar("T")


class Workspace:
    """Where sources are opened. `own` is the one that its user brought, if any.

    A private workspace is for a visitor's uploads. It opens no path, runs no code, and writes
    nothing to disk. The exceptions are the very files and the very model that the app was started
    with, which a visitor may read and combine in their own way.
    """

    def __init__(self, own: Source | None = None, *, is_private: bool = False) -> None:
        self.own, self.is_private = own, is_private
        store = partial(Store, keeps_failures=is_private)
        self._tables, self._roles, self._datasets = store(3), store(1), store(1)
        self.forget_models()

    def forget_models(self) -> None:
        """Free the models, with all their results. The data stays."""
        store = partial(Store, keeps_failures=self.is_private)
        self._loaded, self._models = store(1), store(6 if self.is_private else 12)
        self._projects = Store(12)

    def table(self, source: Source, progress: Progress = silent) -> RawTable:
        """The cells of the user's file, followed by those of their test file."""
        first, split = self._read(source.data, source, progress), source.split
        if isinstance(split, Upload) or (
            split and self._may_open(split) and names_a_file(split, first)
        ):
            test = self._read(split, source, progress)
            return self._tables.get((first, test), partial(joined, first, test), progress)
        return first

    def _read(self, file: str | Upload | None, source: Source, progress: Progress) -> RawTable:
        def read() -> RawTable:
            if isinstance(file, Upload):
                return read_content(file.name, file.content, source.reading, progress)
            if file is None or not self._may_open(file):
                raise DataError("Upload the data. A page cannot open a file by its path.")
            return read_path(Path(file), source.reading, progress)

        started = self._started_with
        if (
            started
            and file in (started.data, started.split)
            and _layout(source) == _layout(started)
        ):
            return STARTED_WITH._read(file, started, progress)
        return self._tables.get((file, _layout(source)), read, progress)

    @property
    def _started_with(self) -> Source | None:
        return STARTED_WITH.own if self.is_private else None

    def _may_open(self, path: str) -> bool:
        if not self.is_private:
            return True
        started = self._started_with
        if not (started and started.data):
            return False
        if path != started.split:
            return path == started.data
        # The name of a column must not become a path under another reading of the file.
        return names_a_file(path, STARTED_WITH._read(started.data, started, silent))

    def roles(self, source: Source, progress: Progress = silent) -> ColumnRoles:
        """What each column of the user's file holds, and is for."""
        return self._roles.get(
            repr(source.with_model(None)),
            lambda: assign_roles(self.table(source, progress), source.read_options),
            progress,
        )

    def dataset(self, source: Source, progress: Progress = silent) -> Dataset:
        """The data as our models train on it. A user's model may see it otherwise."""
        if not source.data:
            return load_dataset(source.dataset or DEFAULT_DATASET)
        return self._datasets.get(
            repr(source.with_model(None)), lambda: assemble(self.roles(source, progress)), progress
        )

    def kind(self, source: Source) -> InputKind:
        return (self.roles(source) if source.data else self.dataset(source)).kind

    def loaded(self, source: Source, progress: Progress = silent) -> Loaded | str | None:
        """A user's model, before it has met the data; or else the name of one of ours."""
        model = source.model

        def load() -> Loaded | str:
            if isinstance(model, Upload):
                return load_untrusted(model.name, model.content)
            assert model
            if self.is_private and source.prompt:
                raise ModelError("A prompted model can be named only in a terminal or in Python.")
            if self.is_private:
                return load_untrusted(model, progress=progress)
            if source.prompt:
                asked = prompted(model, source.prompt, source.answers, base_url=source.endpoint)
                return Loaded(model, asked)
            return load_named(model, progress, trust=source.trust) or model

        if not source.has_own_model:
            return None if model is None else str(model)
        if (started := self._started_with) and _model_key(source) == _model_key(started):
            return STARTED_WITH.loaded(started, progress)
        return self._kept(self._loaded, _model_key(source), load, progress)

    def open(self, source: Source, progress: Progress = silent) -> Project:
        def project() -> Project:
            model = self._model(source.without_output_settings(), progress).with_output_settings(
                tolerance=source.tolerance,
                decision_threshold=source.decision_threshold,
                threshold_class=source.threshold_class,
            )
            return Project(source, model, is_private=self.is_private)

        if source == self._started_with:
            return STARTED_WITH.open(source, progress)
        return self._projects.get(repr(source), project)

    def models(self, source: Source) -> dict[str, str]:
        """The titles of our models that suit the data, by name. The first is the default."""
        if self.own and self.own.has_own_model:
            # The user's model may make sense of a file that we cannot train on.
            with contextlib.suppress(DataError):
                return models_for(self.dataset(source))
            return {}
        return models_for(self.dataset(source))

    def takes_written_model(self, source: Source) -> bool:
        """Whether a rule or word weights can be the model."""
        return (
            bool(self.models(source))
            and self.kind(source) == "text"
            and source.task != "regression"
        )

    def can_stem(self, source: Source) -> bool:
        return (
            not source.has_own_model
            and is_trained_on_words(str(source.model))
            and self.kind(source) == "text"
        )

    def _model(self, source: Source, progress: Progress) -> TrainedModel:
        def load() -> TrainedModel:
            loaded = self.loaded(source, progress)
            data: Dataset | ColumnRoles | None = None
            if source.data and isinstance(loaded, Loaded):
                data = self.roles(source, progress)
            elif source.data or source.dataset:
                data = self.dataset(source, progress)
            return load_model(data, loaded, progress=progress, **source.keywords)

        return self._kept(self._models, repr(source), load, progress)

    def _kept(self, store: Store, key: object, work: Callable[[], T], progress: Progress) -> T:
        with privately(self.is_private):
            return store.get(key, work, progress)


def _layout(source: Source) -> tuple[object, ...]:
    """The options that decide what a file's cells are."""
    options = source.reading
    return options.sheet, options.header_line, options.separator, options.encoding


def _model_key(source: Source) -> tuple[object, ...]:
    return source.model, source.trust, source.prompt, source.answers, source.endpoint


# All visitors share the catalogue's models and their results.
CATALOGUE = Workspace()
# Its `own` is the source that the app was started with.
STARTED_WITH = Workspace()
