"""A labelled data set, split once and for all."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from explainers.core.errors import InputError
from explainers.inputs.corpus import Corpus


@dataclass(frozen=True)
class Split:
    instances: tuple[str, ...]
    labels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.instances)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Models learn from `train`. The instances on offer, and accuracy, come from `test`."""

    name: str
    classes: tuple[str, ...]
    train: Split = field(repr=False)
    test: Split = field(repr=False)

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus(self.train.instances)


def corpus_of(dataset: Dataset) -> Corpus:
    return dataset._corpus


def instance_at(dataset: Dataset, index: int) -> str:
    if not 0 <= index < len(dataset.test):
        raise InputError(
            f"There is no test instance {index} in {dataset.name}: "
            f"they are numbered from 0 to {len(dataset.test) - 1}."
        )
    return dataset.test.instances[index]


def digest_of(dataset: Dataset) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for split in (dataset.train, dataset.test):
        for column in (split.instances, split.labels):
            digest.update("\0".join(column).encode(errors="replace"))
    return digest.hexdigest()


def split_dataset(name: str, rows: Iterable[tuple[str, str]]) -> Dataset:
    """Three texts for training to one for testing, without empty or repeated ones.

    Texts are ordered by their hash, which shuffles them alike on every machine.
    """
    labels = {text.strip(): label for text, label in rows if any(map(str.isalnum, text))}
    texts = sorted(
        labels,
        key=lambda text: hashlib.sha1(
            text.encode(errors="replace"), usedforsecurity=False
        ).digest(),
    )
    cut = len(texts) // 4
    test, train = (
        Split(tuple(part), tuple(labels[text] for text in part))
        for part in (texts[:cut], texts[cut:])
    )
    return Dataset(name, tuple(sorted(set(labels.values()))), train, test)
