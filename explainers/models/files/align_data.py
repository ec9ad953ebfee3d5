"""Aligning a data set with a user's model, whose input schema decides the features."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from explainers.core.errors import ModelError
from explainers.core.messages import Flag, Message
from explainers.core.prose import count, quoted
from explainers.core.results import ONE, Label
from explainers.data.dataset import Dataset, Split
from explainers.data.files.assembly import assemble
from explainers.data.files.columns import TypedColumn
from explainers.data.files.labels import (
    must_be_cut,
)
from explainers.data.files.roles import ColumnRoles, LeftOut, assign_roles
from explainers.data.files.spelling import cited, find_name, match_name
from explainers.models.files.align_columns import DataColumn, Sent, align_columns, table_of
from explainers.models.files.classes import key_of, placeholders_among
from explainers.models.files.input_schema import InputSchema
from explainers.models.files.label_guess import with_label_among_features, with_label_beside


def align_data(
    data: Dataset | ColumnRoles,
    schema: InputSchema,
    classes: Sequence[Label],
    names: Sequence[Label] = (),
) -> tuple[Dataset, list[str]]:
    """`names` are all the model's classes as the user calls them, if those are known.

    A user's file comes from `roles_for`.
    """
    if isinstance(data, ColumnRoles):
        return _align_own(data, schema, classes, names)
    _check_kind(schema, data)
    return _align_catalogue(data, schema) if data.kind == "table" else (data, [])


def for_regression(roles: ColumnRoles) -> ColumnRoles:
    """The roles for a regressor, whose label is a number that it does not take."""
    choices = dataclasses.replace(roles.choices, task="regression", classes=None, cuts=())
    if roles.raw.is_folder:
        choices = dataclasses.replace(choices, label="")
    return assign_roles(roles.raw, choices, roles.columns)


def placeholders_for(roles: ColumnRoles, names: Sequence[Label]) -> tuple[str, ...]:
    """The values that mean "no label" to a model with these classes, apart from the user's own."""
    column = roles.columns.get(roles.label or "")
    if not (names and column) or column.kind in ("number", "date"):
        return ()
    labels = dataclasses.replace(roles, placeholders=()).labels[0]
    return () if labels is None else placeholders_among(list(labels.value_counts().index), names)


def _check_kind(schema: InputSchema, data: Dataset | ColumnRoles) -> None:
    # scikit-learn models take an image as one long row.
    takes_pixels = data.kind == "image" and schema.kind == "table" and schema.width
    if schema.kind not in (None, data.kind) and not takes_pixels:
        assert schema.kind
        message = f"The model takes {ONE[schema.kind]}, and not {ONE[data.kind]}."
        if isinstance(data, ColumnRoles) and schema.kind == "text" and data.kind == "table":
            message = Message(
                message, " Choose the column that holds the text", Flag("--text-column"), "."
            )
        raise ModelError(message)


def _align_catalogue(dataset: Dataset, schema: InputSchema) -> tuple[Dataset, list[str]]:
    import pandas as pd

    whole = pd.concat([dataset.train.instances, dataset.test.instances], ignore_index=True)
    picked = _pick_columns(schema, list(whole.columns), list(whole.columns))
    sent = align_columns(schema, {n: DataColumn(whole[c], whole[c]) for n, c in picked.items()})
    table, notes = table_of(sent), _notes(schema, sent)
    cut = len(dataset.train)
    train, test = Split(table[:cut], dataset.train.labels), Split(table[cut:], dataset.test.labels)
    return dataclasses.replace(dataset, train=train, test=test), notes


def roles_for(roles: ColumnRoles, schema: InputSchema, classes: Sequence[Label]) -> ColumnRoles:
    """With the text and the label that suit this model, where the user has named none."""
    if roles.raw.is_folder:
        _check_kind(schema, roles)
        return roles
    if schema.columns and not roles.choices.text_column:
        roles = dataclasses.replace(roles, text_column=None)
    if schema.text_column and not roles.choices.text_column:
        choices = dataclasses.replace(roles.choices, text_column=schema.text_column)
        roles = assign_roles(roles.raw, choices, roles.columns)
    _check_kind(schema, roles)
    if roles.choices.label is not None:
        return roles
    if schema.columns:
        inputs = _pick_columns(schema, [], list(roles.columns)).values()
        return with_label_beside(inputs, roles, classes)
    if roles.kind == "text":
        return with_label_beside((), roles, classes)
    return with_label_among_features(roles, classes, schema.width)


def _align_own(
    roles: ColumnRoles, schema: InputSchema, classes: Sequence[Label], names: Sequence[Label]
) -> tuple[Dataset, list[str]]:
    roles = _with_class_numbers(roles, classes)
    roles = dataclasses.replace(roles, placeholders=placeholders_for(roles, names))
    if roles.kind != "table":
        return assemble(roles, _texts_as_read(roles) if roles.text_column else None), []
    every = [name for name in roles.columns if name not in (roles.label, *roles.index)]
    if schema.columns is None:
        # An id that happens to make the count of columns right is no evidence of a match.
        unfit = (LeftOut.IGNORED, LeftOut.ID_LIKE, LeftOut.ID)
        every = [name for name in every if roles.left_out.get(name) not in unfit]
        _refuse_id_as_input(roles, schema, every)
    picked = _pick_columns(schema, roles.features, every)
    left_out = {
        name: LeftOut.UNUSED
        for name in roles.columns
        if name not in (*picked.values(), roles.label)
    }
    if schema.columns is None:
        left_out |= {name: why for name, why in roles.left_out.items() if name in left_out}
    sent = align_columns(schema, {name: _data_column(roles, c) for name, c in picked.items()})
    untidied = [picked[name] for name, each in sent.items() if not each.is_tidied]
    columns = {**roles.columns, **{name: _untidied(roles.columns[name]) for name in untidied}}
    roles = dataclasses.replace(roles, columns=columns, left_out=left_out)
    return assemble(roles, table_of(sent) if sent else None), _notes(schema, sent)


