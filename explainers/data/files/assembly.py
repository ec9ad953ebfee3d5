"""Assembling a user's data set: the rows that can be used, split for training and testing."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Ints, Masks
from explainers.core.errors import DataError
from explainers.core.messages import Flag, Message
from explainers.core.prose import count, quoted
from explainers.data.dataset import Split
from explainers.data.files import near_copies, splitting
from explainers.data.files.columns import notes_on
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import ColumnRoles, LeftOut
from explainers.data.files.spelling import MISSING, alternatives, cited, fold, places
from explainers.data.instances import Images, collection_of

if TYPE_CHECKING:
    import pandas as pd

# A row is explained against other rows.
_LEAST_ROWS = 2
_BARELY_FEWER = 0.9
_ADVICE = {
    LeftOut.ID_LIKE: Message(
        " It still names its rows. To use it as a feature, change its type", Flag("--type"), "."
    ),
    LeftOut.FREE_TEXT: Message(" To explain a text, choose its column", Flag("--text-column"), "."),
    LeftOut.EMPTY: "",
}


def assemble(
    roles: ColumnRoles, table: "pd.DataFrame | tuple[str, ...] | None" = None
) -> OwnDataset:
    """Build the data set. `table`, if given, has the rows or texts as a user's model takes them."""
    used = [roles.columns[name] for name in (*roles.features, roles.label) if name]
    for column in used:
        if column.ambiguity:
            raise DataError(column.ambiguity)
    _check_test_file(roles)
    found, label_notes = roles.labels
    typed = notes_on(column for column in used if column.name != roles.text_column)
    notes = [*roles.raw.notes, *_notes_on_roles(roles), *typed, *label_notes]
    labels, as_written = (_or_blank(roles, each) for each in (found, roles.labels_as_written[0]))
    instances: Any = _instances(roles) if table is None else table
    # Which texts are empty or repeated must not depend on how a user's model gets them.
    tidy = _instances(roles) if roles.kind == "text" and table is not None else instances
    is_usable = _usable(roles, tidy, as_written, notes)
    is_pending = is_usable & (labels == "") & (found is not None)
    if is_pending.any():
        notes.append(
            f"There is no label on {_where(roles, is_pending)}. Such rows can be explained, but "
            "count for neither training nor accuracy."
        )
    quantity = roles.label if roles.choices.task == "regression" else None
    strata = np.zeros(len(labels)) if quantity else labels
    # An index names the same row whether or not "pending" is a class.
    is_first = is_usable & ((as_written != "") | (found is None))
    is_first &= ~_repeats(roles, tidy, as_written)
    rows = _numbered(roles, is_first, is_usable, strata if quantity else as_written)
    is_first &= ~is_pending
    groups = _groups(roles, tidy, labels, notes)
    is_test = _given_split(roles, is_usable & ~is_pending, groups, notes)
    if is_test is None:
        test, train = _our_split(roles, is_first, is_usable, strata, groups, notes)
    else:
        test, train = (
            splitting.shuffled(np.flatnonzero(is_usable & ~is_pending & (is_test == side)))
            for side in (True, False)
        )
    index_of_row = np.zeros(len(labels), dtype=np.intp)
    index_of_row[rows] = np.arange(len(rows))
    whole = Split(collection_of(instances).take(rows.tolist()).plain, tuple(labels[rows].tolist()))
    return OwnDataset(
        roles.raw.name,
        () if quantity else tuple(sorted(set(whole.labels) - {""})),
        whole.take(index_of_row[train]),
        whole.take(index_of_row[test]),
        roles,
        rows,
        whole,
        (index_of_row[train], index_of_row[test]),
        None if groups is None else groups[rows],
        has_given_split=is_test is not None,
        quantity=quantity,
        text_columns=(roles.text_column,) if roles.text_column and roles.kind == "table" else (),
        notes=tuple(notes),
    )


def _or_blank(roles: ColumnRoles, labels: "pd.Series[Any] | None") -> Any:
    if labels is None:
        return np.full(len(roles.raw.places), "", dtype=object)
    return labels.to_numpy(dtype=object, na_value="")


def _where(roles: ColumnRoles, which: Masks) -> str:
    return places(roles.raw.place_kind, itertools.compress(roles.raw.places, which))


