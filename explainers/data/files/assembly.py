"""Assembling a user's data set: the rows that can be used, split for training and testing."""

from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Ints, Masks
from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.core.prose import count, quoted
from explainers.data.dataset import Split
from explainers.data.files.columns import notes_on
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import ColumnRoles, LeftOut
from explainers.data.files.spelling import MISSING, cited, fold, places
from explainers.data.instances import Images, collection_of
from explainers.maskers.sampling import scramble

if TYPE_CHECKING:
    import pandas as pd

_TEST_EVERY = 4
_LEAST_ROWS = 8
_ADVICE = {
    LeftOut.ID_LIKE: Message(
        " It still names its rows. To use it as a feature, give it a type", Flag("--type"), "."
    ),
    LeftOut.FREE_TEXT: Message(" To explain a text, choose its column", Flag("--text-column"), "."),
    LeftOut.EMPTY: "",
}


def assemble(roles: ColumnRoles, table: "pd.DataFrame | None" = None) -> OwnDataset:
    """Build the data set. `table`, if given, holds the features as a user's model expects them."""
    used = [roles.columns[name] for name in (*roles.features, roles.label) if name]
    for column in used:
        if column.ambiguity:
            raise DataError(column.ambiguity)
    found, label_notes = roles.labels
    typed = notes_on(column for column in used if column.name != roles.text_column)
    notes = [*roles.raw.notes, *_notes_on_roles(roles), *typed, *label_notes]
    keep = np.ones(len(roles.raw.places), dtype=bool)

    def leave_out(which: Masks, why: str) -> None:
        if rows := np.flatnonzero(which & keep).tolist():
            where = places(roles.raw.place_kind, (roles.raw.places[row] for row in rows))
            notes.append(f"Left out {where}: {why}.")
            keep[rows] = False

    labels = np.full(len(keep), "", dtype=object)
    if found is not None:
        leave_out(found.isna().to_numpy(), "no label")
        labels = found.to_numpy(dtype=object)
    instances: Any = _instances(roles) if table is None else table
    if roles.kind == "text":
        for which, why in _unusable_texts(instances, labels, keep):
            leave_out(which, why)
    elif roles.kind == "table" and found is None:
        leave_out(instances.isna().all(axis=1).to_numpy(), "no values")
    least = _LEAST_ROWS if roles.kind == "table" else 1
    if keep.sum() < least:
        lacking = f"{roles.raw.name} has {count(int(keep.sum()), 'usable row')}, and needs {least}."
        raise DataError(lacking if keep.all() else Message(lacking, " ", notes[-1]))
    quantity = roles.label if roles.choices.task == "regression" else None
    test, train = _split(np.flatnonzero(keep), np.zeros(len(keep)) if quantity else labels)
    if found is not None and not len(test):
        notes.append(
            "Each class has only one instance, so the training and test splits are the same."
        )
    if not len(test) or (found is None and roles.kind != "table"):
        test = train = np.flatnonzero(keep)
    classes = () if found is None or quantity else tuple(sorted(set(labels[keep])))
    splits = [
        Split(collection_of(instances).take(rows.tolist()).plain, tuple(labels[rows]))
        for rows in (train, test)
    ]
    order = np.concatenate([test, train])
    texts = (roles.text_column,) if roles.text_column and roles.kind == "table" else ()
    return OwnDataset(
        roles.raw.name,
        classes,
        splits[0],
        splits[1],
        roles,
        order,
        quantity=quantity,
        text_columns=texts,
        notes=tuple(notes),
    )


def _notes_on_roles(roles: ColumnRoles) -> list[str]:
    if roles.raw.is_folder:
        return []
    notes: list[str] = []
    if roles.label and roles.choices.label is None:
        notes.append(
            Message(
                f"Took {cited(roles.label)} as the label. You can choose another",
                Flag("--label"),
                ".",
            )
        )
    if roles.kind == "text" and roles.text_column and len(roles.columns) > 1 + bool(roles.label):
        notes.append(
            Message(
                f"The model reads the text in {cited(roles.text_column)}, and no other column. "
                "You can use "
                "the others with it",
                Flag("--with-columns"),
                ".",
            )
        )
    if roles.kind == "table":
        for reason, advice in _ADVICE.items():
            if names := [
                name
                for name, why in roles.left_out.items()
                if why == reason and name not in roles.features
            ]:
                each = "each" if len(names) > 1 else "it"
                notes.append(Message(f"Left out {quoted(names)}: {each} {reason.value}.", advice))
    if roles.leaks:
        notes.append(
            Message(
                f"The label can be predicted from {quoted(roles.leaks)} alone: a likely leak. "
                "If the column is not known at prediction time, ignore it",
                Flag("--ignore"),
                ".",
            )
        )
    return notes


def _instances(roles: ColumnRoles) -> Any:
    import pandas as pd

    if roles.kind == "image":
        return Images(roles.raw.images, map(str, roles.raw.places))
    cells = roles.raw.columns[roles.text_column] if roles.text_column else ()
    texts = tuple(str(cell).replace("\xa0", " ") for cell in cells)
    if roles.kind == "text":
        return texts
    if not roles.features:
        raise DataError(
            Message(
                f"{roles.raw.name} has no column left for a model to use. Give one a type",
                Flag("--type"),
                ", or choose a text column",
                Flag("--text-column"),
                ".",
            )
        )
    table = pd.DataFrame({name: roles.columns[name].values for name in roles.features})
    return table.assign(**{roles.text_column: texts}) if roles.text_column else table


def _unusable_texts(texts: tuple[str, ...], labels: Any, keep: Masks) -> list[tuple[Masks, str]]:
    """Which texts to leave out, and why. A repeated one could leak from training into testing."""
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
