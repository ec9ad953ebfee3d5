"""Control variates for SHAP on a table, where each pair of coalitions has its own reference row.

Most of the noise then comes from the rows: a column's effect depends on the value that it replaces,
and on the row's other values. A feature of the row, less its mean over all the reference rows,
averages to zero, so whatever it explains can be taken out without changing the answer.
"""

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.progress import Checkpoint
from explainers.maskers.table import Row

_MOST_COLUMNS, _STEPS, _LEVELS = 20, 10, 8
_PAIRS_PER_CONTROL, _CROSSED = 25, 150
_RIDGE = 1e-4


def without_row_noise(
    row: Row, drawn: Ints, design: Floats, targets: Floats, empty: Floats, checkpoint: Checkpoint
) -> tuple[Floats, Floats]:
    """The targets and the base values, less what the `drawn` rows' features explain."""
    n, most = len(targets), len(targets) // _PAIRS_PER_CONTROL
    columns = np.argsort(-(targets**2 @ design**2) / (design**2).sum(axis=0), kind="stable")
    owners, features = _features(row, columns[:_MOST_COLUMNS], drawn)
    if not (most and len(owners)):
        return targets, empty
    parts = np.ascontiguousarray(design[:, columns[:_MOST_COLUMNS]].T, dtype=np.float32)
    controls = np.empty((0, n), dtype=np.float32)
    left = _fitted(parts, controls, targets)[1]
    is_own = np.arange(len(parts))[:, None] == owners
    is_free = np.ones(is_own.shape, dtype=bool)
    noise: Floats = np.zeros(n)
    for allowed, number in (
        (is_own, most // 2),
        (is_free, _CROSSED // 2),
        (is_free, _CROSSED // 2),
    ):
        checkpoint()
        gains = ((parts * left.astype(np.float32)) @ features.T) ** 2 * (allowed & is_free)
        order = np.argsort(-gains, axis=None, kind="stable")
        best = order[: min(number, most - len(controls), np.count_nonzero(gains))]
        places = np.unravel_index(best, gains.shape)
        is_free[places] = False
        controls = np.vstack([controls, parts[places[0]] * features[places[1]]])
        noise, left = _fitted(parts, controls, targets)
    ones = np.ones((1, n), dtype=np.float32)
    return targets - noise, empty - _fitted(ones, features[:most], empty - empty[0])[0]


def _features(row: Row, columns: Ints, drawn: Ints) -> tuple[Ints, Floats]:
    """Steps in each ordered column, and each common category, standardised over all the rows."""
    owners, features = [], []
    for at, j in enumerate(columns.tolist()):
        every, own = row.table.values[:, j], row.values[j]
        levels, counts = np.unique(every, return_counts=True)
        if row.columns[j].kind == "category":
            kept = np.union1d(
                np.argsort(-counts, kind="stable")[:_LEVELS], np.flatnonzero(levels == own)
            )
            shares, holds = counts[kept] / len(every), every[drawn] == levels[kept, None]
        else:
            below = counts.cumsum() / len(every)
            quantiles = [*np.arange(1, _STEPS) / _STEPS, 0.02, 0.95, 0.97, 0.99]
            around = levels.searchsorted(own) - np.arange(2)
            kept = np.union1d(below.searchsorted(quantiles), around.clip(0, len(levels) - 1))
            shares, holds = below[kept], every[drawn] <= levels[kept, None]
        varies = shares < 1
        spread = np.sqrt(shares * (1 - shares))[varies, None]
        features.append(((holds[varies] - shares[varies, None]) / spread).astype(np.float32))
        owners += [at] * len(spread)
    return np.array(owners), np.vstack(features)


def _fitted(kept: Floats, controls: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """What the controls explain in a fit together with `kept`, and that fit's residuals."""
    rows = np.vstack([kept, controls])
    gram = (rows @ rows.T).astype(float)
    gram[np.diag_indices_from(gram)] *= 1 + _RIDGE
    solution = np.linalg.solve(gram + 1e-9 * np.eye(len(gram)), rows @ targets)
    return solution[len(kept) :] @ controls, targets - solution @ rows