def _check_test_file(roles: ColumnRoles) -> None:
    if not isinstance(raw := roles.raw, splitting.JoinedTable):
        return
    if lacking := [name for name in raw.lacking if name in roles.features]:
        raise DataError(f"{raw.test_name} lacks {quoted(lacking)}, which {raw.name} has.")


def _usable(roles: ColumnRoles, instances: Any, labels: Any, notes: list[str]) -> Masks:
    """The rows that hold something to explain. The others are named in `notes`."""
    faults: dict[str, Any] = {}
    if roles.kind == "text":
        faults["no text"] = [len(text) < 10 and fold(text) in MISSING for text in instances]
        faults[f"more than {limits.MAX_CHARACTERS:,} characters"] = [
            len(text) > limits.MAX_CHARACTERS for text in instances
        ]
    elif roles.kind == "table":
        faults["no values"] = instances.isna().all(axis=1).to_numpy() & (labels == "")
    is_usable = np.ones(len(labels), dtype=bool)
    for why, which in faults.items():
        if np.any(which):
            notes.append(f"Left out {_where(roles, which)}: {why}.")
            is_usable &= ~np.array(which)
    least = _LEAST_ROWS if roles.kind == "table" else 1
    if (n := int(is_usable.sum())) < least:
        lacking = f"{roles.raw.name} has {count(n, 'usable row')}, and needs {least}."
        raise DataError(lacking if is_usable.all() else Message(lacking, " ", notes[-1]))
    return is_usable


def _repeats(roles: ColumnRoles, instances: Any, labels: Any) -> Masks:
    """Texts that came before with the same label. Our models learn from each text once."""
    import pandas as pd

    if roles.kind != "text":
        return np.zeros(len(labels), dtype=bool)
    return pd.DataFrame({"text": instances, "label": labels}, dtype=object).duplicated().to_numpy()


def _numbered(roles: ColumnRoles, is_first: Masks, is_usable: Masks, strata: Any) -> Ints:
    """The rows in the order of their indices.

    Stored links, batches and studies hold indices, so this order must never change, whatever the
    split: every fourth row of each class, then the others, then repeated texts, rows without a
    label and those of a second file.
    """
    rows = np.flatnonzero(is_first[: getattr(roles.raw, "n_first", None)])
    fourths, others = splitting.every_fourth(rows, strata)
    if len(fourths) and (roles.label or roles.kind == "table"):
        rows = np.concatenate([fourths, others])
    is_later = is_usable.copy()
    is_later[rows] = False
    return np.concatenate([rows, np.flatnonzero(is_later)])


def _groups(roles: ColumnRoles, instances: Any, labels: Any, notes: list[str]) -> Ints | None:
    """A number for each row, which copies, near-copies and rows with one id share, if any do."""
    import pandas as pd

    n = len(roles.raw.places)
    if roles.kind == "table":
        groups = splitting.copies_of_rows(instances)
    else:
        contents = instances if roles.kind == "text" else [hash(a.tobytes()) for a in instances]
        groups = pd.factorize(np.array(contents, dtype=object))[0]
    kept_together = ["are copies"] if (n_different := groups.max() + 1) < n else []
    for name in roles.ids:
        if (sharing := splitting.sharing_an_id(roles.columns[name].cells)).max() + 1 == n:
            continue
        if (together := splitting.merged(groups, sharing)) is None:
            notes.append(
                f"Too many rows are linked by {cited(name)} to keep them on one side of the "
                "split, so the test accuracy may be too high."
            )
        else:
            groups = together
            kept_together.append(f"share a {cited(name)}")
    is_ours = roles.label and not (
        roles.split_column or isinstance(roles.raw, splitting.JoinedTable)
    )
    if is_ours and kept_together:
        notes.append(f"Rows that {' or '.join(kept_together)} stay on one side of the split.")
    # Where ids repeat, they say better which rows are one case.
    if is_ours and roles.kind == "table" and groups.max() + 1 > _BARELY_FEWER * n_different:
        is_quantity = roles.choices.task == "regression"
        sets = near_copies.sets_of(instances, labels, is_quantity=is_quantity)
        together = None if sets is None else splitting.merged(groups, sets)
        if sets is not None and together is None:
            notes.append(
                "Many rows are nearly equal and share their labels, as one customer's rows do. "
                "They cannot be kept on one side of the split, so the test accuracy is too high."
            )
        if together is not None:
            notes.append(
                f"The rows fall into about {together.max() + 1:,} sets that are nearly equal and "
                "share their labels, as one customer's rows do. Each set stays on one side of the "
                "split. If the data has an id, keep it in."
            )
            return together
    return groups if kept_together else None


