"""The two records that hold a user's choices.

URLs, flags, a study's `[source]` and the exported Python are all derived from their fields.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from explainers.core.errors import SettingsError
from explainers.core.results import Label, Task
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET, QUESTIONS, local_files
from explainers.data.files.options import ReadOptions
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.splitting import JoinedTable
from explainers.maskers.text import Span
from explainers.models import code, glass_box
from explainers.models.catalogue import MODEL_NAMES, TrainedModel, is_trained_on_words
from explainers.models.files.pixel_scaling import is_graph_file
from explainers.models.neural import loading

HUB_PREFIX = loading.PREFIX
_CHECKED_OUTPUTS = 20


@dataclass(frozen=True)
class Upload:
    """A file in memory. Two are the same if their names and their digests are."""

    name: str
    content: bytes = field(repr=False, compare=False)
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "digest", hashlib.sha256(self.content).hexdigest())

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class InMemory:
    """A program's own data or model, under a name. No two are the same, whatever they hold.

    Data is a DataFrame, a matrix, texts or images, with `labels` unless a column holds them; or a
    user's data set from `load_dataset`. Nothing that is learned from it is written to disk.
    """

    name: str
    value: Any = field(repr=False, compare=False)
    labels: Any = field(default=None, repr=False, compare=False)
    serial: int = field(default_factory=itertools.count().__next__, init=False)

    def __str__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent the opened project, so it needs only the name."""
        return vars(self) | {"value": None, "labels": None}


# A name, a path, a file's content or an object.
Given: TypeAlias = str | Upload | InMemory


