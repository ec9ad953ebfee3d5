"""Opening a `Source`. Each step is kept, so that a correction repeats only the later steps."""

import contextlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from explainers.api.in_memory import in_each_form, read_object
from explainers.api.loading import load_model, with_groups
from explainers.core.errors import DataError, ExplainError, MismatchError, ModelError, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.results import InputKind
from explainers.data.catalogue import QUESTIONS, load_dataset
from explainers.data.dataset import Dataset
from explainers.data.files.assembly import assemble
from explainers.data.files.grid import RawTable
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.reading import read_content, read_path
from explainers.data.files.roles import ColumnRoles, assign_roles
from explainers.data.files.splitting import joined, names_a_file
from explainers.models import catalogue
from explainers.models.catalogue import TrainedModel, is_trained_on_words, models_for
from explainers.models.files.evidence import shares_mapping
from explainers.models.files.loading import Loaded, load_named, load_untrusted
from explainers.models.files.onnx_model import OnnxModel
from explainers.models.files.skops_file import read_skops
from explainers.models.generator import generator
from explainers.models.neural.tensors import is_module
from explainers.models.pixels import SCALINGS
from explainers.models.prompted import prompted
from explainers.project.project import Project, privately
from explainers.project.source import Given, InMemory, SavedData, SavedModel, Source, Upload
from explainers.project.store import Store


