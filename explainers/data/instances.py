"""A collection for each kind of input: texts, rows and images.

Each knows how to take, join, describe and digest its instances, so that callers need not ask
which kind it is.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

import numpy as np

from explainers.core.arrays import Ints
from explainers.core.conditions import as_label, written
from explainers.core.errors import InputError
from explainers.core.results import ONE, InputKind
from explainers.maskers.columns import as_objects
from explainers.maskers.corpus import Corpus
from explainers.maskers.image import Pixels
from explainers.maskers.table import Table

if TYPE_CHECKING:
    import pandas as pd

_OPENING = 200


class Collection(ABC):
    """`plain` holds the instances as users meet them: a tuple, a DataFrame or a list of arrays."""

    kind: ClassVar[InputKind]
    noun: ClassVar[str]
    plain: Any

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, indices: Sequence[int]) -> Self: ...

    @abstractmethod
    def followed_by(self, other: Self) -> Self: ...

    @abstractmethod
    def lines(self) -> list[str]:
        """Each instance as text, to list it and to search it by."""

    @abstractmethod
    def reference(self, held_out: Self, groups: Ints | None = None) -> "Corpus | Table | Images":
        """These instances as the reference data of an explanation. See `Table.row_groups`."""

    @property
    @abstractmethod
    def most_tabulated(self) -> int:
        """How many instances a table of predictions may hold."""

    def first(self, n: int) -> Self:
        return self if n >= len(self) else self.take(range(n))

    def instance(self, index: int) -> Any:
        """One instance, as `explain` takes it."""
        return self.plain[index]

    def edited(self, index: int, edits: Mapping[str, object]) -> Any:
        raise InputError(f"Only a row has values to edit, and this is {ONE[self.kind]}.")

    def matches(self, index: int, stored: object) -> bool:
        """False if an instance, as a result stores it, is plainly another than this one."""
        return True

    def batch(self) -> Any:
        """All the instances, as a model takes them."""
        return list(self.plain)

    def frame(self) -> "pd.DataFrame":
        """A row for each instance, for a table on a page."""
        import pandas as pd

        return pd.DataFrame({self.noun.capitalize(): [line[:_OPENING] for line in self.lines()]})

    def strings(self) -> list[str]:
        """All the text that a model gets with each instance."""
        return [""] * len(self)

    def respelled(self, changes: Sequence[Callable[[str], str]]) -> Self:
        """With each instance's change made to its text or its categories."""
        return self

    def mixed(self) -> Any | None:
        """A batch of perturbed instances, on which two models may differ that agree on these."""
        return None

    def contents(self, labels: Sequence[str]) -> Iterator[bytes]:
        """All that the instances and their labels hold, for a digest."""
        yield _joined([*self.lines(), *labels])


class Texts(Collection):
    kind, noun = "text", "text"
    most_tabulated = 5000

    def __init__(self, texts: Iterable[str]) -> None:
        self.plain = tuple(texts)

    def __len__(self) -> int:
        return len(self.plain)

    def take(self, indices: Sequence[int]) -> Self:
        return type(self)(self.plain[index] for index in indices)

    def followed_by(self, other: Self) -> Self:
        return type(self)(self.plain + other.plain)

    def lines(self) -> list[str]:
        return list(self.plain)

    def matches(self, index: int, stored: object) -> bool:
        return str(stored).split() == str(self.plain[index]).split()

    def reference(self, held_out: Self, groups: Ints | None = None) -> Corpus:
        return Corpus(self.plain)

    def strings(self) -> list[str]:
        return list(self.plain)

    def respelled(self, changes: Sequence[Callable[[str], str]]) -> Self:
        return type(self)(change(text) for change, text in zip(changes, self.plain, strict=True))

    def mixed(self) -> list[str]:
        return [" ".join(text.split()[::2]) for text in self.plain]