def _pick_columns(
    schema: InputSchema, usual: Sequence[str], every: Sequence[str]
) -> dict[str, str]:
    """The data's column for each of the model's. `usual` are the default features among `every`."""
    if schema.columns is None:
        fitting = (names for names in (usual, every) if schema.width in (None, len(names)))
        if (chosen := next(fitting, None)) is None:
            raise ModelError(
                Message(
                    f"The model takes {count(schema.width or 0, 'column')} and does not name them, "
                    f"but the data has {len(usual):,}: {quoted(usual, 12)}. Ignore those that it "
                    "was not trained on",
                    Flag("--ignore"),
                    ". If it was trained on encoded columns, save the whole pipeline.",
                )
            )
        return {name: name for name in chosen}
    found = {name: _name_in_data(name, every) for name in schema.columns}
    if lacking := [name for name, data_name in found.items() if data_name is None]:
        spare = [name for name in every if name not in found.values()]
        instead = f" The data has {quoted(spare, 12)} instead." if spare else ""
        if encoded := [name for name in spare if any(n.startswith(f"{name}_") for n in lacking)]:
            instead = (
                f" It seems to take {quoted(encoded)} as one-hot columns. Save it as a pipeline "
                "that includes the encoding, or use the encoded data."
            )
        raise ModelError(f"The model needs {quoted(lacking, 12)}, which the data lacks.{instead}")
    takers: dict[str | None, str] = {}
    for name, data_name in found.items():
        if takers.setdefault(data_name, name) != name:
            raise ModelError(
                f"The model's columns {quoted([takers[data_name], name])} both match "
                f"{cited(data_name)} in the data. Give them names that differ more."
            )
    return {name: data_name for name, data_name in found.items() if data_name}


def _name_in_data(name: str, names: Sequence[str]) -> str | None:
    """pandas has "Unnamed: 0" and "age.1" where our reader has "column 1" and "age (2)"."""
    if found := match_name(" ".join(name.split()), names) or match_name(name.strip("_"), names):
        return found
    if unnamed := re.fullmatch(r"Unnamed:[ _](\d{1,4})", name):
        return match_name(f"column {int(unnamed[1]) + 1}", names)
    copy = re.fullmatch(r"(.*)\.(\d{1,4})", name)
    return match_name(f"{copy[1]} ({int(copy[2]) + 1})", names) if copy else None


def _refuse_id_as_input(roles: ColumnRoles, schema: InputSchema, usable: Sequence[str]) -> None:
    ids = [name for name, why in roles.left_out.items() if why == LeftOut.ID_LIKE]
    if schema.width and len(usable) < schema.width <= len(usable) + len(ids):
        raise ModelError(
            Message(
                f"The model takes {schema.width} columns and does not name them. The data has "
                f"{len(usable)}, apart from {quoted(ids)}, which {LeftOut.ID_LIKE.value}. If the "
                "model was trained on that too, set its type to number",
                Flag("--number"),
                ".",
            )
        )


def _with_class_numbers(roles: ColumnRoles, classes: Sequence[Label]) -> ColumnRoles:
    """A label of many numbers is not cut into classes if they are the model's own classes."""
    label = roles.columns.get(roles.label or "")
    if not label or label.kind != "number" or roles.choices.classes or roles.choices.cuts:
        return roles
    values, keys = label.values.dropna().unique().tolist(), set(map(key_of, classes))
    if not (must_be_cut(label) and all(key_of(value) in keys for value in values)):
        return roles
    columns = {**roles.columns, label.name: dataclasses.replace(label, kind="category")}
    return dataclasses.replace(roles, columns=columns)


def _texts_as_read(roles: ColumnRoles) -> tuple[str, ...]:
    """With their own spaces, accents and line endings."""
    assert roles.text_column
    pairs = zip(
        roles.raw.original(roles.text_column), roles.raw.columns[roles.text_column], strict=True
    )
    return tuple(text if isinstance(text, str) else str(cell) for text, cell in pairs)


def _data_column(roles: ColumnRoles, name: str) -> DataColumn:
    column, names = roles.columns[name], list(roles.columns)
    given = {find_name("column", key, names): kind for key, kind in roles.choices.types.items()}
    is_given = given.get(name) == column.kind or name == roles.text_column
    kind = "text" if name == roles.text_column else column.kind
    return DataColumn(roles.raw.original(name), column.values, kind, is_given)


def _untidied(column: TypedColumn) -> TypedColumn:
    """Without what we assumed in tidying it, since the model does not get it so."""
    return dataclasses.replace(column, assumed={}, ambiguity=None)


def _notes(schema: InputSchema, sent: Mapping[str, Sent]) -> list[str]:
    notes = [note for each in sent.values() for note in each.notes]
    if schema.columns is None and schema.width:
        notes.append("The model does not name its columns, so it gets them in the file's order.")
    return notes
