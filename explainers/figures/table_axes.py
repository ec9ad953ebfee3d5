"""Which columns of a table a scatter plot shows, and where their values go on its axes."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats
from explainers.core.results import Rule
from explainers.figures.chart import name_ticks, safe
from explainers.maskers.boxes import simplest_between
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import MISSING, Row

# An axis is compressed if the middle 90% of its values would fill less than this share of it.
_SQUEEZED = 0.25
_TICKS = 7
_JITTER, _CATEGORY_WIDTH = 0.6, 0.9


def default_columns(row: Row, rules: Iterable[Rule]) -> tuple[int, int]:
    """The two columns that most rules limit, and among equals, ordered ones before categories.

    A column in which the row itself is missing comes last, since the row has no place on it.
    """
    uses = Counter(part for rule in rules for part in rule.parts)
    ranked = sorted(
        dict.fromkeys([*uses, *range(row.size)]),
        key=lambda j: (row.values[j] == MISSING, -uses[j], not row.has_range(j)),
    )
    return ranked[0], ranked[min(1, row.size - 1)]


class Axis:
    """One column on an axis. `places` has the position of each of `values`, or NaN if missing.

    Categories are jittered. A few extreme numbers would squeeze all the others into a strip, so
    such a column is drawn on an inverse hyperbolic sine scale: linear near its median, and
    logarithmic far from it.
    """

    def __init__(self, row: Row, j: int, values: Floats) -> None:
        self._column = row.columns[j]
        known = values[values != MISSING]
        self._median, self._scale = 0.0, None
        if self._column.kind == "number" and len(known):
            low, median, high = np.quantile(known, [0.05, 0.5, 0.95])
            if high - low < _SQUEEZED * np.ptp(known):
                self._median = float(median)
                self._scale = float(np.median(np.abs(known[known != median] - median))) / 2
        self.places = self._place(np.where(values == MISSING, np.nan, values))
        if self._column.kind != "number":
            self.places += _JITTER * (uniforms(j, "jitter", len(values), 1)[:, 0] - 0.5)
        drawn = self.places[values != MISSING]
        self._ends = (float(drawn.min()), float(drawn.max())) if len(drawn) else (0.0, 0.0)

    def label(self, layout: Any) -> None:
        """Give a Plotly axis its title and ticks."""
        column = self._column
        layout.update(title=safe(column.name) + (" (compressed scale)" if self._scale else ""))
        if column.kind != "number":
            codes = range(len(column.levels))
            name_ticks(layout, [column.written(float(code)) for code in codes])
        elif self._scale or column.unit:
            # One round number near each of a few evenly spaced positions.
            step = (self._ends[1] - self._ends[0]) / (_TICKS - 1)
            edges = self._ends[0] + step * (np.arange(2 * _TICKS) / 2 - 0.25)
            numbers = self._median + self._scale * np.sinh(edges) if self._scale else edges
            ticks = [simplest_between(*near) for near in numbers.reshape(-1, 2).tolist()]
            texts = [column.written(tick) if column.unit else f"{tick:,.10g}" for tick in ticks]
            layout.update(tickvals=self._place(ticks), ticktext=texts)

    def extent(self, rule: Rule, padding: float) -> list[float]:
        """Where the rule's outline starts and ends.

        An open side lies beyond the points by `padding`, a share of their range.
        """
        column, (first, last) = self._column, self._ends
        beyond = padding * ((last - first) or 1.0)
        ends = [first - beyond, last + beyond]
        condition = next((c for c in rule.box or () if c.column == column.name), None)
        if condition is None:
            return ends
        if condition.values is None:
            cuts = zip((condition.low, condition.high), ends, strict=True)
            return [
                end if cut is None else float(self._place(self._edge(cut))) for cut, end in cuts
            ]
        codes = [c for c in range(len(column.levels)) if column.label(float(c)) in condition.values]
        half = _CATEGORY_WIDTH / 2 + padding
        return [min(codes) - half, max(codes) + half] if codes else [np.nan, np.nan]

    def _edge(self, cut: float) -> float:
        """Halfway between two whole numbers, so that no point lies on an outline."""
        return math.floor(cut) + 0.5 if self._column.is_whole else cut

    def _place(self, values: ArrayLike) -> Floats:
        numbers = np.array(values, dtype=float)
        return np.arcsinh((numbers - self._median) / self._scale) if self._scale else numbers
