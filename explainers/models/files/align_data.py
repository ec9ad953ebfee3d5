"""Cutting a data set to a user's model: the model decides what is a feature and what is left."""

import dataclasses
from collections.abc import Sequence

from explainers.core.errors import ModelError
from explainers.core.results import ONE, Label
from explainers.data.dataset import Dataset, Split
from explainers.data.files.assembly import OwnDataset, assemble
from explainers.data.files.columns import Column
from explainers.data.files.labels import named_label
from explainers.data.files.roles import IGNORED, UNUSED, ColumnRoles
from explainers.models.files.align_columns import conform, pick_columns
from explainers.models.files.classes import key_of
from explainers.models.files.input_schema import InputSchema


def tailor(
    data: Dataset | ColumnRoles, needs: InputSchema, classes: Sequence[Label]
) -> tuple[Dataset, list[str]]:
    data = data.plan if isinstance(data, OwnDataset) else data
    if isinstance(data, ColumnRoles):
        return _of_plan(data, needs, classes)
    _check_kind(needs, data)
    return _of_catalogue(data, needs) if data.kind == "table" else (data, [])


def _check_kind(needs: InputSchema, data: Dataset | ColumnRoles) -> None:
    # scikit-learn models take an image as one long row.
    takes_pixels = data.kind == "image" and needs.kind == "table" and needs.width
    if needs.kind not in (None, data.kind) and not takes_pixels:
        assert needs.kind
        is_sheet = isinstance(data, ColumnRoles) and needs.kind == "text" and data.kind == "table"
        advice = " Choose the column that holds the text (--text-column)." * is_sheet
        raise ModelError(f"The model takes {ONE[needs.kind]}, and not {ONE[data.kind]}.{advice}")


def _of_catalogue(dataset: Dataset, needs: InputSchema) -> tuple[Dataset, list[str]]:
    import pandas as pd

    whole = pd.concat([dataset.train.instances, dataset.test.instances], ignore_index=True)
    picked = pick_columns(needs, list(whole.columns), list(whole.columns))
    values = {name: whole[name] for name in whole.columns}
    table, notes = conform(needs, picked, values, {n: v.tolist() for n, v in values.items()})
    cut = len(dataset.train)
    train, test = Split(table[:cut], dataset.train.labels), Split(table[cut:], dataset.test.labels)
    return dataclasses.replace(dataset, train=train, test=test), notes


def _of_plan(
    plan: ColumnRoles, needs: InputSchema, classes: Sequence[Label]
) -> tuple[Dataset, list[str]]:
    is_sheet = plan.sheet.unit != "file"
    if is_sheet and needs.columns and not plan.choices.text_column:
        plan = dataclasses.replace(plan, text_column=None)
    _check_kind(needs, plan)
    if is_sheet and plan.choices.label is None:
        plan = dataclasses.replace(plan, label=_label(plan, needs, classes))
    if plan.kind != "table":
        return assemble(plan), []
    every = [name for name in plan.columns if name != plan.label]
    if needs.columns is None:
        every = [name for name in every if plan.left_out.get(name) != IGNORED]
    picked = pick_columns(needs, plan.features, every)
    left_out = {name: UNUSED for name in plan.columns if name not in (*picked.values(), plan.label)}
    columns = {name: _as_read(column, plan) for name, column in plan.columns.items()}
    if needs.columns is None:
        left_out |= {name: why for name, why in plan.left_out.items() if name in left_out}
    plan = dataclasses.replace(plan, columns=columns, left_out=left_out)
    values = {name: column.values for name, column in columns.items()}
    table, notes = conform(needs, picked, values, plan.sheet.columns)
    return assemble(plan, table), notes


def _label(plan: ColumnRoles, needs: InputSchema, classes: Sequence[Label]) -> str | None:
    """A column that the model takes is no label, and a file for it need not have one."""
    taken = pick_columns(needs, [], list(plan.columns)).values() if needs.columns else ()
    spare = {
        name: column
        for name, column in plan.columns.items()
        if name not in (*taken, plan.text_column) and plan.left_out.get(name) != IGNORED
    }
    if plan.choices.classes or plan.choices.cuts:
        return plan.label if plan.label in spare else None
    if named := named_label(spare):
        return named
    keys = set(map(key_of, classes))
    matching = [
        name
        for name, column in spare.items()
        if 1 < column.values.nunique() <= len(keys)
        and set(map(key_of, column.values.dropna().unique().tolist())) <= keys
    ]
    if needs.width is None and matching:
        return plan.label if plan.label in matching else matching[-1]
    if needs.width == len(spare) or (needs.width == len(plan.features) + 1 and not matching):
        return None
    return plan.label if plan.label in spare else None


def _as_read(column: Column, plan: ColumnRoles) -> Column:
    """Years with a fraction are our own way with dates, which a user's model does not know."""
    import pandas as pd

    if column.kind != "date" or "date" in plan.choices.types.values() or column.name == plan.label:
        return column
    cells = pd.Series(plan.sheet.columns[column.name])
    return Column(column.cells, "verbatim", cells.where(cells != ""))
