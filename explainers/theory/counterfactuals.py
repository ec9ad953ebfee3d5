"""A proof of how few changes a counterfactual needs, by scoring every smaller combination."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.diagnostics import CounterfactualDiagnostics, Route
from explainers.core.errors import NoTheory
from explainers.core.results import Finding
from explainers.game.changes import ON_TARGET, Changes, Limits, n_combinations
from explainers.maskers.table import MISSING, TableMasker
from explainers.theory.base import Options, Request

FEWER_CHANGES = Route(
    "Every smaller change",
    "proof",
    "The model scores every combination of one free column, then of two, and so on. A column takes "
    "all its allowed values in the data, missing ones included, or an even grid of them if those "
    "are too many. Relations that hold in every row are kept, and a column that follows from "
    "the others counts as a change.",
    r"f(x) = f(\xi) \text{ for all } x \text{ with } \lVert x - \xi \rVert_0 < k",
)
_COARSEST = 3
_BATCH_CELLS = 1 << 20


def fewest_changes(request: Request[TableMasker], settings: Limits, options: Options) -> Finding:
    changes, budget = Changes(request.game, settings), request.budget(options)
    budget //= changes.fan_out
    if changes.succeeds(request.game.original)[0]:
        raise NoTheory(ON_TARGET)
    sizes = [len(values) for values in changes.values.values()]
    own = request.explanation().counterfactuals if request.run else ()
    most = len(own[0].parts) - 1 if own else changes.most
    cleared, coarsest, found = 0, max(sizes, default=0), np.empty((0, changes.row.size))
    for n in range(1, most + 1):
        widths = range(1, max(sizes) + 1)
        width = bisect_right(widths, budget, key=partial(n_combinations, sizes, n))
        if width < min(_COARSEST, max(sizes)):
            break
        for rows in _rows(changes, n, width):
            # Columns that follow add changes. A row with n in all has at most n chosen ones.
            mended = changes.mended(rows)[0]
            if len(mended := mended[changes.counts(mended) <= most]):
                succeeds = changes.succeeds(request.game.evaluate_rows(mended))
                found = np.vstack([found, mended[succeeds]])
                found = found[np.lexsort((changes.distances(found), changes.counts(found)))[:1]]
        if (changes.counts(found) <= n).any():
            break
        cleared, coarsest = n, min(coarsest, width)
    if most and not (cleared or len(found)):
        needed = n_combinations(sizes, 1, _COARSEST)
        raise NoTheory(
            f"A proof would take {needed:,} model calls or more (see max_calls).", needed
        )
    diagnostics = CounterfactualDiagnostics(
        route=FEWER_CHANGES,
        shortest_possible=cleared + 1,
        grid_values=coarsest if coarsest < max(sizes, default=0) else None,
        is_exhausted=cleared == len(sizes),
        n_relations=len(changes.relations),
    )
    return Finding(
        changes.row.parts,
        "exact",
        counterfactuals=changes.confirmed(found),
        diagnostics=diagnostics,
    )


def _grid(values: Floats, width: int) -> Floats:
    """Evenly spread values. A missing one is always among them, and displaces neither extreme."""
    if len(values) <= width:
        return np.sort(values)
    known, missing = np.sort(values[values != MISSING]), values[values == MISSING]
    places = np.linspace(0, len(known) - 1, width - len(missing)).round().astype(int)
    return np.append(known[places], missing)


def _rows(changes: Changes, n: int, width: int) -> Iterator[Floats]:
    grid = {j: _grid(values, width) for j, values in changes.values.items()}
    waiting, cells = [], 0
    for columns in combinations(grid, n):
        places = np.indices([len(grid[j]) for j in columns]).reshape(n, -1)
        rows = np.tile(changes.row.values, (places.shape[1], 1))
        for j, at in zip(columns, places, strict=True):
            rows[:, j] = grid[j][at]
        waiting.append(rows)
        if (cells := cells + rows.size) > _BATCH_CELLS:
            yield np.vstack(waiting)
            waiting, cells = [], 0
    if waiting:
        yield np.vstack(waiting)
