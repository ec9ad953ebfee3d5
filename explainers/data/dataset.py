"""A labelled data set, with a fixed split into training and test."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.conditions import written
from explainers.core.errors import InputError
from explainers.core.prose import count
from explainers.core.results import InputKind
from explainers.core.showing import Shown
from explainers.data.instances import Collection, Images, collection_of
from explainers.maskers.corpus import Corpus
from explainers.maskers.sampling import scramble
from explainers.maskers.table import Table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Split:
    """`instances` is a tuple of texts, a DataFrame, or a sequence of images as arrays."""

    instances: Any
    labels: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Split of {count(len(self), self.collection.noun)}>"

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def collection(self) -> Collection:
        return collection_of(self.instances)

    @property
    def numbers(self) -> Floats:
        """The labels of a regression data set. A missing one is NaN."""
        return np.array([label or "nan" for label in self.labels], dtype=float)

    def take(self, indices: Ints) -> "Split":
        chosen = indices.tolist()
        labels = tuple(map(self.labels.__getitem__, chosen))
        return Split(self.collection.take(chosen).plain, labels)

    def relabelled(self, names: Mapping[str, str]) -> "Split":
        return Split(self.instances, tuple(names.get(label, label) for label in self.labels))


@dataclass(frozen=True, eq=False)
class Dataset(Shown):
    """Models learn from `train`. Accuracy is measured on `test`.

    For regression, `quantity` names the label, whose values are numbers, and there are no classes.
    An instance has an index, and a key by which links name it. The catalogue never changes, so
    there the key is the index, which counts the test instances first.
    """

    name: str
    classes: tuple[str, ...]
    train: Split = field(repr=False)
    test: Split = field(repr=False)
    quantity: str | None = field(default=None, kw_only=True)
    # The columns of a table that hold free text.
    text_columns: tuple[str, ...] = field(default=(), kw_only=True)
    # What was assumed in reading a user's file, and what was left out.
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    # What its texts are, if they only stand in for a user's, who gave a model and no data.
    stands_in: str | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {count(self.size, self.test.collection.noun)}>"

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent the data without what was cached from it."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def kind(self) -> InputKind:
        return self.test.collection.kind

    @property
    def size(self) -> int:
        return len(self.test) + len(self.train)

    @property
    def n_listed(self) -> int:
        """How many instances, from the first, a user is offered to choose from."""
        return len(self.test)

    @property
    def test_indices(self) -> Ints:
        return np.arange(len(self.test))

    @property
    def train_indices(self) -> Ints:
        return np.arange(len(self.test), self.size)

    @cached_property
    def is_training(self) -> Masks:
        """For each index, whether our models learn from that instance or from a copy of it."""
        return np.arange(self.size) >= len(self.test)

    @cached_property
    def whole(self) -> Split:
        """All the instances, by their indices."""
        instances = self.test.collection.followed_by(self.train.collection).plain
        return Split(instances, self.test.labels + self.train.labels)

    @cached_property
    def collection(self) -> Collection:
        return self.whole.collection

    def relabelled(self, names: Mapping[str, str]) -> Self:
        """With the classes under these other names."""
        return replace(
            self,
            classes=tuple(sorted(names.values())),
            train=self.train.relabelled(names),
            test=self.test.relabelled(names),
        )

    @cached_property
    def reference(self) -> Corpus | Table | Images:
        """The reference data: the training split. A table also has its test rows, held out."""
        if self.stands_in:
            return Corpus(self.train.instances, self.stands_in)
        return self.train.collection.reference(self.test.collection)

    @property
    def table(self) -> Table:
        assert isinstance(self.reference, Table)
        return self.reference

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha1(usedforsecurity=False)
        for split in (self.train, self.test):
            for content in split.collection.contents(split.labels):
                digest.update(content)
        return digest.hexdigest()

    def instance(self, key: str | int, edits: Mapping[str, object] | None = None) -> Any:
        """The instance with this key or index. `edits` are new values for a row's columns."""
        index = self.index_of(str(key))
        return self.collection.edited(index, edits) if edits else self.collection.instance(index)

    def has_column(self, name: str) -> bool:
        """One-hot columns go by the name of the one that they came from."""
        return self.kind == "table" and any(each.name == name for each in self.table.columns)

    def label(self, index: int) -> str:
        return self.whole.labels[index]

    def key_of(self, index: int) -> str:
        return str(index)

    def index_of(self, key: str) -> int:
        """Raises `InputError` if no instance has this key."""
        if re.fullmatch(r"[0-9]{1,12}", key) and int(key) < self.size:
            return int(key)
        if key.startswith(("id:", "line:")):
            raise InputError("Ids and lines name instances only in a file of your own.")
        raise InputError(
            f"There is no instance {key[:40]} in {self.name}. Those of the test split are "
            f"numbered from 0 to {len(self.test) - 1}, and those for training follow."
        )

    def names_of(self, index: int) -> dict[str, str]:
        """What an instance is called in a user's file: its id and name columns, and its place."""
        return {}

    def title_of(self, index: int) -> str:
        """What a list calls an instance."""
        return str(index)

    def lines(self, indices: Sequence[int]) -> list[str]:
        """These instances as text, each after its title."""
        lines = self.collection.take(indices).lines()
        pairs = zip(map(self.title_of, indices), lines, strict=True)
        return [line if title == line else f"{title} · {line}" for title, line in pairs]

    def search(self, query: str) -> list[int]:
        """The listed instance at a place ("row 17") or with an id, or all that hold every word."""
        if place := re.fullmatch(r"(?:row|line) *(\d+( of .+)?)", query.strip(), re.IGNORECASE):
            return self._at_place(place[1])
        if named := self._named(query):
            return named
        # A number must match whole, so that 17 does not find 617.
        patterns = [
            re.compile(rf"(?<![\d.]){word}(?!\d)" if word.isdecimal() else re.escape(word))
            for word in query.casefold().split()
        ]
        lines = enumerate(self._searched_lines)
        return [at for at, line in lines if all(each.search(line) for each in patterns)]

    def _at_place(self, place: str) -> list[int]:
        return [at for at in range(self.n_listed) if str(at) == place]

    def _named(self, name: str) -> list[int]:
        return []

    @cached_property
    def _searched_lines(self) -> list[str]:
        return [line.casefold() for line in self.lines(range(self.n_listed))]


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