class Rows(Collection):
    kind, noun = "table", "row"

    def __init__(self, rows: "pd.DataFrame") -> None:
        self.plain = rows

    def __len__(self) -> int:
        return len(self.plain)

    @property
    def most_tabulated(self) -> int:
        return 2_000_000 // len(self.plain.columns)

    def take(self, indices: Sequence[int]) -> Self:
        return type(self)(self.plain.iloc[list(indices)].reset_index(drop=True))

    def followed_by(self, other: Self) -> Self:
        import pandas as pd

        return type(self)(pd.concat([self.plain, other.plain], ignore_index=True))

    def lines(self) -> list[str]:
        rows = self.plain
        return [
            ", ".join(
                f"{name} {written(None if value is None else as_label(value))}"
                for name, value in zip(rows, cells, strict=True)
            )
            for cells in as_objects(rows).to_numpy()
        ]

    def reference(self, held_out: Self, groups: Ints | None = None) -> Table:
        return Table(self.followed_by(held_out).plain, len(self), row_groups=groups)

    def instance(self, index: int) -> "pd.DataFrame":
        return self.batch().iloc[[index]]

    def edited(self, index: int, edits: Mapping[str, object]) -> dict[Any, object]:
        return {**self.instance(index).astype(object).iloc[0].to_dict(), **edits}

    def matches(self, index: int, stored: object) -> bool:
        """By its numbers, since releases differ in how they write categories and dates."""
        numbers = self.instance(index).select_dtypes("number", "timedelta").dropna(axis=1)
        cells = stored if isinstance(stored, Mapping) else {}
        return all(
            math.isclose(cell, column.iloc[0], rel_tol=1e-6)
            for name, column in numbers.items()
            if isinstance(cell := cells.get(name), int | float)
        )

    def batch(self) -> "pd.DataFrame":
        rows: pd.DataFrame = self.plain
        return rows

    def frame(self) -> "pd.DataFrame":
        return self.batch()

    def strings(self) -> list[str]:
        cells = self.batch()[self._text_columns].to_numpy(dtype=object).tolist()
        return ["\n".join(cell for cell in row if isinstance(cell, str)) for row in cells]

    def respelled(self, changes: Sequence[Callable[[str], str]]) -> Self:
        import pandas as pd

        rows = self.batch().copy()
        for name in self._text_columns:
            pairs = zip(changes, rows[name], strict=True)
            cells = [change(cell) if isinstance(cell, str) else cell for change, cell in pairs]
            # By its name alone, a type of categories does not hold on to the old ones.
            rows[name] = pd.Series(cells, rows.index, rows[name].dtype.name)
        return type(self)(rows)

    @property
    def _text_columns(self) -> list[Any]:
        return [name for name, dtype in self.batch().dtypes.items() if dtype.kind == "O"]

    def mixed(self) -> "pd.DataFrame":
        rows, mixed = self.batch(), self.batch().copy()
        for turn, name in enumerate(rows.columns):
            mixed[name] = rows[name].iloc[np.roll(range(len(rows)), turn)].set_axis(rows.index)
        return mixed

    def contents(self, labels: Sequence[str]) -> Iterator[bytes]:
        yield _joined([self.plain.to_csv(), *labels])


class Images(Collection, Sequence[Pixels]):
    """Arrays of RGB bytes, of any sizes, each with a name to list it by."""

    kind, noun = "image", "image"
    most_tabulated = 200

    def __init__(self, arrays: Iterable[Pixels], names: Iterable[str]) -> None:
        self._arrays, self.names = tuple(arrays), tuple(names)

    @property
    def plain(self) -> Self:
        return self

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

    def take(self, indices: Sequence[int]) -> Self:
        return type(self)((self._arrays[i] for i in indices), (self.names[i] for i in indices))

    def followed_by(self, other: Self) -> Self:
        return type(self)(self._arrays + other._arrays, self.names + other.names)

    def lines(self) -> list[str]:
        return list(self.names)

    def reference(self, held_out: Self, groups: Ints | None = None) -> Self:
        return self

    def contents(self, labels: Sequence[str]) -> Iterator[bytes]:
        yield from (image.tobytes() for image in self._arrays)
        yield _joined([*(str(image.shape) for image in self._arrays), *labels])


def collection_of(instances: Any) -> Collection:
    """The collection for a DataFrame, for `Images`, or for a tuple of texts."""
    if isinstance(instances, Collection):
        return instances
    return Rows(instances) if hasattr(instances, "columns") else Texts(instances)


def _joined(lines: Sequence[str]) -> bytes:
    return "\0".join(lines).encode(errors="replace")
