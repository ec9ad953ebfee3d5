"""Aligning a data set with a user's model, whose input schema decides the features."""

import dataclasses
from collections.abc import Sequence

from explainers.core.errors import ModelError
from explainers.core.messages import Flag, Message
from explainers.core.prose import quoted
from explainers.core.results import ONE, Label
from explainers.data.dataset import Dataset, Split
from explainers.data.files.assembly import assemble
from explainers.data.files.columns import TypedColumn
from explainers.data.files.labels import guess_quantity, named_label
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import ColumnRoles, LeftOut, assign_roles
from explainers.models.dates import as_years
from explainers.models.files.align_columns import align_columns, pick_columns
from explainers.models.files.classes import key_of
from explainers.models.files.input_schema import InputSchema


def align_data(
    data: Dataset | ColumnRoles, schema: InputSchema, classes: Sequence[Label]
) -> tuple[Dataset, list[str]]:
    data = data.plan if isinstance(data, OwnDataset) else data
    if isinstance(data, ColumnRoles):
        return _align_own(data, schema, classes)
    _check_kind(schema, data)
    return _align_catalogue(data, schema) if data.kind == "table" else (data, [])


def for_regression(roles: ColumnRoles) -> ColumnRoles:
    """The roles for a regressor, whose label is a number that it does not take."""
    choices = dataclasses.replace(roles.choices, task="regression", classes=None, cuts=())
    if roles.raw.is_folder:
        choices = dataclasses.replace(choices, label="")
    return assign_roles(roles.raw, choices, roles.columns)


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
    picked = pick_columns(schema, list(whole.columns), list(whole.columns))
    values = {name: whole[name] for name in whole.columns}
    table, notes = align_columns(schema, picked, values, {n: v.tolist() for n, v in values.items()})
    cut = len(dataset.train)
    train, test = Split(table[:cut], dataset.train.labels), Split(table[cut:], dataset.test.labels)
    return dataclasses.replace(dataset, train=train, test=test), notes


def _align_own(
    roles: ColumnRoles, schema: InputSchema, classes: Sequence[Label]
) -> tuple[Dataset, list[str]]:
    is_table_file = not roles.raw.is_folder
    if is_table_file and schema.columns and not roles.choices.text_column:
        roles = dataclasses.replace(roles, text_column=None)
    if is_table_file and schema.text_column and not roles.choices.text_column:
        choices = dataclasses.replace(roles.choices, text_column=schema.text_column)
        roles = assign_roles(roles.raw, choices, roles.columns)
    _check_kind(schema, roles)
    if is_table_file and roles.choices.label is None:
        roles = dataclasses.replace(roles, label=_label(roles, schema, classes))
    if roles.kind != "table":
        return assemble(roles), []
    every = [name for name in roles.columns if name != roles.label]
    if schema.columns is None:
        # An id that happens to make the count of columns right is no evidence of a match.
        unfit = (LeftOut.IGNORED, LeftOut.ID_LIKE, LeftOut.ID)
        every = [name for name in every if roles.left_out.get(name) not in unfit]
        _refuse_id_as_input(roles, schema, every)
    picked = pick_columns(schema, roles.features, every)
    left_out = {
        name: LeftOut.UNUSED
        for name in roles.columns
        if name not in (*picked.values(), roles.label)
    }
    columns = {name: _as_read(column, roles) for name, column in roles.columns.items()}
    if schema.columns is None:
        left_out |= {name: why for name, why in roles.left_out.items() if name in left_out}
    roles = dataclasses.replace(roles, columns=columns, left_out=left_out)
    values = {name: column.values for name, column in columns.items()}
    table, notes = align_columns(schema, picked, values, roles.raw.columns)
    return assemble(roles, table), notes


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


def _label(roles: ColumnRoles, schema: InputSchema, classes: Sequence[Label]) -> str | None:
    """Guess the label among the columns that the model does not take. There may be none."""
    taken = pick_columns(schema, [], list(roles.columns)).values() if schema.columns else ()
    spare = {
        name: column
        for name, column in roles.columns.items()
        if name not in (*taken, roles.text_column, roles.split_column)
        and roles.left_out.get(name) not in (LeftOut.IGNORED, LeftOut.ID)
    }
    if roles.choices.task == "regression":
        takes_all = schema.width == len(roles.features) + 1 or schema.width == len(spare)
        return None if takes_all else guess_quantity(spare)
    if roles.choices.classes or roles.choices.cuts:
        return roles.label if roles.label in spare else None
    if named := named_label(spare):
        return named
    keys = set(map(key_of, classes))
    matching = [
        name
        for name, column in spare.items()
        if 1 < column.values.nunique() <= len(keys)
        and set(map(key_of, column.values.dropna().unique().tolist())) <= keys
    ]
    if schema.width is None and matching:
        return roles.label if roles.label in matching else matching[-1]
    if schema.width == len(spare) or (schema.width == len(roles.features) + 1 and not matching):
        return None
    return roles.label if roles.label in spare else None


def _as_read(column: TypedColumn, roles: ColumnRoles) -> TypedColumn:
    """Pass dates as they are written, since that is how a model's own reader will have had them."""
    import pandas as pd

    if column.kind != "date" or column.name == roles.label:
        return column
    if "date" in roles.choices.types.values():
        # With this option, release 0.1.0 gave a model years with a fraction.
        return TypedColumn(
            column.cells, "number", pd.Series(as_years(column.values.to_frame())[:, 0].round(3))
        )
    cells = pd.Series(roles.raw.columns[column.name])
    return TypedColumn(column.cells, "verbatim", cells.where(cells != ""))