def _given_split(
    roles: ColumnRoles, is_labelled: Masks, groups: Ints | None, notes: list[str]
) -> Masks | None:
    """Which rows the user has set aside for testing, if that leaves labelled rows on both sides."""
    if isinstance(raw := roles.raw, splitting.JoinedTable):
        is_test, origin = np.arange(len(is_labelled)) >= raw.n_first, raw.test_name
    elif roles.split_column:
        is_test = splitting.marked_for_testing(roles.columns[roles.split_column].cells)
        origin = f"the column {cited(roles.split_column)}"
    else:
        return None
    test, train = is_labelled & is_test, is_labelled & ~is_test
    if not (test.any() and train.any()):
        notes.append(
            f"The split by {origin} leaves no labelled rows for "
            f"{'training' if test.any() else 'testing'}, so it is not used for accuracy."
        )
        return None
    notes.append(f"The test set is from {origin}: {count(int(test.sum()), 'row')}.")
    if groups is not None and (n := int(np.isin(groups[test], groups[train]).sum())):
        notes.append(
            f"Of the test rows, {n:,} share an id with a training row or are copies of one, so "
            "the test accuracy may be too high."
        )
    return is_test


def _our_split(
    roles: ColumnRoles,
    is_first: Masks,
    is_usable: Masks,
    strata: Any,
    groups: Ints | None,
    notes: list[str],
) -> tuple[Ints, Ints]:
    """The test rows and the training rows. With next to no labels, they are only reference data."""
    has_labels = roles.label and is_first.sum() >= (_LEAST_ROWS if roles.kind == "table" else 1)
    rows = np.flatnonzero(is_first if has_labels or not roles.label else is_usable)
    if not has_labels and roles.kind != "table":
        return rows, rows
    test, train = splitting.every_fourth(rows, strata, groups)
    if len(test):
        return test, train
    if roles.kind != "table":
        notes.append(
            "Each class has only one instance, so the training and test splits are the same."
        )
        return rows, rows
    test, train = splitting.every_fourth(rows, np.zeros(len(strata)), groups)
    return (test, train) if len(test) else splitting.every_fourth(rows, np.zeros(len(strata)))


def _note_on_label(roles: ColumnRoles) -> str | None:
    """What was guessed about the label, if anything."""
    if roles.choices.label is not None:
        return None
    if not roles.label:
        passed_over = alternatives(roles.rivals_for_model or ())
        note = f"No column was taken as the label. If the model predicts {passed_over}, choose it"
        return Message(note, Flag("--label"), ".") if passed_over else None
    rivals = alternatives(roles.rival_labels)
    return Message(
        f"Took {cited(roles.label)} as the label",
        ", which is only a guess" if roles.rival_labels else "",
        f": it could also be {rivals}" if rivals else "",
        ". You can choose another",
        Flag("--label"),
        Message(", or none", Flag("--no-label")) if roles.rivals_for_model is not None else "",
        ".",
    )


def _notes_on_roles(roles: ColumnRoles) -> list[str]:
    if roles.raw.is_folder:
        return []
    notes: list[str] = list(filter(None, [_note_on_label(roles)]))
    if roles.with_columns and roles.text_column and not roles.choices.with_columns:
        notes.append(
            Message(
                f"The model reads the text in {cited(roles.text_column)} together with the other "
                "columns. You can choose the text alone, or no text",
                Flag("--text-column"),
                ".",
            )
        )
    if roles.index:
        notes.append(f"The index, {quoted(roles.index)}, names the rows, and is not a feature.")
    n_others = len(roles.columns) - len(roles.index) - 1 - bool(roles.label)
    if roles.kind == "text" and roles.text_column and n_others > 0:
        notes.append(
            Message(
                f"The model reads the text in {cited(roles.text_column)}, and no other column. "
                "You can choose another",
                Flag("--text-column"),
                ", or use the others with it",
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
