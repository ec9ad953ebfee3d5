"""References for rules on tables."""

from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.capabilities import Capability
from explainers.core.conditions import Condition, all_hold
from explainers.core.diagnostics import BoxDiagnostics, Route
from explainers.core.errors import NoTheory
from explainers.core.results import Finding, Rule
from explainers.maskers.boxes import simplest_between
from explainers.maskers.table import MISSING, Row, TableMasker
from explainers.models.adapters import EstimatorModel
from explainers.models.structure.pipelines import TREES, own_name, treats_columns_apart
from explainers.theory.base import Options, Reference, Request
from explainers.theory.boxes.proof import widest_box

# The leaf of a single decision tree, as a rule that any search should match.

LEAF = Route(
    "The tree's own leaf",
    "derived",
    "Every row in the instance's leaf gets its prediction. So this rule is perfectly precise, and "
    "a search should cover at least as much.",
    r"\mathrm{Pre}(\text{leaf}) = 1",
)


def leaf_rule(request: Request[TableMasker], settings: object, options: Options) -> Finding:
    row = request.problem.masker.row
    model = request.problem.model
    if not (
        isinstance(model, EstimatorModel)
        and own_name(model.steps[-1]) in TREES | {"DecisionTreeRegressor"}
        and all(map(treats_columns_apart, model.steps[:-1]))
    ):
        raise NoTheory("No theory covers this model, because it is not a single decision tree.")

    def leaves(rows: Floats) -> Any:
        return model.steps[-1].apply(model.features(row.frame(rows)))

    own = leaves(row.values[None])[0]
    found = {}
    for j in range(row.size):
        codes = np.union1d(row.table.values[:, j], row.values[[j]])
        stays = leaves(row.varying(j, codes)) == own
        if not stays.all():
            found[j] = _condition(row, j, codes, stays)
    box = tuple(found.values())
    coverage = float(all_hold(box, row.frame(row.table.unseen)).mean())
    rule = Rule(tuple(found), tuple(map(str, box)), 1.0, (1.0, 1.0), coverage, True, True, box)
    diagnostics = BoxDiagnostics(route=LEAF, unseen_rows=len(row.table.unseen), is_floor=True)
    return Finding(row.parts, "exact", rule=rule, diagnostics=diagnostics)


def _condition(row: Row, j: int, codes: Floats, stays: Any) -> Condition:
    """The values that stay in the leaf, with ends between the same data values as the tree's."""
    column, missing = row.columns[j], bool(stays[codes == MISSING].any())
    codes, stays = codes[codes != MISSING], stays[codes != MISSING]
    kept = np.flatnonzero(stays)
    if column.kind != "number" or not len(kept):
        labels = (column.label(float(code)) for code in codes[kept])
        return Condition(
            column.name, values=tuple(v for v in labels if v is not None), missing=missing
        )
    low, high = (
        simplest_between(*codes[at : at + 2].tolist()) if 0 <= at < len(codes) - 1 else None
        for at in (kept[0] - 1, kept[-1])
    )
    return Condition(column.name, low, high, missing=missing, unit=column.unit)


REFERENCES = [
    Reference("anchors", Capability.ROWS, leaf_rule),
    Reference("maire", Capability.ROWS, widest_box),
]
