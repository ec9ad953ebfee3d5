"""Counterfactuals on tables: the fewest changes to a row that change the prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats
from explainers.core.capabilities import Capability
from explainers.core.diagnostics import CounterfactualDiagnostics, Diagnostics
from explainers.core.errors import InputError
from explainers.core.results import Finding
from explainers.core.settings import samples_setting, setting, structured_setting
from explainers.game.changes import Changes, parse_fixed, parse_range, parse_ranges
from explainers.game.game import Game
from explainers.maskers.table import MISSING, Row, TableMasker
from explainers.methods.base import Method
from explainers.methods.counterfactual.search import Search
from explainers.verdicts.counterfactuals import judge

_NEIGHBOURS, _TYPICAL_ROWS, _CELLS = 2000, 60, 200_000
_NOT_A_CAUSE = (
    "This says what would change the model's answer, and not what would cause the outcome."
)


@dataclass(frozen=True)
class CounterfactualSettings:
    n_counterfactuals: int = setting(
        3, "Counterfactuals", "How many to look for.", (1, 3, 5), (1, 20)
    )
    max_changes: int = setting(
        5, "Most changes", "How many columns may change.", (1, 2, 3, 5, 10), (1, 50)
    )
    n_samples: int = samples_setting(20_000, "The most rows tried for each number of changes.")
    fixed: Any = structured_setting("Fixed", "The columns that may not change.", parse_fixed)
    ranges: Any = structured_setting(
        "Limits",
        'For each column: (low, high), "up", "down", or its allowed categories.',
        parse_ranges,
    )
    target_range: Any = structured_setting(
        "Target range", "Where a regressor's prediction should end up.", parse_range
    )


def run(game: Game[TableMasker], settings: CounterfactualSettings, seed: int) -> Finding:
    changes, row = Changes(game, settings), game.masker.row
    if changes.succeeds(game.original)[0]:
        raise InputError("The prediction lies in the target range already.")
    n_samples = min(settings.n_samples, limits.MAX_ROW_CELLS // 10 // row.size)
    rows = Search(game, changes, n_samples).run(settings.n_counterfactuals)
    found = changes.confirmed(rows)
    if not found:
        why = (
            "The search found no counterfactual within the limits."
            if changes.values
            else "No column may change."
        )
        return Finding(row.parts, "estimated", notes=(why,))
    diagnostics = Diagnostics()
    if len(found) == len(rows):
        far = np.flatnonzero(_is_far(row, rows)).tolist()
        diagnostics = CounterfactualDiagnostics(
            distances=changes.distances(rows).tolist(), far_from_data=far
        )
    return Finding(
        row.parts,
        "estimated",
        counterfactuals=found,
        notes=(_NOT_A_CAUSE,),
        diagnostics=diagnostics,
    )


def _is_far(row: Row, rows: Floats) -> Any:
    """Whether each is further from its nearest real row than 95% of real rows are from theirs."""
    real = row.table.values[: max(2, min(_NEIGHBOURS, _CELLS // row.size))]
    some = real[:_TYPICAL_ROWS]
    gaps = np.zeros((len(rows) + len(some), len(real)))
    for column, ours, theirs in zip(row.columns, np.vstack([rows, some]).T, real.T, strict=True):
        known = theirs[theirs != MISSING]
        if column.kind == "category" or not len(known):
            gaps += ours[:, None] != theirs
        else:
            ours, theirs = (
                np.where(each == MISSING, np.median(known), each) for each in (ours, theirs)
            )
            gaps += np.abs(ours[:, None] - theirs) / (2 * known.std() or 1.0)
    np.fill_diagonal(gaps[len(rows) :], np.inf)
    nearest = gaps.min(axis=1)
    return nearest[: len(rows)] > np.quantile(nearest[len(rows) :], 0.95) + 1e-9


COUNTERFACTUAL = Method(
    name="counterfactual",
    title="Counterfactuals",
    question="What would change it?",
    summary=(
        "A counterfactual is this row with a few values changed, for which the model predicts "
        "something else. The fewest changes come first, and then the smallest. Every new value "
        "occurs in the data, and the model confirms each result."
    ),
    formula=(
        r"\min_x \Big(\lVert x - \xi \rVert_0,\; \sum_j \frac{|x_j - \xi_j|}{\mathrm{MAD}_j}\Big)"
        r" :\; f(x) \ne f(\xi)"
    ),
    citation=(
        "Wachter, Mittelstadt and Russell (2017), “Counterfactual Explanations without Opening "
        "the Black Box”"
    ),
    settings=CounterfactualSettings,
    run=run,
    judge=judge,
    requires=Capability.ROWS,
    on_request=True,
    has_card=True,
    low_budget_samples=400,
    calls_per_sample=2,
)
