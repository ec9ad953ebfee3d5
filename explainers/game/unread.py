"""Finding the columns that a model ignores, from its answers alone.

A rule that is searched among real rows could otherwise rest on such a column, if it goes together
with the prediction. The label, left in the data, is the usual case.
"""

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.game.game import Game
from explainers.maskers.boxes import Box
from explainers.maskers.table import Row, TableMasker

# Most columns show their effect on the first few rows. The rest get more chances.
_ROWS_BY_STAGE = (32, 2000)
_TRACED_ROWS = 8
_MOST_CALLS = 40_000
FEWEST_CALLS = 1000
_FIRST_SWAPS, _FEWEST_SWAPS = 3, 12


def searched_rows(game: Game[TableMasker], most: int) -> tuple[Row, Masks]:
    """The row among at most so many reference rows, and which of them share its prediction.

    The columns that the model ignores are made constant, so that no rule gains by them.
    """
    row = game.masker.row.ignoring(unread_columns(game, most))
    table, indices = row.table.sample(most)
    return row.among(table), game.holds_on_reference(indices)


def unread_columns(game: Game[TableMasker], most_calls: int) -> list[int]:
    """The columns whose values can be swapped between rows without any change in the output.

    All remaining columns are swapped at once. Where that changes an output, they are swapped
    again one by one, which shows at least one that the model reads. If this takes too many calls,
    every column counts as read.
    """
    if most_calls < FEWEST_CALLS:
        return []
    row, calls = game.masker.row, 0
    pool = row.table.search
    remaining = np.flatnonzero((pool != row.values).any(axis=0))
    for n in _ROWS_BY_STAGE:
        rows, donors = _pairs(row, min(n, most_calls // 4))
        before = _outputs(game, rows)
        while len(remaining):
            swapped = rows.copy()
            swapped[:, remaining] = donors[:, remaining]
            changed = np.flatnonzero(_differ(before, _outputs(game, swapped)))[:_TRACED_ROWS]
            if not len(changed):
                break
            calls += len(rows) + len(changed) * len(remaining)
            read = _trace(game, rows[changed], donors[changed], remaining)
            if calls > min(_MOST_CALLS, 2 * most_calls) or not read.any():
                return []
            remaining = remaining[~read]
        if not len(remaining):
            break
    return list(remaining.tolist())


def is_read(game: Game[TableMasker], box: Box, column: int, most_calls: int) -> bool:
    """Whether rows inside the box change their output as this column alone is moved out of it.

    This is the check for few calls, since a column that the model reads takes only a handful.
    """
    row, interval = game.masker.row, box.intervals[box.columns.index(column)]
    pool, rng = row.table.search, np.random.default_rng(0)
    inside = np.vstack([row.values, pool[box.holds(pool.T)]])
    outside = pool[~interval.holds(pool[:, column]), column]
    if not len(outside):
        return True
    for n in (_FIRST_SWAPS, max(_FEWEST_SWAPS, most_calls // 4)):
        rows = inside[rng.integers(len(inside), size=n)]
        moved = rows.copy()
        moved[:, column] = rng.choice(outside, n)
        if _differ(*np.hsplit(_outputs(game, np.vstack([rows, moved])), 2)).any():
            return True
    return False


def _pairs(row: Row, n: int) -> tuple[Floats, Floats]:
    """Rows, and for each another to take values from. The explained row is often one of the two."""
    pool = row.table.search
    rng = np.random.default_rng(0)
    rows, donors = pool[rng.integers(len(pool), size=(2, min(n, 4 * len(pool))))]
    rows[0::8], donors[1::8] = row.values, row.values
    return rows, donors


def _trace(game: Game[TableMasker], rows: Floats, donors: Floats, columns: Ints) -> Masks:
    """Which columns change an output as each row takes its donor's values, one after another."""
    is_swapped = np.zeros((len(columns) + 1, rows.shape[1]), dtype=bool)
    is_swapped[:, columns] = np.tri(len(columns) + 1, len(columns), -1, dtype=bool)
    paths = np.where(is_swapped, donors[:, None], rows[:, None])
    outputs = _outputs(game, paths.reshape(-1, rows.shape[1])).reshape(-1, *paths.shape[:2])
    return np.asarray(_differ(outputs[..., :-1], outputs[..., 1:]).any(axis=0))


def _outputs(game: Game[TableMasker], rows: Floats) -> Floats:
    return np.array(game.evaluate_rows(rows))


def _differ(before: Floats, after: Floats) -> Masks:
    return np.asarray(~np.isclose(before, after, rtol=1e-9, atol=1e-12).all(axis=0))
