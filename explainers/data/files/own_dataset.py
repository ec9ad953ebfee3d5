"""A user's data set, whose instances know where in the file they came from."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from explainers.core.arrays import Ints
from explainers.core.conditions import written
from explainers.core.errors import InputError
from explainers.core.prose import count
from explainers.data.dataset import Dataset
from explainers.data.files.flags import is_named_id
from explainers.data.files.grid import Cell
from explainers.data.files.roles import ColumnRoles

_KEY = re.compile(r"([0-9]{1,12})-([0-9a-f]{8})([0-9a-f]{8})")


@dataclass(frozen=True, eq=False)
class OwnDataset(Dataset):
    """Instance i is row `rows[i]` of the raw table. Without a label column, every label is "".

    A key is a row's number and digests of its id and of its other cells. So it finds the same
    customer in a corrected file, and never another. It depends on the file alone, and does not
    show the id, since links end up in histories and logs. "id:C-17" and "line:17" are keys too.
    """

    plan: ColumnRoles = field(repr=False)
    rows: Ints = field(repr=False)

    @property
    def size(self) -> int:
        """Texts and images without a label are in both splits, and count once."""
        n_test = len(self.test)
        shares_splits = len(self.rows) > n_test and self.rows[0] == self.rows[n_test]
        return n_test if shares_splits else len(self.rows)

    @property
    def n_listed(self) -> int:
        return self.size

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
                raise InputError(f"{self.name} has {count(len(found), 'instance')} named “{name}”.")
        elif parts := _KEY.fullmatch(key):
            return self._with_digests(int(parts[1]), parts[2], parts[3])
        else:
            return super().index_of(key)
        return found[0]

    def names_of(self, index: int) -> dict[str, str]:
        raw, row = self.plan.raw, int(self.rows[index])
        names = {name: written(raw.columns[name][row]) for name in self.plan.naming_columns}
        return names | {raw.place_kind: str(raw.places[row])} | names

    def title_of(self, index: int) -> str:
        raw, row = self.plan.raw, int(self.rows[index])
        names = [written(raw.columns[name][row]) for name in self.plan.naming_columns]
        # An image is listed by its file's name already.
        place = "" if raw.images else f"{raw.place_kind} {raw.places[row]}"
        return " · ".join(filter(None, [*names, place])) or str(index)

    def search(self, query: str) -> list[int]:
        """An id, a name or a place such as "row 17" finds that instance alone."""
        if place := re.fullmatch(r"(?:row|line) *(\d+)", query.strip().casefold()):
            return self._at_place(place[1])
        return self._named(query) or super().search(query)

    @cached_property
    def _listed_rows(self) -> list[int]:
        return list(self.rows[: self.size].tolist())

    def _at_place(self, place: str) -> list[int]:
        places = self.plan.raw.places
        return [at for at, row in enumerate(self._listed_rows) if str(places[row]) == place]

    def _named(self, name: str) -> list[int]:
        columns = [self.plan.raw.columns[each] for each in self.plan.naming_columns]
        wanted = name.strip().casefold()
        return [
            at
            for at, row in enumerate(self._listed_rows)
            if any(written(cells[row]).casefold() == wanted for cells in columns)
        ]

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
        columns = self.plan.raw.columns.items()
        ids = (
            name for name, cells in columns if is_named_id(name) and len(set(cells)) == len(cells)
        )
        return next(ids, None)

    def _digest_of_id(self, row: int) -> str:
        return _digest([self.plan.raw.columns[self._id_column][row]] if self._id_column else [])

    def _digest_of_values(self, row: int) -> str:
        raw = self.plan.raw
        cells = [cells[row] for name, cells in raw.columns.items() if name != self._id_column]
        return _digest(cells, raw.images[row].tobytes() if raw.images else b"")


def _digest(cells: Sequence[Cell], pixels: bytes = b"") -> str:
    content = "\0".join(map(written, cells)).encode(errors="replace") + pixels
    return hashlib.sha256(content).hexdigest()[:8]


def _counts(cells: Sequence[Cell]) -> bool:
    return any(
        all(written(cell) == str(number) for number, cell in enumerate(cells, start))
        for start in (0, 1)
    )
