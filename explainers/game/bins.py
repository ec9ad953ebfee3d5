"""LIME's law for tables: columns are drawn apart, first a bin and then a value in it."""

import math
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.maskers.boxes import Box, Interval, intervals_around, own_value, quantile_cuts
from explainers.maskers.table import MISSING, Row

SHARES = {"quartiles": np.arange(1, 4) / 4, "deciles": np.arange(1, 10) / 10}

# The share given to a bin that only the instance is in; otherwise nothing could be learned of it.
_UNSEEN_SHARE = 0.1
_MOST_WHOLE_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Bins:
    """One column's bins. In each, values are Gaussian, cut off at `lows` and `highs`."""

    interval: Interval
    own: int
    shares: Floats
    means: Floats
    spreads: Floats
    lows: Floats
    highs: Floats
    is_whole: bool

    def draw(self, uniforms: Floats) -> tuple[Ints, Floats]:
        """A bin and a value for each pair of uniform numbers."""
        from scipy.special import ndtr, ndtri

        bins = np.minimum(self.shares.cumsum().searchsorted(uniforms[:, 0]), len(self.shares) - 1)
        values = self.means[bins]
        varying = np.flatnonzero(self.spreads[bins])
        which = bins[varying]
        first, last = (ndtr(end) for end in self._ends(which))
        offsets = self.spreads[which] * ndtri(first + uniforms[varying, 1] * (last - first))
        drawn = (values[varying] + offsets).clip(self.lows[which], self.highs[which])
        values[varying] = drawn.round() if self.is_whole else drawn
        return bins, values

    def expected_values(self) -> Floats:
        """The mean of the values that `draw` gives in each bin."""
        from scipy.special import ndtr

        expected = self.means.copy()
        for index in np.flatnonzero(self.spreads):
            low, high = self.lows[index], self.highs[index]
            (a,), (b,) = self._ends(np.array([index]))
            mass = ndtr(b) - ndtr(a)
            if self.is_whole and high - low <= _MOST_WHOLE_NUMBERS:
                steps = (np.arange(low, high) + 0.5 - self.means[index]) / self.spreads[index]
                expected[index] = low + (ndtr(b) - ndtr(steps)).sum() / mass
            else:
                density = (math.exp(-a * a / 2) - math.exp(-b * b / 2)) / math.sqrt(2 * math.pi)
                expected[index] += self.spreads[index] * density / mass
        return expected

    def _ends(self, bins: Ints) -> list[Floats]:
        return [
            (end[bins] - self.means[bins]) / self.spreads[bins] for end in (self.lows, self.highs)
        ]


def bins_of(row: Row, column: int, cutting: str) -> Bins:
    """Numbers are cut at their quantiles. Each category, and "missing", is a bin of its own."""
    table, value = row.table, float(row.values[column])
    values = table.ascending[column]
    if table.columns[column].kind == "number":
        cuts = quantile_cuts(table, column, SHARES[cutting])
        ends = np.array([*cuts, np.nextafter(MISSING, 0), MISSING])
        interval = Box.of(
            [*intervals_around(row, column, cuts), Interval(column, -math.inf, MISSING)]
        ).intervals[0]
    else:
        ends = np.union1d(values, [value])
        interval = own_value(row, column)
    own = int(ends.searchsorted(value))
    edges = np.concatenate([[0], values.searchsorted(ends, side="right")])
    shares = np.diff(edges) / len(values)
    figures = np.tile([value, 0, value, value], (len(ends), 1))
    for index in np.flatnonzero(shares):
        held = values[edges[index] : edges[index + 1]]
        law = (held.mean(), held.std()) if held[0] != held[-1] else (held[0], 0)
        figures[index] = *law, held[0], held[-1]
    if not shares[own]:
        shares = shares * (1 - _UNSEEN_SHARE)
        shares[own] = _UNSEEN_SHARE
    means, spreads, lows, highs = figures.T
    return Bins(interval, own, shares, means, spreads, lows, highs, table.columns[column].is_whole)