@dataclass(frozen=True)
class Source:
    """Which data, read how, with which model.

    The data is a `dataset` of the catalogue, or a user's `data`: a path or an upload. `model` is
    anything that `load_model` takes by name, or an upload; with a `prompt`, it names a language
    model. Both may also be in memory. `split` is the column that marks the test rows, or the file
    that holds them. `versus` are the user's other models for this data, which `choosing` opens.
    The remaining fields are keywords of `load_model`.
    """

    dataset: str | None = None
    data: Given | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    model: Given | None = None
    prompt: str | None = None
    answers: tuple[str, ...] = ()
    endpoint: str | None = None
    stem: bool = False
    trust: bool = False
    task: Task | None = None
    classes: tuple[str, ...] = ()
    tolerance: float | None = None
    decision_threshold: float | None = None
    threshold_class: str | None = None
    split: Given | None = None
    accept_mismatch: bool = False
    groups: tuple[str, ...] = ()
    versus: tuple[Given, ...] = ()
    pixel_scaling: str | None = None

    def __post_init__(self) -> None:
        held = self.data.value if isinstance(self.data, InMemory) else None
        if isinstance(held, OwnDataset) and self.reading == ReadOptions():
            is_joined = isinstance(held.plan.raw, JoinedTable)
            choices = replace(held.plan.choices, split=None) if is_joined else held.plan.choices
            object.__setattr__(self, "reading", choices)
        # The task and the split are read options too, but they are held only once.
        object.__setattr__(self, "split", self.reading.split if self.split is None else self.split)
        object.__setattr__(self, "task", self.task or self.reading.task)
        object.__setattr__(self, "reading", replace(self.read_options, task=None, split=None))
        # Python's callers give a list, or a single name.
        object.__setattr__(self, "groups", tuple(dict.fromkeys(_names(self.groups))))
        object.__setattr__(self, "classes", _names(self.classes))
        if self.versus and not self.model:
            raise SettingsError("A second model needs a first one to be compared with.")
        if len(set(self.models)) < len(self.models):
            raise SettingsError("The same model is given twice. Give two that differ.")
        if self.dataset and self.data:
            raise SettingsError("Give either --dataset or --data, not both.")
        if (self.prompt is not None or self.answers or self.endpoint) and not (
            self.prompt and self.model
        ):
            raise SettingsError("A language model needs both --model and --prompt.")

    @property
    def read_options(self) -> ReadOptions:
        split = None if self.split is None else str(self.split)
        return replace(self.reading, task=self.task, split=split)

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that `load_model` needs, after the data and the model."""
        positional = "dataset data reading split model prompt answers endpoint versus".split()
        return {name: value for name, value in changed(self).items() if name not in positional}

    @property
    def output_settings(self) -> dict[str, Any]:
        """Those of the tolerance, the threshold and its class that are given."""
        return changed(self, self.without_output_settings())

    @property
    def data_name(self) -> str:
        return PurePath(str(self.data or self.dataset_name)).name or str(self.data)

    @property
    def dataset_name(self) -> str:
        """The catalogue's data set, where there is no `data`."""
        is_generator = self.writes_answers or str(self.model) in DATASETS[QUESTIONS].models
        return self.dataset or (QUESTIONS if is_generator else DEFAULT_DATASET)

    @property
    def model_name(self) -> str:
        """Without the folder of a file."""
        name = str(self.model)
        return PurePath(name).name if PurePath(name).is_absolute() else name

    @property
    def models(self) -> tuple[Given, ...]:
        return (self.model, *self.versus) if self.model else ()

    @property
    def is_in_memory(self) -> bool:
        return isinstance(self.data, InMemory) or isinstance(self.model, InMemory)

    @property
    def writes_answers(self) -> bool:
        """Whether a prompted model's own answer, or a given one, is explained, and no label."""
        return bool(self.prompt) and len(self.answers) < 2

    @property
    def may_be_cached(self) -> bool:
        """A deleted project must leave nothing behind, and objects in memory never reach a disk."""
        return not (self.is_in_memory or isinstance(self.data, SavedData))

    @property
    def saved_as(self) -> str | None:
        """The name of the saved project that this is, unless anything has been changed."""
        data = self.data
        return data.title if isinstance(data, SavedData) and self == data.sources[0] else None

    @property
    def has_own_model(self) -> bool:
        """Whether the model is neither of the catalogue nor written out after its prefix."""
        if self.prompt or isinstance(self.model, Upload | InMemory):
            return True
        return bool(
            self.model and self.model not in MODEL_NAMES and not glass_box.has_prefix(self.model)
        )

    def with_reading(self, options: ReadOptions) -> Self:
        split = self.split if options.split == self.read_options.split else options.split
        return replace(self, reading=options, task=options.task, split=split)

    def with_model(self, model: Given | None) -> Self:
        """The same data with another model, without what was said about this one.

        A saved project's threshold and tolerance are the project's, so they stay.
        """
        kept: dict[str, Any] = {"task": self.task, "split": self.split, "groups": self.groups}
        kept |= self.output_settings if isinstance(self.data, SavedData) else {}
        return type(self)(self.dataset, self.data, self.reading, model, **kept)

    def choosing(self, model: Given) -> Self:
        """With this one of its `models` first. All but the class mapping holds for each."""
        if model == self.model:
            return self
        others = tuple(each for each in self.models if each != model)
        stem = self.stem and is_trained_on_words(str(model))
        scaling = self.scaling_for(model)
        return replace(
            self, model=model, versus=others, classes=(), stem=stem, pixel_scaling=scaling
        )

    def scaling_for(self, model: Given) -> str | None:
        return self.pixel_scaling if model == self.model or is_graph_file(model) else None

    def without_output_settings(self) -> Self:
        return replace(self, tolerance=None, decision_threshold=None, threshold_class=None)

    def bare(self) -> Self:
        """Only what the first model is made from."""
        return replace(self.without_output_settings(), groups=(), versus=())

    def inputs(self) -> list[Path]:
        """The files and folders that may be read, which no output may replace."""
        paths = [Path(str(self.data))] if self.data else local_files()
        paths += [Path(self.data.file)] if isinstance(self.data, SavedData) else []
        paths += [Path(str(self.split))] if self.split else []
        for model in (each for each in self.models if isinstance(each, str)):
            paths.append(Path(model.removeprefix(HUB_PREFIX)))
            if reference := code.REFERENCE.fullmatch(model):
                module = reference["module"]
                paths += [Path(module), Path(f"{module.replace('.', '/')}.py")]
        # Path.expanduser would raise on a glass-box rule that starts with a tilde.
        return [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111


class SavedModel(NamedTuple):
    """`source` lacks the data. `learned` is a skops file, for a model that we trained."""

    source: Source
    learned: bytes | None
    outputs: tuple[float, ...]

    @staticmethod
    def outputs_of(model: TrainedModel) -> tuple[float, ...]:
        return tuple(np.nan_to_num(model.test_outputs[:_CHECKED_OUTPUTS]).tolist())


@dataclass(frozen=True, kw_only=True)
class SavedData(Upload):
    """The data of a saved project, with the models that were saved beside it.

    `file` is the project's path or name, `title` its name without the ending, and `version` that
    of the Sidelight which saved it.
    """

    file: str = field(repr=False, compare=False)
    title: str
    whole_digest: str
    version: str = field(repr=False, compare=False)
    models: tuple[SavedModel, ...] = field(repr=False, compare=False)

    @property
    def sources(self) -> list[Source]:
        """The project as it was saved, and then with each of its other models first."""
        every = [each.source.models[0] for each in self.models]
        return [
            replace(each.source, data=self, versus=(*every[:at], *every[at + 1 :]))
            for at, each in enumerate(self.models)
        ]

    def model_for(self, source: Source) -> SavedModel | None:
        """None if the source has another model, or reads the data in another way."""
        wanted = replace(source.bare(), data=None)
        return next((each for each in self.models if each.source.bare() == wanted), None)

    def amended(self, given: Source) -> Source:
        """The project with all that `given` says. A model may be named as it was saved."""
        source, saved = self.sources[0], {str(each.model): each for each in self.sources[::-1]}
        if given.model:
            others = (saved[str(m)].models[0] if m in saved else m for m in given.versus)
            source = (
                saved[str(given.model)] if given.model in saved else source.with_model(given.model)
            )
            source = replace(source, versus=tuple(others))
        reading = changed(given.reading)
        reading["types"] = {**source.reading.types, **given.reading.types}
        said = {k: v for k, v in changed(given).items() if k not in ("data", "model", "versus")}
        said["reading"] = replace(source.reading, **reading)
        return replace(source, **said)

    def amendments(self, source: Source) -> Source | None:
        """What to give to `amended` for this source, with the project's file as the data.

        None if that cannot be said, as when a correction has been taken back.
        """
        given = Source(data=PurePath(self.file).name)
        if source.models != self.sources[0].models and source.model:
            given = replace(given, model=str(source.model), versus=tuple(map(str, source.versus)))
        with contextlib.suppress(SettingsError):
            base = self.amended(given)
            said = {k: v for k, v in changed(source, base).items() if k not in ("model", "versus")}
            said["reading"] = ReadOptions(**changed(source.reading, base.reading))
            given = replace(given, **said)
            if self.amended(given) == source and not isinstance(given.split, Upload):
                return given
        return None


@dataclass(frozen=True)
class View:
    """What is asked of a project.

    The instance is the data set's with the key `instance` and these `edits`, or else a user's own
    `text` or `image`. The remaining fields are keywords of `compare`. Each method's `settings` are
    held as text, which a method reads as it would read a number or a list.
    """

    instance: str | None = None
    edits: Mapping[str, Label | None] = field(default_factory=dict)
    text: str | None = None
    image: str | Upload | None = None
    target: str | None = None
    units: str | None = None
    protect: tuple[str | Span, ...] = ()
    span: Span | None = None
    segments: str | None = None
    fill: str | None = None
    methods: tuple[str, ...] = ()
    seed: int = 0
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Views that ask the same are made equal, since a project stores results under them."""
        words = filter(None, map(str.strip, (self.segments or "").split(":")))
        normal: dict[str, object] = {
            "edits": dict(sorted(self.edits.items())),
            "protect": tuple(sorted(self.protect, key=lambda each: not isinstance(each, str))),
            "segments": ":".join(sorted(words, key=str.isdecimal)) or None,
            "settings": {
                method: {name: as_text(own[name]) for name in sorted(own)}
                for method, own in sorted(self.settings.items())
                if own
            },
        }
        if self.is_own:
            normal |= {"instance": None, "edits": {}}
        for name, value in normal.items():
            object.__setattr__(self, name, value)

    @property
    def is_own(self) -> bool:
        """Whether the instance is the user's own, and not the data set's."""
        return self.text is not None or self.image is not None

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that `compare` needs, after the model and the instance."""
        positional = ("instance", "edits", "text", "image")
        return {name: value for name, value in changed(self).items() if name not in positional}

    def of_problem(self) -> Self:
        """What all the methods share."""
        return replace(self, methods=(), seed=0, settings={})


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def changed(record: Any, usual: Any = None) -> dict[str, Any]:
    """A record's fields whose values are not the default, or not those of `usual`, by name."""
    usual = usual or type(record)()
    values = ((each.name, getattr(record, each.name)) for each in dataclasses.fields(record))
    return {name: value for name, value in values if value != getattr(usual, name)}


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "inf" if value == math.inf else json.dumps(value, ensure_ascii=False)
