"""Deciding what each column is for: the label, the text, a feature, or nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from explainers.core.errors import DataError
from explainers.core.results import InputKind
from explainers.data.files.cells import FEW_VALUES
from explainers.data.files.columns import TypedColumn, read_columns
from explainers.data.files.flags import is_id_like, leaks_label
from explainers.data.files.folders import LABEL, TEXT
from explainers.data.files.grid import RawTable
from explainers.data.files.labels import guess_label, guess_quantity, read_labels
from explainers.data.files.options import ReadOptions
from explainers.data.files.spelling import find_name, name_key

if TYPE_CHECKING:
    import pandas as pd

_TEXT_NAMES = (
    "text review sentence tweet message content body comment document post description".split()
)
_SENTENCE_WORDS = 6
_PARAGRAPH_WORDS = 20
_OTHER_COLUMNS = _MOST_NAMES = 3


class LeftOut(Enum):
    """Why a column is not a feature. The value completes the sentence "The column …"."""

    IGNORED = "is ignored"
    ID_LIKE = "looks like an id"
    EMPTY = "is empty"
    FREE_TEXT = "is free text"
    UNUSED = "is not used by the model"


@dataclass(frozen=True, eq=False)
class ColumnRoles:
    """A file's typed columns, and which of them are the label, the text and the features.

    It exists even if no data set can be built from it, so that a user can preview and correct it.
    `left_out` has the reason for each column of a table that is not a feature.
    """

    raw: RawTable
    choices: ReadOptions
    columns: Mapping[str, TypedColumn] = field(repr=False)
    label: str | None
    text_column: str | None
    left_out: Mapping[str, LeftOut]

    @property
    def kind(self) -> InputKind:
        if self.raw.images:
            return "image"
        return "text" if self.text_column and not self.choices.with_columns else "table"

    @property
    def features(self) -> list[str]:
        if self.kind != "table":
            return [self.text_column] if self.text_column else []
        return [
            name
            for name in self.columns
            if name == self.text_column or (name != self.label and name not in self.left_out)
        ]

    @cached_property
    def naming_columns(self) -> list[str]:
        """The ids and names, which label the instances and are never features."""
        spare = (c for n, c in self.columns.items() if n not in (*self.features, self.label))
        names = [c.name for c in spare if is_id_like(c) or _is_named_name(c)]
        return [] if self.raw.is_folder else names[:_MOST_NAMES]

    @cached_property
    def labels(self) -> tuple["pd.Series[Any] | None", list[str]]:
        return read_labels(self.columns[self.label], self.choices) if self.label else (None, [])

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
    given = {find_name("column", name, names): kind for name, kind in options.types.items()}
    text = options.text_column and find_name("column", options.text_column, names)
    label = options.label and find_name("column", options.label, names)
    if label and label == text:
        raise DataError("The label and the text must be two different columns.")
    if raw.is_folder:
        text = TEXT if TEXT in columns else ""
        label = LABEL if label is None and LABEL in columns else label or ""
    if label is None:
        usable = {n: c for n, c in columns.items() if given.get(n) != "ignore"}
        label = (
            guess_quantity(usable) if options.task == "regression" else guess_label(usable, text)
        )
    left_out = {
        name: reason
        for name, column in columns.items()
        if name != label and (reason := _why_left_out(column, given.get(name)))
    }
    if text is None:
        free = [c for n, c in columns.items() if n != label and given.get(n, "text") == "text"]
        text = _guess_text(free, n_features=len(names) - len(left_out) - bool(label))
    return ColumnRoles(raw, options, columns, label or None, text or None, left_out)


def _why_left_out(column: TypedColumn, given: str | None) -> LeftOut | None:
    if given == "ignore":
        return LeftOut.IGNORED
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


def _is_named_name(column: TypedColumn) -> bool:
    """Names of people or firms. A column such as "plan name" repeats its values too often."""
    is_named = name_key(column.name).endswith(("name", "names"))
    return is_named and column.values.nunique() > len(column.values) / 2


def _is_named_text(column: TypedColumn) -> bool:
    return any(word.removesuffix("s") in _TEXT_NAMES for word in name_key(column.name).split())
