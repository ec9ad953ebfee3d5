"""The columns of a wide table that are worth searching. The certificate does not depend on this."""

import numpy as np

from explainers.game.game import Game
from explainers.maskers.table import TableMasker

_WIDE, _KEPT_BY_EACH = 100, 30
_ROWS, _BINS = 2000, 4


def promising_columns(game: Game[TableMasker], effort: float) -> list[int]:
    """Those that move this row's output most, and those that explain most of it over the data."""
    row = game.masker.row
    if row.size <= _WIDE:
        return list(range(row.size))
    rows = row.table.search[: max(2, round(effort * _ROWS))]
    margins = game.evaluate_rows(rows).margin
    margins = margins - margins.mean()
    overall = np.zeros(row.size)
    for j, values in enumerate(rows.T):
        is_category = row.columns[j].kind == "category"
        cuts = np.unique(values) if is_category else np.sort(values)[:: -(-len(rows) // _BINS)]
        bins = cuts.searchsorted(values, "right")
        counts = np.bincount(bins).clip(1)
        # Each bin explains some variance by chance, which would favour columns with many.
        overall[j] = (np.bincount(bins, margins) ** 2 / counts).sum() - len(cuts) * margins.var()
    rankings = [overall]
    if effort == 1:
        moved = []
        for far in (row.table.ascending[:, 0], row.table.ascending[:, -1]):
            changed = np.where(np.eye(row.size, dtype=bool), far, row.values)
            moved.append(np.abs(game.evaluate_rows(changed).margin - game.original.margin))
        rankings.append(np.maximum(*moved))
    best = (np.argsort(-each, kind="stable")[:_KEPT_BY_EACH].tolist() for each in rankings)
    return sorted({j for some in best for j in some})
