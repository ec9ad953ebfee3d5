"""Exact Shapley values for all the rows in one pass, where the model's formula allows it."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from explainers.api.inputs import cells_of, native
from explainers.api.many.work import Work
from explainers.core.arrays import Floats
from explainers.core.errors import InputError, NoTheory
from explainers.core.results import Attribution, Explanation
from explainers.game.game import Game
from explainers.game.output import LabelOutput
from explainers.maskers.table import Row, Table, TableMasker
from explainers.models.structure.pipelines import Unreadable
from explainers.theory.base import Request
from explainers.theory.tables import formula_for

# The values must add up to the model's own output, which may be in single precision.
_TOLERANCE = 1e-5


def shapley_values_at_once(work: Work, instances: Sequence[Any]) -> dict[int, Explanation]:
    """By position. A row that is left out, such as one with a new category, is explained alone."""
    if not work.is_exact or work.method.name != "shap":
        return {}
    problem = work.problem(instances[0])
    if type(problem.masker) is not TableMasker or isinstance(problem.output, LabelOutput):
        return {}
    rows = _encoded(problem.masker.table, instances)
    if not rows:
        return {}
    places, codes = np.array(list(rows)), np.array(list(rows.values()))
    classes: Floats = np.zeros(len(places))
    if work.target is None and problem.model.task != "regression":
        classes = Game(work.problem(instances[places[0]])).evaluate_rows(codes).predicted
    found: dict[int, Explanation] = {}
    for each in np.unique(classes):
        some = places[classes == each].tolist()
        with contextlib.suppress(NoTheory, Unreadable):
            explained = _of_one_class(work, instances[some[0]], codes[classes == each])
            found |= {at: one for at, one in zip(some, explained, strict=True) if one}
    return found


def _encoded(table: Table, instances: Sequence[Any]) -> dict[int, Floats]:
    """The rows that the table's columns can hold as they are."""
    rows = {}
    for at, instance in enumerate(instances):
        with contextlib.suppress(InputError):
            row = Row(table, cells_of(native(instance).value, table))
            if row.columns == table.columns:
                rows[at] = row.values
    return rows


def _of_one_class(work: Work, first: Any, codes: Floats) -> list[Explanation | None]:
    problem = work.problem(first)
    example, game = work.by_formula(problem), Game(problem)
    assert example.attribution
    scale, (_, errors, mean) = (
        example.provenance.settings["scale"],
        dataclasses.astuple(example.attribution),
    )
    values = formula_for(Request(problem, game, "shap"), scale).shapley_values_of(codes)
    outputs = game.evaluate_rows(codes).on(scale)
    adds_up = np.abs(values.sum(axis=1) + mean - outputs) <= _TOLERANCE * np.abs(outputs).max()
    return [
        dataclasses.replace(
            example,
            prediction=output,
            attribution=Attribution(tuple(own), errors, mean),
            notes=problem.masker.notes,
        )
        if is_right
        else None
        for own, output, is_right in zip(values.tolist(), outputs.tolist(), adds_up, strict=True)
    ]