class Workspace:
    """Where sources are opened. `own` is the one that its user brought, if any.

    A private workspace is for a visitor's uploads. It opens no path, runs no code, and writes
    nothing to disk. The exceptions are the very files and the very model that the app was started
    with, which a visitor may read and combine in their own way.
    """

    def __init__(self, own: Source | None = None, *, is_private: bool = False) -> None:
        self.own, self.is_private = own, is_private
        store = partial(Store, keeps_failures=is_private)
        self._tables, self._roles, self._datasets = store(3), store(2), store(2)
        self.forget_models()

    def forget_models(self) -> None:
        """Free the models, with all their results. The data stays."""
        store = partial(Store, keeps_failures=self.is_private)
        self._loaded, self._models = store(4), store(6 if self.is_private else 12)
        self._projects = Store(12)

    def table(self, source: Source, progress: Progress = silent) -> RawTable:
        """The cells of the user's file, followed by those of their test file."""
        first, split = self._read(source.data, source, progress), source.split
        # Whatever a saved project says is never a path.
        may_be_path = not isinstance(source.data, SavedData)
        if isinstance(split, Upload | InMemory) or (
            split and may_be_path and self._may_open(split) and names_a_file(split, first)
        ):
            test = self._read(split, source, progress)
            return self._tables.get((first, test), partial(joined, first, test), progress)
        return first

    def _read(self, file: Given | None, source: Source, progress: Progress) -> RawTable:
        def read() -> RawTable:
            if isinstance(file, Upload):
                return read_content(file.name, file.content, source.reading, progress)
            if isinstance(file, InMemory):
                return read_object(file.name, file.value, file.labels)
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
            _data_key(source),
            lambda: assign_roles(self.table(source, progress), source.read_options),
            progress,
        )

    def dataset(self, source: Source, progress: Progress = silent) -> Dataset:
        """The data as our models train on it. A user's model may see it otherwise."""
        if not source.data:
            return load_dataset(source.dataset_name)
        return self._datasets.get(
            _data_key(source), lambda: assemble(self.roles(source, progress)), progress
        )

    def kind(self, source: Source) -> InputKind:
        return (self.roles(source) if source.data else self.dataset(source)).kind

    def loaded(self, source: Source, progress: Progress = silent) -> Loaded | str | None:
        """A user's model, before it has met the data; or else the name of one of ours."""
        model = source.model

        def load() -> Loaded | str:
            if isinstance(model, Upload):
                return load_untrusted(model.name, model.content)
            if isinstance(model, InMemory):
                return Loaded(model.name, model.value, is_file_or_code=True)
            assert model
            if self.is_private and source.prompt:
                raise ModelError("A prompted model can be named only in a terminal or in Python.")
            if self.is_private:
                return load_untrusted(model, progress=progress)
            if source.prompt and source.writes_answers:
                answer = next(iter(source.answers), None)
                writer = generator(model, source.prompt, answer=answer, base_url=source.endpoint)
                return Loaded(model, writer)
            if source.prompt:
                asked = prompted(model, source.prompt, source.answers, base_url=source.endpoint)
                return Loaded(model, asked)
            return load_named(model, progress, trust=source.trust) or model

        if not source.has_own_model:
            return None if model is None else str(model)
        started = self._started_with or Source()
        for each in map(started.choosing, started.models):
            if _model_key(source) == _model_key(each):
                return STARTED_WITH.loaded(each, progress)
        with privately(self.is_private):
            return self._loaded.get(_model_key(source), load, progress)

    def open(self, source: Source, progress: Progress = silent) -> Project:
        def project() -> Project:
            model = with_groups(self._model(source.bare(), progress), source.groups)
            model = self._with_output_settings(model, source, progress)
            return Project(source, model, is_private=self.is_private or not source.may_be_cached)

        if source == self._started_with:
            return STARTED_WITH.open(source, progress)
        return self._projects.get(repr(source), project)

    def _with_output_settings(
        self, model: TrainedModel, source: Source, progress: Progress
    ) -> TrainedModel:
        """A saved project's settings mean for any model what they meant for its first.

        If they cannot, a note says so. Settings that the user has changed are refused instead.
        """
        given = source.output_settings
        saved = source.data.sources[0] if isinstance(source.data, SavedData) else source
        if source.model == saved.model or not (given and saved.output_settings):
            return model.with_output_settings(**given)
        is_as_saved = given == saved.output_settings
        try:
            if None not in (source.decision_threshold, saved.decision_threshold):
                first = self.open(saved, progress).model
                # A threshold that names no class is for the second, and models order theirs freely.
                given = {"threshold_class": first.output_settings.get("threshold_class")} | given
                is_inherited = is_as_saved and source.model not in saved.models
                if is_inherited and first.has_threshold != model.has_threshold:
                    raise SettingsError("Only one of them gives the probabilities of two classes.")
            return model.with_output_settings(**given)
        except ExplainError as error:
            if not is_as_saved:
                raise
            what = "decision threshold" if saved.tolerance is None else "tolerance"
            note = (
                f"The saved {what} of {saved.model_name} is not used for {source.model_name}. "
                f"{error}"
            )
            return replace(model, notes=(note, *model.notes))

    def choosing(self, source: Source, model: Given, progress: Progress = silent) -> Source:
        """`source.choosing(model)`, with the label of the model that the user gave first.

        It also has that model's class mapping, if both call their classes the same, and the
        labels do not contradict it.
        """
        own, chosen = self.own, source.choosing(model)
        is_own = own and (own.data, set(own.models)) == (source.data, set(source.models))
        main = own if own and is_own else source
        scaling = main.scaling_for(model)
        chosen = replace(chosen, reading=main.reading, classes=main.classes, pixel_scaling=scaling)
        if model == main.model:
            return chosen

        def opened(each: Source) -> TrainedModel:
            return self._model(each.bare(), progress)

        first = opened(main)
        if isinstance(first.dataset, OwnDataset) and not chosen.has_own_model:
            # Ours must not learn "pending" as a class that the user's model lacks.
            blank = (*main.reading.blank_labels, *(first.dataset.plan.placeholders or ()))
            chosen = replace(chosen, reading=replace(main.reading, blank_labels=blank))
        unmapped = replace(chosen, classes=())
        candidates = [chosen, unmapped] if main.classes else [chosen]
        if scaling:
            candidates += [replace(each, pixel_scaling=None) for each in candidates]
        if (label := _label_of(first)) is not None:
            reading = replace(chosen.reading, label=label)
            candidates += [replace(each, reading=reading) for each in candidates]

        def fits(each: Source) -> bool:
            with contextlib.suppress(ExplainError):
                second = opened(each)
                is_mapped_right = not each.classes or shares_mapping(second, first)
                return _label_of(second) == label and is_mapped_right
            return False

        chosen = next(filter(fits, candidates[:-1]), candidates[-1])
        if isinstance(source.data, SavedData) and source.data.sources[0].output_settings:
            return chosen
        if chosen.decision_threshold is not None and chosen.threshold_class is None:
            # By default it is for the second class, and the models may order theirs differently.
            with contextlib.suppress(ExplainError):
                if opened(chosen).classes == first.classes[::-1] != first.classes:
                    return replace(chosen, threshold_class=first.classes[1])
        return chosen

    def versus(
        self, source: Source, progress: Progress = silent, model: Given | None = None
    ) -> Project | None:
        """The user's second model, or this one of their others. None if they gave only one.

        An index or a key names the same instance in it as in `open(source)`.
        """
        if not source.versus:
            return None
        first = self.open(source, progress)
        second = self.open(self.choosing(source, model or source.versus[0], progress), progress)
        rows = [getattr(each.dataset, "rows", ()) for each in (first, second)]
        names = f"{first.source.model_name} and {second.source.model_name}"
        if first.dataset.kind != second.dataset.kind or not np.array_equal(rows[0], rows[1]):
            raise ModelError(f"{names} do not take the same instances, so they cannot be compared.")
        if set(first.model.classes) != set(second.model.classes):
            raise ModelError(f"{names} predict different classes, so they cannot be compared.")
        return second

    def open_each(self, source: Source, progress: Progress = silent) -> list[Project]:
        """A project for each of the source's models."""
        first = self.open(source, progress)
        others = (self.versus(source, progress, model) for model in source.versus)
        return [first, *filter(None, others)]

    def models(self, source: Source) -> dict[str, str]:
        """The titles of our models that suit the data, by name. The first is the default."""
        if self.own and self.own.has_own_model:
            # The user's model may make sense of a file that we cannot train on.
            with contextlib.suppress(DataError):
                return models_for(self.dataset(source))
            return {}
        return models_for(self.dataset(source))

    def scalings(self, source: Source) -> dict[str, str]:
        """The titles of the ways to scale pixels, by name, if the model needs one."""
        model = getattr(self.loaded(source), "model", None)
        needs_one = isinstance(model, OnnxModel) and model.scales_pixels
        needs_one |= is_module(model) and bool(source.data) and self.kind(source) == "image"
        return {name: each.title for name, each in SCALINGS.items()} if needs_one else {}

    def takes_written_model(self, source: Source) -> bool:
        """Whether a rule or word weights can be the model."""
        return (
            bool(self.models(source))
            and self.kind(source) == "text"
            and source.task != "regression"
            and not (source.dataset_name == QUESTIONS or source.writes_answers)
        )

    def can_stem(self, source: Source) -> bool:
        return (
            not source.has_own_model
            and is_trained_on_words(str(source.model))
            and self.kind(source) == "text"
        )

    def _model(self, source: Source, progress: Progress) -> TrainedModel:
        def as_saved() -> TrainedModel:
            if not (
                isinstance(data := source.data, SavedData) and (saved := data.model_for(source))
            ):
                return load()
            if saved.learned is None:
                return _noting_change(load(), saved, data.version)
            model = _restored(self.dataset(source, progress), source, saved.learned, progress)
            return _noting_change(model, saved, data.version)

        def load() -> TrainedModel:
            loaded = self.loaded(source, progress)
            data: Dataset | ColumnRoles | None = None
            if source.data and isinstance(loaded, Loaded):
                data = self.roles(source, progress)
            elif source.data or source.dataset:
                data = self.dataset(source, progress)
            failures = []
            for each in _in_each_form(loaded, source.data):
                try:
                    return load_model(data, each, progress=progress, **source.keywords)
                except MismatchError:
                    raise
                except ModelError as error:
                    failures.append(error)
            raise failures[0]

        with privately(self.is_private or not source.may_be_cached):
            return self._models.get(repr(source), as_saved, progress)


