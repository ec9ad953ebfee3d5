"""A column's histogram with a condition laid over it, small enough to store in a result."""

import numpy as np

from explainers.core.conditions import written
from explainers.core.diagnostics import Histogram
from explainers.maskers.boxes import Interval
from explainers.maskers.table import MISSING, Row

_BARS = 24


def histogram(row: Row, interval: Interval) -> Histogram:
    """For each bar its rows, and how many of them meet the condition. `own` is the row's bar."""
    column, own = row.columns[interval.column], row.values[interval.column]
    values = row.table.ascending[interval.column]
    present = row.table.present(interval.column)
    if column.kind == "number" and len(present):
        # The outer bars include the tails, so that a few extremes do not flatten the rest.
        ends = present[[len(present) // 200, -1 - len(present) // 200]]
        n_bars = int(np.clip(np.ptp(ends) + 1, 1, _BARS)) if column.is_whole else _BARS
        cuts = np.linspace(ends[0], ends[1], n_bars + 1)[1:-1]
        levels = np.arange(n_bars) * 1.0
        values, own = (np.where(v == MISSING, MISSING, cuts.searchsorted(v)) for v in (values, own))
        names = [
            column.written(float(end)) if column.unit else written(float(f"{end:.4g}"))
            for end in ends
        ]
        if MISSING in (values[-1], own):
            levels, names[1] = np.append(levels, MISSING), f"{names[1]}, missing"
    else:
        levels, counts = np.unique(np.append(values, own), return_counts=True)
        commonest = np.argsort(-np.where(levels == own, np.inf, counts), kind="stable")[:_BARS]
        levels = levels[np.sort(commonest) if column.kind == "ordered" else commonest]
        names = [written(column.label(float(level))) for level in levels[[0, -1]]]
    inside = interval.holds(row.table.ascending[interval.column])
    runs = [
        slice(values.searchsorted(level), values.searchsorted(level, "right")) for level in levels
    ]
    return {
        "counts": [int(run.stop - run.start) for run in runs],
        "inside": [int(inside[run].sum()) for run in runs],
        "own": int((levels == own).argmax()),
        "ends": names,
    }
