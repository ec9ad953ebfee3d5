"""Finding the label's column, and turning it into classes."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Masks
from explainers.core.conditions import Condition, as_label, written
from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.core.prose import quoted
from explainers.core.units import Unit, day_of_year, measure
from explainers.data.files.cells import FEW_VALUES
from explainers.data.files.columns import TypedColumn
from explainers.data.files.flags import is_id_like
from explainers.data.files.options import ReadOptions
from explainers.data.files.spelling import cited, fold, name_key, name_words

if TYPE_CHECKING:
    import pandas as pd

_LABEL_NAMES = (
    "label labels class target outcome y sentiment polarity diagnosis survived churn churned "
    "species default fraud spam approved liked category"
).split()
# A name with one of these words says what became of a row.
_OUTCOME_WORDS = frozenset(
    "churn churned attrition exited fraud fraudulent default defaulted survived approved decision "
    "converted purchased readmitted cancelled canceled spam outcome diagnosis".split()
)
# So do these, in the last column. Elsewhere they are as likely to be "marital status".
_LAST_WORDS = frozenset("status result response class grade quality risk".split())
_SALE_PRICES = ("saleprice", "salesprice", "sellingprice", "soldprice")
_QUANTITY_NAMES = "target label y price cost rent salary sales revenue rating".split()
# Not "none", "open" or "other", which are as often real classes.
_PLACEHOLDER = re.compile(
    r"(pending|awaiting|not yet)( .*)?|(.* )?pending|no (label|outcome|decision|result)( yet)?"
    r"|unknown|unk|undecided|undetermined|unlabell?ed|missing|ongoing|in progress|t ?b ?[acd]"
    r"|to be (determined|decided|confirmed)|not (known|available|decided|labell?ed)( yet)?"
    r"|n ?a|\?+"
)


def is_placeholder(label: object) -> bool:
    """Whether a label's value may only say that the outcome is not known."""
    return bool(_PLACEHOLDER.fullmatch(" ".join(re.findall(r"[^\W_]+|\?+", fold(label)))))


def named_label(columns: Mapping[str, TypedColumn]) -> str | None:
    """A column whose name says that it is the label."""
    usable = {
        name_key(n): n
        for n, column in columns.items()
        if _could_be_label(column) or (_is_named_label(column) and column.n_values > 1)
    }
    whole = (usable[word] for word in _LABEL_NAMES if word in usable)
    partly = (
        name
        for word in _LABEL_NAMES[:5]
        for key, name in usable.items()
        if key.split()[-1:] == [word] and word != "class"
    )
    return next(itertools.chain(whole, partly), None)


def _is_named_label(column: TypedColumn) -> bool:
    """Even with too many classes, so that the limit is named and no other column is taken."""
    return name_key(column.name) in _LABEL_NAMES[:4] and column.kind in ("category", "verbatim")


def guess_label(columns: Mapping[str, TypedColumn], text_column: str | None) -> str | None:
    if len(columns) < 2:
        return None
    columns = {name: column for name, column in columns.items() if name != text_column}
    return evident_label(columns) or next(iter(possible_labels(columns)), None)


def evident_label(columns: Mapping[str, TypedColumn]) -> str | None:
    """A column whose name leaves little doubt that it is the label."""
    if not columns:
        return None
    if named := named_label(columns):
        return named
    last = list(columns)[-1]
    by_word = (
        name
        for name in reversed(list(columns))
        if (_OUTCOME_WORDS | _LAST_WORDS if name == last else _OUTCOME_WORDS) & {*name_words(name)}
        and _has_few_values(columns[name])
    )
    prices = (
        name
        for name, column in columns.items()
        if "".join(name_words(name)) in _SALE_PRICES and column.kind == "number"
    )
    return next(itertools.chain(by_word, prices), None)


def possible_labels(columns: Mapping[str, TypedColumn]) -> list[str]:
    """Columns with few values, or named like a quantity to predict. The last, then the first."""
    names = list(columns)
    few = [name for name in reversed(names) if _has_few_values(columns[name])]
    quantities = [
        name
        for name in reversed(names)
        if columns[name].kind == "number" and is_named_quantity(name)
    ]
    ends = [
        *(name for name in names[-1:] if name in few or name in quantities),
        *(name for name in names[:1] if name in few),
    ]
    return list(dict.fromkeys([*ends, *few, *quantities]))


def is_named_quantity(name: str) -> bool:
    return not set(name_words(name)).isdisjoint(_QUANTITY_NAMES)


def _has_few_values(column: TypedColumn) -> bool:
    most = min(FEW_VALUES, max(2, len(column.values) / 2))
    return column.n_values <= most and _could_be_label(column)


def possible_quantities(columns: Mapping[str, TypedColumn]) -> list[str]:
    """The columns of numbers that regression could predict."""
    return [
        name
        for name, column in columns.items()
        if column.kind == "number" and column.n_values > 2 and not is_id_like(column)
    ]


