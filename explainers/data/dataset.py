"""A labelled data set, with a fixed split into training and test."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.conditions import as_label, written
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
    """Models learn from `train`. Accuracy is measured on `test`.

    For regression, `quantity` names the label, whose values are numbers, and there are no classes.
    """

    name: str
    classes: tuple[str, ...]
    train: Split = field(repr=False)
    test: Split = field(repr=False)
    quantity: str | None = field(default=None, kw_only=True)
    # The columns of a table that hold free text.
    text_columns: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def kind(self) -> InputKind:
        if isinstance(self.train.instances, Images):
            return "image"
        return "text" if isinstance(self.train.instances, tuple) else "table"

    @property
    def shares_splits(self) -> bool:
        return False

    def names_of(self, index: int) -> dict[str, str]:
        """What an instance is called in a user's file: its place, and its id and name columns."""
        return {}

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


def instance_count(dataset: Dataset) -> int:
    """Texts and images without a label are in both splits, and count once."""
    return len(dataset.test) + (0 if dataset.shares_splits else len(dataset.train))


def instance_at(dataset: Dataset, index: int) -> Any:
    """The training instances are numbered after the test ones."""
    split, at = _locate(dataset, index)
    return split.instances.iloc[[at]] if dataset.kind == "table" else split.instances[at]


def label_at(dataset: Dataset, index: int) -> str:
    split, at = _locate(dataset, index)
    return split.labels[at]


def first_instances(dataset: Dataset, n: int) -> Any:
    """As a batch, in the order of their numbers."""
    import pandas as pd

    n = min(n, instance_count(dataset))
    pieces = dataset.test.instances[:n], dataset.train.instances[: max(0, n - len(dataset.test))]
    return (
        pd.concat(pieces, ignore_index=True)
        if dataset.kind == "table"
        else [*pieces[0], *pieces[1]]
    )


def _locate(dataset: Dataset, index: int) -> tuple[Split, int]:
    if not 0 <= index < instance_count(dataset):
        raise InputError(
            f"There is no instance {index} in {dataset.name}. Those of the test split are "
            f"numbered from 0 to {len(dataset.test) - 1}, and those for training follow."
        )
    return (
        (dataset.test, index)
        if index < len(dataset.test)
        else (dataset.train, index - len(dataset.test))
    )


def lines_for(instances: Any) -> list[str]:
    """Each instance as text: a text itself, an image's name, or a row's names and values."""
    if not hasattr(instances, "columns"):
        return list(instances.names if isinstance(instances, Images) else instances)
    rows = instances.astype(object).where(instances.notna(), None).to_numpy()
    return [
        ", ".join(
            f"{name} {written(None if value is None else as_label(value))}"
            for name, value in zip(instances, row, strict=True)
        )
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
