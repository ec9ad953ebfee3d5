"""A user's data set: the rows that can be used, split for training and testing."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Ints, Masks
from explainers.core.errors import DataError, InputError
from explainers.core.prose import count, quoted
from explainers.data.dataset import Dataset, Images, Split, instance_at
from explainers.data.files.columns import notes_on
from explainers.data.files.roles import EMPTY, FREE_TEXT, ID_LIKE, ColumnRoles
from explainers.data.files.spelling import MISSING, cited, fold, places
from explainers.maskers.sampling import scramble

if TYPE_CHECKING:
    import pandas as pd

_TEST_EVERY = 4
_LEAST_ROWS = 8
_ADVICE = {
    ID_LIKE: " To use a column, give it a type (--type).",
    FREE_TEXT: " To explain a text, choose its column (--text-column).",
    EMPTY: "",
}


@dataclass(frozen=True, eq=False)
class OwnDataset(Dataset):
    """`notes` says what was assumed and left out. Without a label, each one is "".

    Test instance i is row `rows[i]` of the plan's sheet, and the training rows follow.
    """

    notes: tuple[str, ...]
    plan: ColumnRoles = field(repr=False)
    rows: Ints = field(repr=False)

    def place_of(self, index: int) -> str:
        """Where a test instance stands in the file."""
        return f"{self.plan.sheet.unit} {self.plan.sheet.places[int(self.rows[index])]}"

    def on_line(self, line: int) -> Any:
        """The instance on a line of the file, whichever split it is in."""
        lines = self.plan.sheet.places
        found = self.rows == (lines.index(line) if line in lines else -1)
        if not found.any():
            raise InputError(f"No instance of {self.name} is on line {line}, or it was left out.")
        at = int(found.argmax())
        if at < len(self.test):
            return instance_at(self, at)
        return instance_at(replace(self, test=self.train), at - len(self.test))


def assemble(plan: ColumnRoles, table: "pd.DataFrame | None" = None) -> OwnDataset:
    """`table` holds the plan's features as a user's model wants them."""
    used = [plan.columns[name] for name in (*plan.features, plan.label) if name]
    for column in used:
        if column.doubt:
            raise DataError(column.doubt)
    found, label_notes = plan.labels
    typed = notes_on(column for column in used if column.name != plan.text_column)
    notes = [*plan.sheet.notes, *_roles(plan), *typed, *label_notes]
    keep = np.ones(len(plan.sheet.places), dtype=bool)

    def leave_out(which: Masks, why: str) -> None:
        if rows := np.flatnonzero(which & keep).tolist():
            where = places(plan.sheet.unit, (plan.sheet.places[row] for row in rows))
            notes.append(f"Left out {where}: {why}.")
            keep[rows] = False

    labels = np.full(len(keep), "", dtype=object)
    if found is not None:
        leave_out(found.isna().to_numpy(), "no label")
        labels = found.to_numpy(dtype=object)
    instances: Any = _instances(plan) if table is None else table
    if plan.kind == "text":
        for which, why in _unusable_texts(instances, labels, keep):
            leave_out(which, why)
    elif plan.kind == "table" and found is None:
        leave_out(instances.isna().all(axis=1).to_numpy(), "no values")
    least = _LEAST_ROWS if plan.kind == "table" else 1
    if keep.sum() < least:
        lacking = (
            f"{plan.sheet.name} has {count(int(keep.sum()), 'usable row')}, and needs {least}."
        )
        raise DataError(lacking if keep.all() else f"{lacking} {notes[-1]}")
    test, train = _split(np.flatnonzero(keep), labels)
    if found is not None and not len(test):
        notes.append("No class has a second instance, so the training instances are also the test.")
    if not len(test) or (found is None and plan.kind != "table"):
        test = train = np.flatnonzero(keep)
    classes = () if found is None else tuple(sorted(set(labels[keep])))
    splits = [Split(_take(instances, rows), tuple(labels[rows])) for rows in (train, test)]
    order = np.concatenate([test, train])
    return OwnDataset(plan.sheet.name, classes, splits[0], splits[1], tuple(notes), plan, order)


def _roles(plan: ColumnRoles) -> list[str]:
    if plan.sheet.unit == "file":
        return []
    notes = []
    if plan.label and plan.choices.label is None:
        notes.append(f"Took {cited(plan.label)} as the label. You can choose another (--label).")
    if plan.text_column and len(plan.columns) > 1 + bool(plan.label):
        notes.append(f"The model reads the text in {cited(plan.text_column)}, and no other column.")
    if plan.kind == "table":
        for reason, advice in _ADVICE.items():
            if names := [name for name, why in plan.left_out.items() if why == reason]:
                each = "each" if len(names) > 1 else "it"
                notes.append(f"Left out {quoted(names)}: {each} {reason}.{advice}")
    if plan.leaks:
        notes.append(
            f"The label follows from {quoted(plan.leaks)} alone. If that would not be known "
            "at the time of a prediction, ignore the column (--ignore)."
        )
    return notes


def _instances(plan: ColumnRoles) -> Any:
    import pandas as pd

    if plan.kind == "image":
        return Images(plan.sheet.images, map(str, plan.sheet.places))
    if plan.text_column:
        return tuple(
            str(cell).replace("\xa0", " ") for cell in plan.sheet.columns[plan.text_column]
        )
    if not plan.features:
        raise DataError(
            f"{plan.sheet.name} has no column left for a model to use. Give one a type (--type), "
            "or choose a text column (--text-column)."
        )
    return pd.DataFrame({name: plan.columns[name].values for name in plan.features})


def _unusable_texts(texts: tuple[str, ...], labels: Any, keep: Masks) -> list[tuple[Masks, str]]:
    """A repeated text would be tested on after it was learnt."""
    import pandas as pd

    empty = [len(text) < 10 and fold(text) in MISSING for text in texts]
    long = [len(text) > limits.MAX_CHARACTERS for text in texts]
    pairs = pd.DataFrame({"text": texts, "label": labels}, dtype=object)
    return [
        (np.array(empty), "no text"),
        (np.array(long), f"more than {limits.MAX_CHARACTERS:,} characters"),
        (pairs.duplicated().to_numpy() & keep, "the same as an earlier one"),
    ]


def _split(rows: Ints, labels: Any) -> tuple[Ints, Ints]:
    """Every fourth row of each class is for testing, so no class is left without training."""
    import pandas as pd

    shuffled = rows[scramble(np.arange(1, len(rows) + 1, dtype=np.uint64)).argsort()]
    classes = pd.Series(labels[shuffled])
    is_test = (classes.groupby(classes).cumcount() % _TEST_EVERY == 1).to_numpy()
    return shuffled[is_test], shuffled[~is_test]


def _take(instances: Any, rows: Ints) -> Any:
    if isinstance(instances, tuple):
        return tuple(instances[row] for row in rows)
    if isinstance(instances, Images):
        return instances.take(rows.tolist())
    return instances.iloc[rows].reset_index(drop=True)
