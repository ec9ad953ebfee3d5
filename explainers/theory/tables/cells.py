"""Cutting each column into cells: ranges of raw values that every split treats alike.

The trees' thresholds apply to features, and LIME draws raw values. Bisection through the real
pipeline finds where a split changes sides, so no step has to be inverted.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.game.bins import SHARES, Bins, edges_between, support_of
from explainers.maskers.table import MISSING, Table
from explainers.models.structure.ensembles.nodes import Nodes
from explainers.models.structure.pipelines import Unreadable
from explainers.theory.tables.pipeline import ColumnwisePipeline

_GRID = 256
_HALVINGS = 30
# Rows times features that one halving may pass through the pipeline.
_MOST_CELLS = 10_000_000
_IRREGULAR = "its splits cut a column into too many ranges"


@dataclass(frozen=True)
class Cells:
    """One column's cells, in ascending order. `codes` has a column for each cell.

    Cell i ends at `edges[i]`. In a continuous column, the true end is only known to lie between
    the two values in `brackets[i]`.
    """

    edges: Floats
    codes: Ints
    brackets: Floats

    def doubtful_mass(self, bins: Bins) -> float:
        """A bound on the probability that LIME's draw is put in the wrong cell."""
        if bins.support is not None or not len(self.edges):
            return 0.0
        return float(bins.gaussian_masses(self.brackets.ravel())[:, ::2].sum(axis=1).max())


def find_cells(pipeline: ColumnwisePipeline, nodes: Nodes) -> dict[int, Cells]:
    """The cells of each column that the trees use."""
    table, nothing = pipeline.row.table, np.empty(0)

    def encode(values: Mapping[int, Floats]) -> dict[int, Ints]:
        every = [values.get(j, nothing) for j in range(pipeline.row.size)]
        found = pipeline.by_column(every, nodes.splits.encode, nodes.column_of_code)
        return {j: found[j] for j in values}

    supports = {j: support_of(table, j) for j in np.unique(nodes.column_of_code).tolist()}
    points = {j: _grid(table, j) if s is None else s for j, s in supports.items()}
    continuous = [j for j, support in supports.items() if support is None]
    checks = {j: _between(points[j]) for j in continuous}
    codes = encode(points)
    for _ in range(_HALVINGS if continuous else 0):
        changes = {j: _changes(points[j], codes[j]) for j in continuous}
        changes = {j: at[points[j][at + 1] != MISSING] for j, at in changes.items()}
        if max(map(len, changes.values())) * pipeline.own.size > _MOST_CELLS:
            raise Unreadable(_IRREGULAR)
        middles = {j: points[j][at] / 2 + points[j][at + 1] / 2 for j, at in changes.items()}
        for j, found in encode(middles).items():
            points[j] = np.insert(points[j], changes[j] + 1, middles[j])
            codes[j] = np.insert(codes[j], changes[j] + 1, found, axis=1)
            points[j], codes[j] = _thinned(points[j], codes[j])
    cells = {j: _cells(points[j], codes[j]) for j in points}
    # A feature that rises and falls between two points of the grid could have been missed.
    for j, found in encode(checks).items():
        if (cells[j].codes[:, cells[j].edges.searchsorted(checks[j])] != found).any():
            raise Unreadable(_IRREGULAR)
    return cells


def _grid(table: Table, column: int) -> Floats:
    """Quantiles, evenly spaced values, and `MISSING` if it occurs.

    The quantiles include LIME's own, since a bin may consist of that one value.
    """
    values = table.present(column)
    shares = np.concatenate([np.linspace(0, 1, _GRID), *SHARES.values()])
    quantiles = values[(shares * (len(values) - 1)).astype(np.intp)]
    evenly = np.linspace(values[0], values[-1], _GRID)
    return np.unique(np.concatenate([quantiles, evenly, table.ascending[column][-1:]]))


def _between(points: Floats) -> Floats:
    points = points[points != MISSING]
    return np.asarray(points[:-1] + np.diff(points) / np.e)


def _changes(points: Floats, codes: Ints) -> Ints:
    """The points after which some code changes. A missing value always starts a new cell."""
    return np.flatnonzero((codes[:, 1:] != codes[:, :-1]).any(axis=0) | (points[1:] == MISSING))


def _thinned(points: Floats, codes: Ints) -> tuple[Floats, Ints]:
    """Only the first point, and those on either side of a change."""
    at = _changes(points, codes)
    is_kept = np.zeros(len(points), dtype=bool)
    is_kept[0] = is_kept[at] = is_kept[at + 1] = True
    return points[is_kept], codes[:, is_kept]


def _cells(points: Floats, codes: Ints) -> Cells:
    at = _changes(points, codes)
    below, above = points[at], points[at + 1]
    brackets = np.column_stack([below, np.where(above == MISSING, below, above)])
    return Cells(edges_between(points)[at], codes[:, np.append(0, at + 1)], brackets)
