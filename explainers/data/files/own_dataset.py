"""A user's data set, whose instances know where in the file they came from."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from explainers.core.arrays import Ints, Masks
from explainers.core.conditions import written
from explainers.core.errors import InputError
from explainers.core.messages import Flag, Message
from explainers.core.prose import count
from explainers.data.dataset import Dataset, Split
from explainers.data.files import splitting
from explainers.data.files.flags import is_named_id
from explainers.data.files.grid import Cell, in_full
from explainers.data.files.roles import ColumnRoles
from explainers.data.files.spelling import places
from explainers.data.instances import Images
from explainers.maskers.corpus import Corpus
from explainers.maskers.table import Table

_KEY = re.compile(r"([0-9]{1,12})-([0-9a-f]{8})([0-9a-f]{8})")
_FORMATTED = re.compile(r"(\d{1,3}(?:[,.'\s]\d{3})+)|(\d+)\.0")
# With fewer labelled rows, those without a label are needed as reference data.
_ENOUGH_REFERENCE = 100


@dataclass(frozen=True, eq=False, repr=False)
class OwnDataset(Dataset):
    """Instance i is row `rows[i]` of the raw table. A row without a label has the label "".

    Such rows and repeated texts are among the `instances`, but in neither split. `indices` are
    those of the training split and of the test split. Instances with one number in `groups` share
    an id or are copies.

    A key is a row's number and digests of its id and of its other cells. So it finds the same
    customer in a corrected file, and never another. It does not show the id, since links end up in
    histories and logs. "id:C-17" and "line:17" are keys too.
    """

    plan: ColumnRoles = field(repr=False)
    rows: Ints = field(repr=False)
    instances: Split = field(repr=False)
    indices: tuple[Ints, Ints] = field(repr=False)
    groups: Ints | None = field(repr=False)
    has_given_split: bool = field(default=False, kw_only=True)

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def n_listed(self) -> int:
        return self.size

    @property
    def train_indices(self) -> Ints:
        return self.indices[0]

    @property
    def test_indices(self) -> Ints:
        return self.indices[1]

    @cached_property
    def is_training(self) -> Masks:
        """Texts and images without a label are in both splits, and nothing learns from them."""
        groups = np.arange(self.size) if self.groups is None else self.groups
        is_training = np.isin(groups, groups[self.train_indices]) & self._is_labelled
        is_training[self.test_indices] = False
        return is_training

    @cached_property
    def whole(self) -> Split:
        return self.instances

    @cached_property
    def reference(self) -> Corpus | Table | Images:
        groups = None if self.groups is None else self.groups[np.concatenate(self.indices)]
        return self.train.collection.reference(self.test.collection, groups)

    def relabelled(self, names: Mapping[str, str]) -> Self:
        return replace(super().relabelled(names), instances=self.instances.relabelled(names))

    def for_trained_model(self) -> tuple[Self, Ints]:
        """The data set for a model that comes trained, and the indices to test it on.

        Those are all that have a label, with the test split first. The two splits remain as
        reference data: one to search in, and one to check on.
        """
        every = np.concatenate([self.test_indices, self.train_indices, np.arange(self.size)])
        every = every[np.sort(np.unique(every, return_index=True)[1])]
        if not (n_labelled := self._is_labelled.sum()):
            return self, every
        tested = every[self._is_labelled[every]]
        if self.kind == "table" and n_labelled < min(_ENOUGH_REFERENCE, self.size / 2):
            test, train = splitting.every_fourth(every, np.zeros(self.size), self.groups)
            if len(test):
                parts = {"train": self.whole.take(train), "test": self.whole.take(test)}
                return replace(self, indices=(train, test), **parts), tested  # type: ignore[arg-type]
        return self, tested

    @cached_property
    def _is_labelled(self) -> Masks:
        return np.array(list(map(bool, self.instances.labels)))

    def key_of(self, index: int) -> str:
        row = int(self.rows[index])
        return f"{row}-{self._digest_of_id(row)}{self._digest_of_values(row)}"

    def index_of(self, key: str) -> int:
        way, _, name = key.partition(":")
        if way == "line":
            if not (found := self._at_place(name)):
                raise InputError(
                    f"No instance of {self.name} is on line {name}, or it was left out."
                )
        elif way == "id":
            if len(found := self._named(name)) != 1:
                raise InputError(self._not_one(name, found))
        elif parts := _KEY.fullmatch(key):
            return self._with_digests(int(parts[1]), parts[2], parts[3])
        else:
            return super().index_of(key)
        return found[0]

    def names_of(self, index: int) -> dict[str, str]:
        raw, row = self.plan.raw, int(self.rows[index])
        names = {name: in_full(raw.columns[name][row]) for name in self.plan.naming_columns}
        place = {raw.place_kind: str(raw.places[row])}
        if isinstance(raw, splitting.JoinedTable) and not raw.is_folder:
            number, _, file = place[raw.place_kind].partition(" of ")
            place = {raw.place_kind: number, "file": file or raw.name}
        return names | place | names

    def title_of(self, index: int) -> str:
        raw, row = self.plan.raw, int(self.rows[index])
        names = [in_full(raw.columns[name][row]) for name in self.plan.naming_columns]
        place = f"{'' if raw.images else raw.place_kind} {raw.places[row]}".strip()
        return " · ".join(filter(None, [*names, place]))

    @cached_property
    def _listed_rows(self) -> list[int]:
        return list(self.rows.tolist())

    def _at_place(self, place: str) -> list[int]:
        places = self.plan.raw.places
        return [at for at, row in enumerate(self._listed_rows) if str(places[row]) == place]

    def _named(self, name: str) -> list[int]:
        if self.plan.raw.is_folder:
            return self._at_place(name) or self._with_path_ending(name)
        columns = [self.plan.raw.columns[each] for each in self.plan.naming_columns]
        ids = [
            (at, _as_typed(in_full(cells[row])))
            for at, row in enumerate(self._listed_rows)
            for cells in columns
        ]
        wanted = _as_typed(name)
        found = [at for at, each in ids if each == wanted]
        # Ids may differ only in their capitals.
        found = [at for at in found if any(c[self.rows[at]] == name for c in columns)] or found
        if not found and wanted.isdecimal():
            # pandas and spreadsheets show the id 000113 as 113.
            found = [at for at, each in ids if each and each.lstrip("0") == wanted.lstrip("0")]
        return list(dict.fromkeys(found))

    def _with_path_ending(self, name: str) -> list[int]:
        ending, paths = "/" + name.replace("\\", "/"), self.plan.raw.places
        return [at for at, row in enumerate(self._listed_rows) if f"/{paths[row]}".endswith(ending)]

    def _not_one(self, name: str, found: list[int]) -> str:
        raw, said = self.plan.raw, f"{self.name} has {count(len(found), 'instance')} named “{name}”"
        lines = [raw.places[row] for row in sorted(self.rows[found])]
        if isinstance(raw, splitting.JoinedTable) and not raw.is_folder:
            lines = [f"{each} of {raw.name}" if isinstance(each, int) else each for each in lines]
        if found:
            return f"{said}, on {places(raw.place_kind, lines)}."
        advice = Message(" If a column holds the ids, give it the type id", Flag("--type"), ".")
        return Message(f"{said}.", "" if raw.is_folder or self.plan.ids else advice)

    def _with_digests(self, last_row: int, of_id: str, of_values: str) -> int:
        """Look first where the row was when the key was made, which also tells copies apart.

        Ids that only count the rows may have been renumbered, so there the values decide.
        """
        rows, digest_of, wanted = self._listed_rows, self._digest_of_values, of_values
        if self._id_column and not _counts(self.plan.raw.columns[self._id_column]):
            digest_of, wanted = self._digest_of_id, of_id
        if last_row in rows and digest_of(last_row) == wanted:
            return rows.index(last_row)
        for at, row in enumerate(rows):
            if digest_of(row) == wanted:
                return at
        raise InputError(
            f"This {self.collection.noun} is no longer in {self.name}. It was removed or changed, "
            "or it is now left out."
        )

    @cached_property
    def _id_column(self) -> str | None:
        plan, columns = self.plan, self.plan.raw.columns
        typed = [name for name, kind in plan.given_types.items() if kind == "id"]
        # A row has the same key under any index of its DataFrame.
        every = (*typed, *filter(is_named_id, columns), *plan.ids)
        ids = (name for name in every if name not in plan.raw.index_columns)
        return next((name for name in ids if len(set(columns[name])) == len(columns[name])), None)

    def _digest_of_id(self, row: int) -> str:
        return _digest([self.plan.raw.columns[self._id_column][row]] if self._id_column else [])

    def _digest_of_values(self, row: int) -> str:
        raw = self.plan.raw
        naming = (self._id_column, *raw.index_columns)
        cells = [cells[row] for name, cells in raw.columns.items() if name not in naming]
        return _digest(cells, raw.images[row].tobytes() if raw.images else b"")


def _digest(cells: Sequence[Cell], pixels: bytes = b"") -> str:
    content = "\0".join(map(in_full, cells)).encode(errors="replace") + pixels
    return hashlib.sha256(content).hexdigest()[:8]


def _as_typed(name: str) -> str:
    """An id without what a spreadsheet or pandas adds to a number: "1,234,567" and "17.0"."""
    name = name.strip().casefold()
    if number := _FORMATTED.fullmatch(name):
        return re.sub(r"\D", "", number[1] or number[2])
    return name


def _counts(cells: Sequence[Cell]) -> bool:
    return any(
        all(written(cell) == str(number) for number, cell in enumerate(cells, start))
        for start in (0, 1)
    )
