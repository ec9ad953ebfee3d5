"""The changes that a counterfactual may make to a row, and how far each goes.

The method and its proof share this. Every new value is one that the column has in the data.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from explainers.core import units
from explainers.core.arrays import Floats, Masks
from explainers.core.conditions import as_label, written
from explainers.core.errors import SettingsError, unknown
from explainers.core.results import Counterfactual
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.maskers.table import MISSING, TableMasker

DIRECTIONS = ("up", "down")
ON_TARGET = "The prediction is on target already, so nothing needs to change."


class Limits(Protocol):
    @property
    def fixed(self) -> Sequence[str] | None: ...
    @property
    def ranges(self) -> Mapping[str, Any] | None: ...
    @property
    def target_range(self) -> Sequence[float | None] | None: ...
    @property
    def max_changes(self) -> int: ...


class Changes:
    """`values[j]` are the other values that column j may take, the nearest first."""

    def __init__(self, game: Game[TableMasker], limits: Limits) -> None:
        self._game, self._limits, row = game, limits, game.masker.row
        self.row, names = row, [column.name for column in row.columns]
        fixed, ranges = limits.fixed or (), limits.ranges or {}
        for name in {*fixed, *ranges} - set(names):
            raise SettingsError(unknown("column", name, names))
        if limits.target_range and game.output.tolerance is None:
            raise SettingsError("target_range applies to a regressor. For a class, use target.")
        self._scales = np.ones(row.size)
        self.values: dict[int, Floats] = {}
        for j, name in enumerate(names):
            known = row.table.values[:, j]
            known = known[known != MISSING]
            if row.has_range(j) and len(known):
                gaps = np.abs(known - np.median(known))
                # In a column that is mostly one value, the median deviation is zero.
                self._scales[j] = np.median(gaps) or gaps.mean() or 1.0
            others = np.setdiff1d(known, row.values[j])
            others = others[self._allowed(j, others, ranges[name])] if name in ranges else others
            if len(others) and name not in fixed:
                self.values[j] = others[np.argsort(np.abs(others - row.values[j]), kind="stable")]
        self.most = min(limits.max_changes, len(self.values))

    def distances(self, rows: Floats) -> Floats:
        """Numbers count in median absolute deviations, and any other change counts 1."""
        has_range = np.array([self.row.has_range(j) for j in range(self.row.size)])
        gaps = np.abs(rows[:, has_range] - self.row.values[has_range]) / self._scales[has_range]
        return np.asarray(gaps.sum(axis=1) + (rows != self.row.values)[:, ~has_range].sum(axis=1))

    def succeeds(self, values: Values) -> Masks:
        if self._limits.target_range:
            return self.progress(values) >= 0
        return self._game.output.flips(values)

    def progress(self, values: Values) -> Floats:
        """Higher is nearer to success."""
        if ends := self._limits.target_range:
            low, high = _closed(ends)
            return np.asarray(np.minimum(values.predicted - low, high - values.predicted))
        return -values.margin if self._game.output.is_predicted else values.margin

    def confirmed(self, rows: Floats) -> tuple[Counterfactual, ...]:
        """Those that the model itself confirms, with no fast path."""
        if not len(rows):
            return ()
        outputs, found = self._game.confirm(rows, self._game.masker), []
        for at in np.flatnonzero(self.succeeds(outputs)):
            codes, columns = rows[at].tolist(), self.row.columns
            cells = {c.name: c.label(code) for c, code in zip(columns, codes, strict=True)}
            changed = np.flatnonzero(rows[at] != self.row.values).tolist()
            found.append(
                Counterfactual(
                    cells,
                    float(outputs.probability[at]),
                    self._game.output.label(outputs.predicted[at]),
                    tuple(changed),
                    tuple(columns[j].written(codes[j]) for j in changed),
                )
            )
        return tuple(found)

    def _allowed(self, j: int, codes: Floats, limit: Any) -> Masks:
        column = self.row.columns[j]
        if column.kind == "category":
            spelled = [written(as_label(level)) for level in column.levels]
            for value in [limit] if isinstance(limit, str) else limit:
                if written(value) not in spelled:
                    raise SettingsError(unknown(f"value of {column.name}", value, spelled))
            allowed = map(written, [limit] if isinstance(limit, str) else limit)
            return np.isin(codes, [spelled.index(value) for value in allowed])
        if limit in DIRECTIONS:
            return (
                (codes > self.row.values[j]) == (limit == "up")
                if self.row.has_range(j)
                else codes < MISSING
            )
        try:
            low, high = _closed([None if end is None else self._code(j, end) for end in limit])
        except (TypeError, ValueError):
            raise SettingsError(
                f'The range of {column.name} must be "up", "down", or its lowest and highest '
                f"value, not {limit!r}."
            ) from None
        return (codes >= low) & (codes <= high)

    def _code(self, j: int, end: Any) -> float:
        import pandas as pd

        column = self.row.columns[j]
        if column.kind == "ordered":
            return list(map(as_label, column.levels)).index(end)
        return float(units.measure(pd.Series([end]), column.unit)[0] if column.unit else end)


def n_combinations(sizes: Sequence[int], n_changes: int, width: int) -> int:
    """The rows with so many changes, if each column takes at most `width` of its values."""
    totals = [1] + [0] * n_changes
    for size in sizes:
        for k in range(n_changes, 0, -1):
            totals[k] += totals[k - 1] * min(size, width)
    return totals[-1]


def parse_fixed(given: object) -> list[str]:
    """A list of columns. A flag or a URL gives it as JSON, or with commas."""
    names = _from_json(given) if str(given).startswith("[") else given
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    if not np.iterable(names):
        raise SettingsError(f"fixed must be a list of columns, not {given!r}.")
    return [str(name) for name in names if name != ""]


def parse_ranges(given: object) -> dict[str, Any]:
    ranges = _from_json(given)
    if not isinstance(ranges, Mapping) or not all(map(np.iterable, ranges.values())):
        raise SettingsError(f"ranges must be a dict from columns to (low, high), not {given!r}.")
    return {
        str(name): limit if isinstance(limit, str) else list(map(_end, limit))
        for name, limit in ranges.items()
    }


def parse_range(given: object) -> list[float | None]:
    try:
        low, high = (_end(end if end is None else float(end)) for end in _from_json(given))
        if _closed([low, high])[0] <= _closed([low, high])[1] and (low, high) != (None, None):
            return [low, high]
    except (TypeError, ValueError):
        pass
    raise SettingsError(
        f"target_range must be (low, high), with None for an open end, not {given!r}."
    )


def _end(value: Any) -> Any:
    return None if value is None or value in (math.inf, -math.inf) else as_label(value)


def _closed(ends: Sequence[float | None]) -> tuple[float, float]:
    low, high = ends
    return -math.inf if low is None else low, math.inf if high is None else high


def _from_json(given: object) -> Any:
    try:
        return json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        raise SettingsError(f"{given!r} is not JSON.") from None
