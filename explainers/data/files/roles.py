"""Deciding what each column is for: the label, the text, a feature, or nothing."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from explainers.core.errors import DataError
from explainers.core.results import InputKind
from explainers.data.files.cells import FEW_VALUES
from explainers.data.files.columns import TypedColumn, read_columns
from explainers.data.files.flags import is_id_like, is_named_id, leaks_label
from explainers.data.files.folders import LABEL, TEXT
from explainers.data.files.grid import RawTable
from explainers.data.files.labels import (
    evident_label,
    guess_label,
    guess_quantity,
    possible_labels,
    read_labels,
    without_blanks,
)
from explainers.data.files.options import ColumnType, ReadOptions
from explainers.data.files.spelling import find_name, name_key, name_words
from explainers.data.files.splitting import JoinedTable, looks_like_split

if TYPE_CHECKING:
    import pandas as pd

_TEXT_NAMES = (
    "text review sentence tweet message content body comment document post description".split()
)
_PHRASE_WORDS = 4
_SENTENCE_WORDS = 6
_PARAGRAPH_WORDS = 20
_OTHER_COLUMNS = _MOST_NAMES = 3
NO_LABEL = ""


class LeftOut(Enum):
    """Why a column is not a feature. The value completes the sentence "The column …"."""

    IGNORED = "is ignored"
    ID_LIKE = "looks like an id"
    ID = "is an id"
    SPLIT = "is the split"
    EMPTY = "is empty"
    FREE_TEXT = "is free text"
    UNUSED = "is not used by the model"


@dataclass(frozen=True, eq=False)
class ColumnRoles:
    """A file's typed columns, and which of them are the label, the text and the features.

    It exists even if no data set can be built from it, so that a user can preview and correct it.
    `left_out` has the reason for each column of a table that is not a feature. `with_columns`
    says that the text is used together with the other columns. `placeholders` are the label's
    values, such as "pending", for which a user's model has no class; None without such a model.
    `rivals_for_model` are its `rival_labels`, once the label has been guessed for it.
    """

    raw: RawTable
    choices: ReadOptions
    columns: Mapping[str, TypedColumn] = field(repr=False)
    label: str | None
    text_column: str | None
    left_out: Mapping[str, LeftOut]
    with_columns: bool = False
    split_column: str | None = None
    placeholders: tuple[str, ...] | None = None
    rivals_for_model: tuple[str, ...] | None = None

    @property
    def kind(self) -> InputKind:
        if self.raw.images:
            return "image"
        return "text" if self.text_column and not self.with_columns else "table"

    @property
    def features(self) -> list[str]:
        if self.kind != "table":
            return [self.text_column] if self.text_column else []
        return [
            name
            for name in self.columns
            if name == self.text_column or (name != self.label and name not in self.left_out)
        ]

    @property
    def given_types(self) -> dict[str, ColumnType]:
        return _given_types(self.choices, list(self.columns))

    @cached_property
    def ids(self) -> list[str]:
        """The columns that say whose row it is, those with the type id first."""
        if self.raw.is_folder:
            return []
        given, features = self.given_types, self.features
        guessed = [
            name
            for name, column in self.columns.items()
            if given.get(name) in (None, "ignore")
            and name not in (self.label, self.text_column, *self.index)
            # A user's model may have been trained on an id.
            and (name not in features or is_named_id(name))
            and is_id_like(column)
        ]
        return [name for name, kind in given.items() if kind == "id"] + guessed + self._index_ids

    @cached_property
    def index(self) -> list[str]:
        """The columns from a DataFrame's index, unless the user has said what they are."""
        taken = (*self.given_types, self.label, self.text_column, self.split_column)
        return [name for name in self.raw.index_columns if name not in taken]

    @property
    def _index_ids(self) -> list[str]:
        """Of customer and month, only the customer says whose row it is. A region never does."""
        sizes = {name: len(self.columns[name].cells.distinct) for name in self.index}
        fewest = min(FEW_VALUES + 1, len(self.raw.places))
        named = [name for name in sizes if is_named_id(name)]
        varied = sorted((name for name in sizes if sizes[name] >= fewest), key=sizes.__getitem__)
        return named or varied[-1:]

    @cached_property
    def naming_columns(self) -> list[str]:
        """The ids and names, by which instances are listed, found and joined to the file."""
        spare = (c for n, c in self.columns.items() if n not in (*self.features, self.label))
        names = [] if self.raw.is_folder else [c.name for c in spare if _is_named_name(c)]
        return list(dict.fromkeys([*self.ids, *self.index, *names]))[:_MOST_NAMES]

    @cached_property
    def rival_labels(self) -> list[str]:
        """If the label is a doubtful guess, the other columns that could be it, or `NO_LABEL`."""
        if not self.label or self.choices.label is not None or self.raw.is_folder:
            return []
        if self.label in getattr(self.raw, "lacking", ()):
            return []
        if self.rivals_for_model is not None:
            return list(self.rivals_for_model)
        usable = {
            name: column
            for name, column in self.columns.items()
            if name == self.label or name not in (*self.left_out, self.text_column)
        }
        if self.label == evident_label(usable):
            return []
        rivals = possible_labels(usable)
        if self.choices.task == "regression":
            rivals = [name for name in rivals if usable[name].kind == "number"]
        return [name for name in rivals if name != self.label][:_MOST_NAMES]

    @cached_property
    def labels_as_written(self) -> tuple["pd.Series[Any] | None", list[str]]:
        return read_labels(self.columns[self.label], self.choices) if self.label else (None, [])

    @cached_property
    def labels(self) -> tuple["pd.Series[Any] | None", list[str]]:
        """Each row's class, where it has one, and what was assumed."""
        found, notes = self.labels_as_written
        if found is None or not self.label:
            return found, notes
        column = self.columns[self.label]
        found, said = without_blanks(column, found, self.choices, self.placeholders)
        return found, [*notes, *said]

    @cached_property
    def leaks(self) -> list[str]:
        """The features that leak the label."""
        if self.choices.task == "regression":
            return []
        try:
            labels = self.labels[0]
        except DataError:
            return []
        return [
            n for n in self.features if labels is not None and leaks_label(self.columns[n], labels)
        ]


