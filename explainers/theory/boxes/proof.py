"""MAIRE's problem, solved outright on a grid: the widest box around the row that meets its goal.

It needs only the model's predictions, so it applies to any model.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from explainers.core.arrays import Masks
from explainers.core.bounds import clopper_pearson
from explainers.core.diagnostics import BoxDiagnostics, BoxFamily, Route
from explainers.core.progress import Progress, silent
from explainers.core.results import Finding, Rule
from explainers.game.unread import searched_rows
from explainers.maskers.boxes import Box, hits_needed, search_counts
from explainers.maskers.table import Row, TableMasker
from explainers.theory.base import Options, Request
from explainers.theory.boxes.grid import grid_around, with_short_ends
from explainers.theory.boxes.search import Best, Budget, Goal, OutOfNodes, Search

WIDEST_BOX = Route(
    "The widest box on a grid",
    "proof",
    "Branch and bound rules out every wider box on the grid, under MAIRE's own threshold and "
    "margin, on the rows that MAIRE searched. A condition is a range between two cuts around the "
    "row, or the row's own category. The cuts come from splitting a column's fullest bin at its "
    "median, repeatedly. Precision and coverage are then measured on the unseen rows.",
    r"\max_{B \ni \xi} n_B :\; k_B \ge \min\Big(n_B,\; P n_B + z \sqrt{P (1 - P)\, n_B\,"
    r" N / N_{\text{unseen}}}\Big)",
)

# The bins per column and the node limit of the two grids that are always tried.
_GRIDS = ((4, 2500), (8, 3500))
# Finer grids share these nodes, less those already spent. Each is likely to need a few times as
# many as the last, and is not started if those are not left.
_REFINING_NODES, _GROWTH = 1500, 3
# Beyond this many conditions, the search goes straight to the most that the method allows.
_STEPWISE_CONDITIONS = 8
_INTERVAL_ERROR = 0.05


class Settings(Protocol):
    @property
    def threshold(self) -> float: ...
    @property
    def max_conditions(self) -> int: ...
    @property
    def search(self) -> str: ...
    @property
    def margin(self) -> float: ...
    @property
    def n_samples(self) -> int: ...


class Proof(NamedTuple):
    """No box of the `family` that meets the goal has more rows than `best`."""

    best: Best
    family: BoxFamily


def widest_box(request: Request[TableMasker], settings: Settings, options: Options) -> Finding:
    # MAIRE may not use a column that the model ignores, so neither may the proof.
    row, holds = searched_rows(request.game, settings.n_samples)
    table = row.table
    same_class, on_unseen = np.split(holds, [table.n_search])
    margin = 0.0 if settings.search == "published" else settings.margin
    needed = hits_needed(np.arange(table.n_search + 1), settings.threshold, margin, table)
    most = min(settings.max_conditions or row.size, row.size)
    best, family = prove(row, Goal(table, same_class, needed), most, request.game.report)
    box = with_short_ends(row, best.box)
    diagnostics = BoxDiagnostics(
        route=WIDEST_BOX,
        is_floor=True,
        proved_for=family,
        on_search_rows=search_counts(box, same_class, settings.threshold, margin, table),
        unseen_rows=len(table.unseen),
    )
    rule = _measured(row, box, on_unseen, settings.threshold)
    notes = (
        ()
        if best.rows
        else (
            "No box on the grid meets the goal, so the proof shows the most precise that it saw.",
        )
    )
    return Finding(row.parts, "exact", rule=rule, notes=notes, diagnostics=diagnostics)


def prove(row: Row, goal: Goal, most_conditions: int, progress: Progress = silent) -> Proof:
    """The strongest proof that fits in the node limits, on grids of 4, 8, 16, ... bins.

    A search that runs out of nodes proves nothing, and its box is discarded.
    """
    # One condition on the coarsest grid takes one pass over the table, so there is always a proof.
    bins, spent = _GRIDS[0][0], 0.0
    proof = next(_proofs_on(row, goal, bins, most_conditions, None, Budget(np.inf)))
    for step, (bins, nodes) in enumerate(_GRIDS):
        progress(step / len(_GRIDS))
        budget = Budget(nodes)
        for found in _proofs_on(row, goal, bins, most_conditions, proof, budget):
            is_wider = found.best.rows > proof.best.rows
            if is_wider or found.family["conditions"] >= proof.family["conditions"]:
                proof = found
        last = nodes - budget.nodes
        spent += last
        if proof.family["bins"] is None and not proof.family["cut_short"]:
            return proof
    budget = Budget(_REFINING_NODES - spent)
    while proof.family["bins"] == bins and _GROWTH * last < budget.nodes:
        bins, before = 2 * bins, budget.nodes
        for found in _proofs_on(row, goal, bins, most_conditions, proof, budget):
            if not found.family["cut_short"]:
                proof = found
        last = before - budget.nodes
    return proof


def _proofs_on(
    row: Row, goal: Goal, bins: int, most_conditions: int, known: Proof | None, budget: Budget
) -> Iterator[Proof]:
    """A proof for one condition, then for two, and so on while the budget lasts.

    Each starts from the best box so far, which may be the `known` one from a coarser grid.
    """
    grid = grid_around(row, bins)
    best = known.best if known else goal.without_conditions()
    with suppress(OutOfNodes):
        search = Search(goal, grid, budget)
        for n in (*range(1, min(most_conditions, _STEPWISE_CONDITIONS + 1)), most_conditions):
            best = search.widest(n, best)
            family: BoxFamily = {
                "conditions": n,
                "bins": None if grid.is_complete else bins,
                "cut_short": n < most_conditions,
            }
            yield Proof(best, family)


def _measured(row: Row, box: Box, same_class: Masks, threshold: float) -> Rule:
    """The box as a rule, with its precision and coverage on the unseen rows."""
    inside = box.holds(row.table.unseen.T)
    n, right = int(inside.sum()), int(same_class[inside].sum())
    precision, interval = right / max(n, 1), clopper_pearson(right, n, _INTERVAL_ERROR)
    conditions = box.conditions(row)
    return Rule(
        box.columns,
        tuple(map(str, conditions)),
        precision,
        interval,
        float(inside.mean()),
        precision >= threshold,
        interval[0] >= threshold,
        conditions,
    )