def _in_each_form(loaded: Loaded | str | None, data: Given | None) -> list[Loaded | str | None]:
    if isinstance(loaded, Loaded) and isinstance(data, InMemory):
        return [*in_each_form(loaded, data.value)]
    return [loaded]


def _restored(dataset: Dataset, source: Source, learned: bytes, progress: Progress) -> TrainedModel:
    """One of our models from a saved project. It is as little trusted as an upload."""
    name = f"The saved model {source.model}"
    estimator = read_skops(name, learned)
    classes = [] if dataset.quantity else sorted(set(dataset.train.labels))
    try:
        if list(getattr(estimator, "classes_", ())) != classes:
            raise ValueError("it has other classes")
        return catalogue.load_model(
            dataset, str(source.model), stem=source.stem, progress=progress, learned=estimator
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{name} does not fit the project's data: {error}.") from error


def _noting_change(model: TrainedModel, saved: SavedModel, version: str) -> TrainedModel:
    """A later release, or a later library, might read the data or run the model otherwise."""
    now = SavedModel.outputs_of(model)
    if len(now) == len(saved.outputs) and np.allclose(now, saved.outputs, rtol=1e-4, atol=1e-7):
        return model
    note = f"The model no longer predicts quite as it did when Sidelight {version} saved it."
    return replace(model, notes=(note, *model.notes))


def _label_of(model: TrainedModel) -> str | None:
    """The column of a user's table that the model is taken to predict; "" if there is none."""
    data = model.dataset
    if isinstance(data, OwnDataset) and not data.plan.raw.is_folder:
        return data.plan.label or ""
    return None


def _data_key(source: Source) -> str:
    return repr(source.with_model(None).bare())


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
