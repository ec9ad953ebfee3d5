"""A labelled data set, with a fixed split into training and test."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.conditions import written
from explainers.core.errors import InputError
from explainers.core.results import InputKind
from explainers.maskers.corpus import Corpus
from explainers.maskers.image import Pixels
from explainers.maskers.sampling import scramble
from explainers.maskers.table import Table

if TYPE_CHECKING:
    import pandas as pd


class Images(Sequence[Pixels]):
    """Arrays of RGB bytes, of any sizes, each with a name to list it by."""

    def __init__(self, arrays: Iterable[Pixels], names: Iterable[str]) -> None:
        self._arrays, self.names = tuple(arrays), tuple(names)

    def __len__(self) -> int:
        return len(self._arrays)

    @overload
    def __getitem__(self, index: int) -> Pixels: ...
    @overload
    def __getitem__(self, index: slice) -> "Images": ...
    def __getitem__(self, index: int | slice) -> "Pixels | Images":
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        return self._arrays[index]

    def take(self, rows: Sequence[int]) -> "Images":
        return Images((self._arrays[row] for row in rows), (self.names[row] for row in rows))


@dataclass(frozen=True, eq=False)
class Split:
    """`instances` is a tuple of texts, a DataFrame, or a sequence of images as arrays."""

    instances: Any
    labels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def numbers(self) -> Floats:
        """The labels of a regression data set."""
        return np.array(self.labels, dtype=float)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Models learn from `train`. The instances to explain, and accuracy, come from `test`.

    For regression, `quantity` names the label, whose values are numbers, and there are no classes.
    """

    name: str
    classes: tuple[str, ...]
    train: Split = field(repr=False)
    test: Split = field(repr=False)
    quantity: str | None = field(default=None, kw_only=True)

    @property
    def kind(self) -> InputKind:
        if isinstance(self.train.instances, Images):
            return "image"
        return "text" if isinstance(self.train.instances, tuple) else "table"

    @cached_property
    def _reference(self) -> Corpus | Table | Images:
        if isinstance(self.train.instances, Images):
            return self.train.instances
        if self.kind == "text":
            return Corpus(self.train.instances)
        import pandas as pd

        return Table(pd.concat([self.train.instances, self.test.instances]), len(self.train))


def reference_of(dataset: Dataset) -> Corpus | Table | Images:
    """The reference data: the training split. A table also has its test rows, held out."""
    return dataset._reference


def table_of(dataset: Dataset) -> Table:
    table = dataset._reference
    assert isinstance(table, Table)
    return table


def batch_of(instances: Any) -> Any:
    """Instances as a model takes them."""
    return instances if hasattr(instances, "columns") else list(instances)


def instance_at(dataset: Dataset, index: int) -> Any:
    if not 0 <= index < len(dataset.test):
        raise InputError(
            f"There is no test instance {index} in {dataset.name}: "
            f"they are numbered from 0 to {len(dataset.test) - 1}."
        )
    instances = dataset.test.instances
    return instances.iloc[[index]] if dataset.kind == "table" else instances[index]


def lines_for(instances: Any) -> list[str]:
    """Each instance as text: a text itself, an image's name, or a row's names and values."""
    if not hasattr(instances, "columns"):
        return list(instances.names if isinstance(instances, Images) else instances)
    rows = instances.astype(object).where(instances.notna(), None).to_numpy()
    return [
        ", ".join(f"{name} {written(value)}" for name, value in zip(instances, row, strict=True))
        for row in rows
    ]


def digest_of(dataset: Dataset) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for split in (dataset.train, dataset.test):
        lines = [split.instances.to_csv()] if dataset.kind == "table" else split.instances
        if dataset.kind == "image":
            for image in split.instances:
                digest.update(image.tobytes())
            lines = [str(image.shape) for image in split.instances]
        digest.update("\0".join([*lines, *split.labels]).encode(errors="replace"))
    return digest.hexdigest()


def split_texts(name: str, rows: Iterable[tuple[str, str]]) -> Dataset:
    """Three texts for training to one for testing, without empty or repeated ones.

    Texts are ordered by their hash, which shuffles them alike on every machine.
    """
    labels = {text.strip(): label for text, label in rows if any(map(str.isalnum, text))}
    texts = tuple(sorted(labels, key=_hash))
    return _split(name, texts, tuple(labels[text] for text in texts))


def split_table(name: str, table: "pd.DataFrame", labels: "pd.Series[Any]") -> Dataset:
    """Labels that are floats make a regression data set."""
    order = scramble(np.arange(1, len(table) + 1, dtype=np.uint64)).argsort()
    rows = table.iloc[order].reset_index(drop=True)
    if labels.dtype.kind != "f":
        return _split(name, rows, tuple(labels.iloc[order]))
    dataset = _split(name, rows, tuple(map(written, labels.iloc[order].tolist())))
    return replace(dataset, classes=(), quantity=str(labels.name))


def _split(name: str, instances: Any, labels: tuple[str, ...]) -> Dataset:
    cut = len(labels) // 4
    train, test = Split(instances[cut:], labels[cut:]), Split(instances[:cut], labels[:cut])
    return Dataset(name, tuple(sorted(set(labels))), train, test)


def _hash(text: str) -> bytes:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).digest()