def guess_quantity(columns: Mapping[str, TypedColumn]) -> str | None:
    """A column of numbers for regression: one that is named like such a label, or else the last."""
    numbers = {" ".join(name_words(name)): name for name in possible_quantities(columns)}
    named = (
        name for word in _QUANTITY_NAMES for key, name in numbers.items() if word in key.split()
    )
    return next(itertools.chain(named, reversed(numbers.values())), None)


def _could_be_label(column: TypedColumn) -> bool:
    n_values = column.n_values
    is_category = column.kind in ("category", "verbatim")
    fits = column.kind == "number" or (is_category and n_values <= limits.MAX_CLASSES)
    return n_values > 1 and fits


def must_be_cut(column: TypedColumn) -> bool:
    """Whether the column holds a quantity to be binned, as opposed to class numbers."""
    is_named_so = name_key(column.name) in ("label", "labels", "class")
    if column.kind == "number" and is_named_so and (column.values % 1).max() == 0:
        return False
    return column.n_values > FEW_VALUES


def read_labels(column: TypedColumn, options: ReadOptions) -> tuple["pd.Series[Any]", list[str]]:
    """Each row's class as text, where it has one."""
    import pandas as pd

    values, name = column.values, cited(column.name)
    n_values, is_number = column.n_values, column.kind in ("number", "date")
    if options.task == "regression":
        if column.kind != "number":
            raise DataError(
                f"The label {name} does not hold numbers, so regression cannot predict it."
            )
        return values.astype(object).map(lambda v: written(as_label(v)), na_action="ignore"), []
    unit: Unit | None = "date" if column.kind == "date" else None
    wants_cut = bool(options.cuts or options.classes)
    if wants_cut and not is_number:
        raise DataError(f"The label {name} does not hold numbers, so it cannot be cut.")
    if is_number and n_values > 1 and (wants_cut or must_be_cut(column)):
        given = [day_of_year(cut) if unit else cut for cut in options.cuts]
        numbers = pd.Series(measure(values, unit)) if unit else values
        known = numbers[~_is_blank_number(column, options)].dropna()
        cuts = sorted(set(given)) or _equal_cuts(known, options.classes or 2)
        note = Message(
            f"The label {name} is a number, and was cut at "
            f"{' and '.join(written(cut, unit) for cut in cuts)}. "
            "You can predict the number itself",
            Flag("--task regression"),
            ", or choose the number of classes",
            Flag("--classes"),
            " or where to cut",
            Flag("--cut"),
            ".",
        )
        return _cut(column.name, numbers, cuts, unit), [] if options.cuts else [note]
    if n_values > limits.MAX_CLASSES:
        raise DataError(
            Message(
                f"The label {name} has {n_values:,} different values, and there may be "
                f"{limits.MAX_CLASSES} classes at most. Choose another column as the label",
                Flag("--label"),
                ".",
            )
        )
    names = {value: written(as_label(value)) for value in values.dropna().unique()}
    return values.astype(object).map(names), []


def without_blanks(
    column: TypedColumn,
    labels: "pd.Series[Any]",
    options: ReadOptions,
    placeholders: Sequence[str] | None,
) -> tuple["pd.Series[Any]", list[str]]:
    """The labels, without those that the user or their model shows to be none.

    Otherwise "pending" stays a class, since approved, rejected and pending may be the very task.
    """
    if column.kind in ("number", "date"):
        return labels.mask(_is_blank_number(column, options)), []
    classes, chosen = sorted(labels.dropna().unique()), set(map(fold, options.blank_labels))
    blank, notes = [name for name in classes if fold(name) in chosen], []
    if placeholders:
        notes.append(
            f"The model has no class for {quoted(placeholders)}, which is taken to mean that a row "
            "has no label yet."
        )
    doubtful = [name for name in classes if is_placeholder(name) and name not in blank]
    if doubtful and placeholders is None:
        notes.append(
            Message(
                f"In the label, {quoted(doubtful)} is taken as a class. If such rows have no "
                "outcome yet, count it as blank",
                Flag("--blank-label"),
                ".",
            )
        )
    return labels.mask(labels.isin([*blank, *(placeholders or ())])), notes


def _is_blank_number(column: TypedColumn, options: ReadOptions) -> Masks:
    cells, chosen = column.cells, set(map(fold, options.blank_labels))
    if not chosen:
        return np.zeros(len(cells.codes), dtype=bool)
    is_chosen = np.array([fold(written(cell)) in chosen for cell in cells.distinct])
    return np.asarray(is_chosen[cells.codes])


def _equal_cuts(values: "pd.Series[Any]", n_classes: int) -> list[float]:
    """Quantiles taken from the values, so that they print exactly and no class is empty."""
    cuts = np.quantile(values, np.arange(1, n_classes) / n_classes, method="inverted_cdf")
    highest = values[values < values.max()].max()
    return sorted({float(min(cut, highest)) for cut in cuts})


def _cut(
    name: str, numbers: "pd.Series[Any]", cuts: Sequence[float], unit: Unit | None
) -> "pd.Series[Any]":
    bounds = itertools.pairwise([None, *cuts, None])
    names = [str(Condition(name, low, high, unit=unit)) for low, high in bounds]
    return numbers.map(lambda v: names[np.searchsorted(cuts, v)], na_action="ignore")
