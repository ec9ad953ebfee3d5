"""An instance with several fields: a pair of texts, or a row with free text beside other columns.

A result stores it as one text with a line for each field, so that the figures for texts show it.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.capabilities import Capability
from explainers.core.conditions import written
from explainers.core.errors import InputError, SettingsError
from explainers.core.prose import quoted
from explainers.core.results import Part
from explainers.maskers.base import Masker
from explainers.maskers.spans import cutting_settings, text_masker
from explainers.maskers.table import MISSING, Row, Table
from explainers.maskers.text import Text, TextMasker
from explainers.maskers.tokens import WORD

if TYPE_CHECKING:
    import pandas as pd

# A column is free text if its values have this many words on average, and seldom repeat.
_WORDS, _DISTINCT_SHARE, _FEWEST_TEXTS = 4, 0.5, 8


class Field(NamedTuple):
    """A text has a `masker`. A column is one part, with the value `hidden` when it is hidden.

    A field with neither never changes.
    """

    name: str
    value: str
    masker: TextMasker | None = None
    hidden: str | None = None


class CompositeMasker(Masker):
    """The parts of all the fields, in their order. Every method hides them alike."""

    kind, unit, noun = "text", "part", "instance"
    capabilities = frozenset({Capability.MASKS})

    def __init__(self, fields: Sequence[Field], given: Mapping[str, Any]) -> None:
        self.fields = fields
        self._slices: list[slice] = []
        found: list[tuple[str, Part]] = []
        start = 0
        for field in fields:
            start += len(field.name) + 2
            own = field.masker.parts if field.masker else ()
            if field.hidden is not None:
                own = (Part(f"{field.name} = {field.value}", (), ((0, len(field.value)),)),)
            self._slices.append(slice(len(found), len(found) + len(own)))
            for part in own:
                spans = tuple((start + a, start + b) for a, b in part.spans)
                found.append((field.name, Part(part.label, (len(found),), spans)))
            start += len(field.value) + 1
        if not found:
            raise InputError("There are no words to explain in this instance.")
        copies = Counter(part.label for _, part in found)
        self._parts = tuple(
            Part(f"{part.label} ({name})", part.positions, part.spans)
            if copies[part.label] > 1
            else part
            for name, part in found
        )
        self.size = len(found)
        self.batch_size = min((f.masker.batch_size for f in fields if f.masker), default=5000)
        self.settings = {name: given[name] for name in ("units", "protect") if name in given}
        self.settings |= cutting_settings(self.texts)
        self.name = repr([self.settings, [field.hidden for field in fields]])

    @property
    def parts(self) -> tuple[Part, ...]:
        return self._parts

    @property
    def instance(self) -> str:
        return "\n".join(f"{field.name}: {field.value}" for field in self.fields)

    @property
    def texts(self) -> Sequence[Text]:
        return [field.masker.text for field in self.fields if field.masker]

    @abstractmethod
    def render(self, samples: Masks, draws: Bits | None = None) -> Any: ...

    @abstractmethod
    def with_texts(self, texts: Sequence[list[str]]) -> Any:
        """A batch of the instance, given a list of strings in place of each of its `texts`."""

    def stored_sample(self, sample: Masks, draws: Bits | None = None) -> str:
        values = (self._values(at, sample)[0] for at in range(len(self.fields)))
        return "\n".join(f"{f.name}: {v}" for f, v in zip(self.fields, values, strict=True))

    def replacement(self, position: int, draw: int) -> str | None:
        pairs = zip(self.fields, self._slices, strict=True)
        return next(field.hidden for field, some in pairs if position < some.stop)

    def _values(self, at: int, masks: Masks) -> list[str]:
        """One field as text, for each mask."""
        field, own = self.fields[at], masks[:, self._slices[at]]
        if field.masker:
            return field.masker.render(np.ascontiguousarray(own))
        return [field.value if kept.all() else str(field.hidden) for kept in own]


class TextsMasker(CompositeMasker):
    """The model gets a list of tuples of texts."""

    def __init__(self, texts: Sequence[str], given: Mapping[str, Any]) -> None:
        fields = [_text_field(f"text {n}", text, given) for n, text in enumerate(texts, start=1)]
        super().__init__(fields, given)
        self.settings = {**self.settings, "fields": list(texts)}

    def render(self, samples: Masks, draws: Bits | None = None) -> list[tuple[str, ...]]:
        return list(
            zip(*(self._values(at, samples) for at in range(len(self.fields))), strict=True)
        )

    def with_texts(self, texts: Sequence[list[str]]) -> list[tuple[str, ...]]:
        given = iter(texts)
        columns = [next(given) if f.masker else [f.value] * len(texts[0]) for f in self.fields]
        return list(zip(*columns, strict=True))


class RowWithTextMasker(CompositeMasker):
    """A hidden word is deleted, and a hidden column takes its typical value in the data."""

    def __init__(self, row: Row, text_columns: Sequence[int], given: Mapping[str, Any]) -> None:
        self.row, self._typical = row, _typical_values(row.table)
        fields = []
        for j, (name, value) in enumerate(row.cells.items()):
            if j in text_columns and isinstance(value, str):
                fields.append(_text_field(name, value, given))
            else:
                typical = written(row.columns[j].label(float(self._typical[j])))
                is_fixed = j in row.unread or j in text_columns
                fields.append(
                    Field(name, written(value) or " ", None, None if is_fixed else typical)
                )
        super().__init__(fields, given)
        self.text_columns = names = [row.columns[j].name for j in text_columns]
        self.settings = {**self.settings, "text_columns": names, "fields": row.cells}
        self.notes = (f"The text in {quoted(names)} is explained by its parts.",)
        if any(field.hidden is not None for field in fields):
            self.notes += (
                "A hidden column takes its median or commonest value in the data, so a column "
                "that has this value here gets no weight.",
            )

    def render(self, samples: Masks, draws: Bits | None = None) -> "pd.DataFrame":
        kept = np.column_stack([samples[:, some].all(axis=1) for some in self._slices])
        texts = [self._values(at, samples) for at, f in enumerate(self.fields) if f.masker]
        return self._frame(np.where(kept, self.row.values, self._typical), texts)

    def with_texts(self, texts: Sequence[list[str]]) -> "pd.DataFrame":
        return self._frame(np.tile(self.row.values, (len(texts[0]), 1)), texts)

    def _frame(self, values: Floats, texts: Sequence[list[str]]) -> "pd.DataFrame":
        import pandas as pd

        rows = self.row.frame(values)
        columns = [c for c, f in zip(self.row.columns, self.fields, strict=True) if f.masker]
        for column, strings in zip(columns, texts, strict=True):
            dtype = object if column.dtype == "category" else column.dtype
            rows[column.key] = pd.Series(strings, dtype=dtype)
        return rows


def free_text_columns(table: Table) -> list[int]:
    def is_text(levels: Sequence[object]) -> bool:
        if len(levels) < max(_FEWEST_TEXTS, _DISTINCT_SHARE * len(table.values)):
            return False
        words = [len(level.split()) if isinstance(level, str) else 0 for level in levels[:200]]
        return bool(np.mean(words) >= _WORDS)

    return [j for j, c in enumerate(table.columns) if c.kind == "category" and is_text(c.levels)]


def _text_field(name: str, text: str, given: Mapping[str, Any]) -> Field:
    protect = given.get("protect", ())
    protect = [protect] if isinstance(protect, str) else list(protect)
    if not all(isinstance(each, str) for each in (given.get("units", ""), *protect)):
        raise SettingsError(
            "Spans of your own apply to one text, and this instance has several fields."
        )
    own = {"units": given.get("units", "words"), "protect": [p for p in protect if p in text]}
    own |= {name: given[name] for name in given.keys() & {"marks", "spellings"}}
    has_parts = WORD.search(text) or any(each[0] in own.get("marks", ()) for each in text.split())
    return Field(name, text, text_masker(text, own) if has_parts else None)


def _typical_values(table: Table) -> Floats:
    typical = np.full(len(table.columns), MISSING)
    for j, column in enumerate(table.columns):
        if len(values := table.present(j)):
            is_category = column.kind == "category"
            typical[j] = (
                np.bincount(values.astype(int)).argmax()
                if is_category
                else values[len(values) // 2]
            )
    return typical
