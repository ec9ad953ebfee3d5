"""The changes that a counterfactual may make to a row, and how far each goes.

The method and its proof share this. Every new value is one that the column has in the data, which
may be a missing one, unless it follows from the other changes by one of the data's relations, or
the user gave a range that goes beyond the data.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from explainers.core import units
from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.conditions import as_label, written
from explainers.core.errors import SettingsError, unknown
from explainers.core.results import Counterfactual
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.game.relations import Relation, relations_of
from explainers.maskers.table import MISSING, TableMasker

DIRECTIONS = ("up", "down")
_STEPS_BEYOND = 100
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
    """`values[j]` are the other values that column j may take, the nearest first.

    Mending one of the `relations` turns a row into at most `fan_out` rows.
    """

    def __init__(self, game: Game[TableMasker], limits: Limits) -> None:
        self._game, self._limits, row = game, limits, game.masker.row
        self.row, names = row, [column.name for column in row.columns]
        fixed, ranges = limits.fixed or (), limits.ranges or {}
        for name in {*fixed, *ranges} - set(names):
            raise SettingsError(unknown("column", name, names))
        if limits.target_range and game.output.tolerance is None:
            raise SettingsError("target_range applies to a regressor. For a class, use target.")
        self._scales, self._to_missing = np.ones((2, row.size))
        self.values: dict[int, Floats] = {}
        for j, name in enumerate(names):
            every = row.table.values[:, j]
            known = every[every != MISSING]
            if row.has_range(j) and len(known):
                gaps = np.abs(known - np.median(known))
                # In a column that is mostly one value, the median deviation is zero.
                self._scales[j] = np.median(gaps) or gaps.mean() or 1.0
                self._to_missing[j] = np.abs(known - row.values[j]).max() / self._scales[j]
            beyond = self._beyond_data(j, known, ranges[name]) if name in ranges else known[:0]
            others = np.setdiff1d(np.append(known, beyond), row.values[j])
            others = others[self._allowed(j, others, ranges[name])] if name in ranges else others
            others = others[np.argsort(np.abs(others - row.values[j]), kind="stable")]
            if len(known) < len(every) and row.values[j] != MISSING and name not in ranges:
                others = np.append(others, MISSING)
            if len(others) and name not in fixed:
                self.values[j] = others
        self.most = min(limits.max_changes, len(self.values))
        self.relations = [r for r in relations_of(row) if self.values.keys() & set(r.columns)]
        self.fan_out = max([1, *(len(relation.followers) - 1 for relation in self.relations)])

    def counts(self, rows: Floats) -> Ints:
        """How many columns each row changes."""
        return np.asarray((rows != self.row.values).sum(axis=1))

    def mended(self, rows: Floats, held: Masks | None = None) -> tuple[Floats, Ints]:
        """The rows that keep every relation, and the index of the row that each came from.

        Where a row breaks one, each column that can follow the others gives a row of its own.
        Columns that are `held`, by default those already changed, do not follow.
        """
        origins = np.arange(len(rows))
        if not self.relations:
            return rows, origins
        waiting = [(rows, rows != self.row.values if held is None else held, origins)]
        done = [(rows[:0], origins[:0])]
        while waiting:
            rows, held, origins = waiting.pop()
            is_whole = self.counts(rows) <= self.most
            for relation in self.relations:
                broken = np.flatnonzero(is_whole & ~relation.holds(rows))
                is_whole[broken] = False
                for j in relation.followers if len(broken) else ():
                    some = broken[~held[broken, j]]
                    moved, now_held = rows[some], held[some]
                    moved[:, j], now_held[:, j] = self._following(relation, moved, j), True
                    if (is_valid := ~np.isnan(moved[:, j])).any():
                        waiting.append(
                            (moved[is_valid], now_held[is_valid], origins[some[is_valid]])
                        )
            done.append((rows[is_whole], origins[is_whole]))
        rows, origins = map(np.concatenate, zip(*done, strict=True))
        order = origins.argsort(kind="stable")
        return rows[order], origins[order]

    def _following(self, relation: Relation, rows: Floats, j: int) -> Floats:
        """The values of a column that keep the relation; NaN where the limits allow none."""
        values, back = relation.solve(rows, j), rows.copy()
        allowed = self.values.get(j, np.empty(0))
        is_allowed = np.isin(values, allowed)
        if not self.row.columns[j].levels and len(known := allowed[allowed != MISSING]):
            is_allowed |= (values >= known.min()) & (values <= known.max())
        back[:, j] = self.row.values[j]
        return np.where(relation.holds(back), back[:, j], np.where(is_allowed, values, np.nan))

    def distances(self, rows: Floats) -> Floats:
        """Numbers count in median absolute deviations, and any other change counts 1.

        Making a value missing is a last resort, so it counts 1 more than any other new value.
        """
        has_range = np.array([self.row.has_range(j) for j in range(self.row.size)])
        gaps = np.abs(rows[:, has_range] - self.row.values[has_range]) / self._scales[has_range]
        gaps = np.where(gaps == MISSING, self._to_missing[has_range], gaps)
        others = (rows != self.row.values) * (1 * ~has_range + (rows == MISSING))
        return np.asarray(gaps.sum(axis=1) + others.sum(axis=1))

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
        low, high = self._ends(j, limit)
        return (codes >= low) & (codes <= high)

    def _ends(self, j: int, limit: Any) -> tuple[float, float]:
        try:
            return _closed([None if end is None else self._code(j, end) for end in limit])
        except (TypeError, ValueError):
            raise SettingsError(
                f'The range of {self.row.columns[j].name} must be "up", "down", or its lowest and '
                f"highest value, not {limit!r}."
            ) from None

    def _beyond_data(self, j: int, known: Floats, limit: Any) -> Floats:
        """Even steps from the data's extremes to the ends of a range that goes further."""
        column = self.row.columns[j]
        if column.kind != "number" or column.levels or limit in DIRECTIONS or not len(known):
            return known[:0]
        low, high = self._ends(j, limit)
        outside = [end for end in (low, high) if not known.min() <= end <= known.max()]
        stretches = [np.array([end for end in outside if math.isfinite(end)], dtype=float)]
        if high > known.max() and math.isfinite(high):
            stretches.append(np.linspace(max(low, known.max()), high, _STEPS_BEYOND + 1))
        if low < known.min() and math.isfinite(low):
            stretches.append(np.linspace(low, min(high, known.min()), _STEPS_BEYOND + 1))
        return column.storable(np.concatenate(stretches))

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