def assign_roles(
    raw: RawTable, options: ReadOptions, columns: Mapping[str, TypedColumn] | None = None
) -> ColumnRoles:
    columns = columns or read_columns(raw, options)
    names = list(columns)
    given = _given_types(options, names)
    text = options.text_column and find_name("column", options.text_column, names)
    label = options.label and find_name("column", options.label, names)
    if label and label == text:
        raise DataError("The label and the text must be two different columns.")
    if raw.is_folder:
        text = TEXT if TEXT in columns else ""
        label = LABEL if label is None and LABEL in columns else label or ""
    split = _split_column(raw, options, columns, taken=(label, text, *given, *raw.index_columns))
    for name in set(raw.index_columns) - {label, text}:
        given.setdefault(name, "id")
    if split and split in (label, text):
        raise DataError("The split cannot be the same column as the label or the text.")
    if label and given.get(label) == "id":
        raise DataError("The label cannot have the type id.")
    if label is None:
        usable = {
            name: column
            for name, column in columns.items()
            if given.get(name) not in ("id", "ignore") and name != split
        }
        label = _guess_label(raw, options, usable, text)
    left_out = {
        name: reason
        for name, column in columns.items()
        if name != label and (reason := _why_left_out(column, given.get(name)))
    } | ({split: LeftOut.SPLIT} if split else {})
    with_columns = bool(options.with_columns)
    if text is None:
        free = [c for n, c in columns.items() if n != label and given.get(n, "text") == "text"]
        n_features = len(names) - len(left_out) - bool(label)
        text = _guess_text(free, n_features)
        if not text and (text := _guess_description(free)) and options.with_columns is None:
            with_columns = n_features > _OTHER_COLUMNS
    return ColumnRoles(
        raw, options, columns, label or None, text or None, left_out, with_columns, split
    )


def _given_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    return {find_name("column", name, names): kind for name, kind in options.types.items()}


def _split_column(
    raw: RawTable,
    options: ReadOptions,
    columns: Mapping[str, TypedColumn],
    taken: Container[object],
) -> str | None:
    if isinstance(raw, JoinedTable) or options.split == "":
        return None
    if options.split:
        return find_name("column", options.split, list(columns))
    return next(
        (n for n, c in columns.items() if n not in taken and looks_like_split(c.cells)), None
    )


def _guess_label(
    raw: RawTable, options: ReadOptions, usable: Mapping[str, TypedColumn], text: str | None
) -> str | None:
    """A test file that lacks one column, as in a competition, shows which is the label."""
    if isinstance(raw, JoinedTable) and len(raw.lacking) == 1 and raw.lacking[0] in usable:
        return raw.lacking[0]
    return guess_quantity(usable) if options.task == "regression" else guess_label(usable, text)


def _why_left_out(column: TypedColumn, given: str | None) -> LeftOut | None:
    if given in ("ignore", "id"):
        return LeftOut.IGNORED if given == "ignore" else LeftOut.ID
    if column.values.isna().all():
        return LeftOut.EMPTY
    if column.kind == "text":
        return LeftOut.FREE_TEXT
    return (
        LeftOut.ID_LIKE
        if given is None
        and (is_id_like(column) or (len(column.values) > FEW_VALUES and _is_named_name(column)))
        else None
    )


def _guess_text(columns: list[TypedColumn], n_features: int) -> str | None:
    """The column to explain as text, if any. Names or short remarks in a table do not qualify."""
    words = [column for column in columns if column.kind in ("text", "category")]
    for column in sorted(words, key=lambda c: (not _is_named_text(c), -c.cells.words)):
        if name_key(column.name) == TEXT:
            return column.name
        if column.kind != "text" and not is_id_like(column):
            continue
        if n_features > _OTHER_COLUMNS:
            is_main = column.cells.words >= _PARAGRAPH_WORDS
        else:
            is_main = _is_named_text(column) or column.cells.words >= _SENTENCE_WORDS
        if is_main or not n_features:
            return column.name
    return None


def _guess_description(columns: list[TypedColumn]) -> str | None:
    """A column named like a text, which most rows fill with a phrase, even a stock one."""
    filled = (
        column
        for column in columns
        if _is_named_text(column)
        and column.cells.words >= _PHRASE_WORDS
        and len(column.cells.distinct) > FEW_VALUES
        and column.values.notna().mean() > 0.5
    )
    longest = max(filled, key=lambda column: column.cells.words, default=None)
    return longest.name if longest else None


def _is_named_name(column: TypedColumn) -> bool:
    """Names of people or firms. A column such as "plan name" repeats its values too often."""
    is_named = name_key(column.name).endswith(("name", "names"))
    return is_named and column.n_values > len(column.values) / 2


def _is_named_text(column: TypedColumn) -> bool:
    return any(word.removesuffix("s") in _TEXT_NAMES for word in name_words(column.name))
