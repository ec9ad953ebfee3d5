"""How LIME samples a table: each column independently, first a bin and then a value in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.maskers.boxes import Box, Interval, intervals_around, own_value, quantile_cuts
from explainers.maskers.table import MISSING, Row, Table

SHARES = {"quartiles": np.arange(1, 4) / 4, "deciles": np.arange(1, 10) / 10}

# The share given to a bin that only the instance is in; otherwise nothing could be learned of it.
_UNSEEN_SHARE = 0.1

# A bin that would get fewer draws than this is rare, and gets that share too. Oversampling adds
# noise to the other columns' weights, so all the rare bins together get at most the second share.
_FEWEST_DRAWS, _MOST_OVERSAMPLED = 100, 0.3

# A column of fractions is discrete if it has at most so many values, each this often on average.
_FEW_VALUES, _REPEATS = 100, 10


@dataclass(frozen=True)
class Bins:
    """One column's bins. In each, values are Gaussian, cut off at `lows` and `highs`.

    In a discrete column, a draw then moves to the nearest value in `support`, so that the model
    never meets a month or a postcode that does not exist. `own` is the instance's bin. If no
    reference row is in it, it `is_unseen`, and holds the instance's value alone.
    """

    interval: Interval
    own: int
    shares: Floats
    means: Floats
    spreads: Floats
    lows: Floats
    highs: Floats
    support: Floats | None
    is_unseen: bool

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
        if self.support is not None:
            drawn = self.support[edges_between(self.support).searchsorted(drawn)]
        values[varying] = drawn
        return bins, values

    def with_own_share(self, share: float) -> "Bins":
        """The other bins keep their proportions."""
        if share == self.shares[self.own]:
            return self
        others = np.where(np.arange(len(self.shares)) == self.own, 0, self.shares)
        shares = others * (1 - share) / (others.sum() or 1)
        shares[self.own] = share
        return replace(self, shares=shares)

    def sides(self) -> Floats:
        """Each bin's probability given the instance's own bin (row 0), and given another (row 1).

        If there is no other bin, the two rows are the same.
        """
        is_own = np.arange(len(self.shares)) == self.own
        others = np.where(is_own, 0, self.shares)
        return np.array([is_own, others / others.sum() if others.any() else is_own], dtype=float)

    def masses(self, edges: Floats) -> Floats:
        """On each of the two `sides`, the probability of each interval between ascending edges.

        The intervals are closed on the right, and the first and last are unbounded. In a discrete
        column, the edges must lie halfway between neighbouring values of `support`.
        """
        sides, is_point = self.sides(), self.spreads == 0
        places = edges.searchsorted(self.means[is_point])
        points = [np.bincount(places, side[is_point], len(edges) + 1) for side in sides]
        return np.asarray(
            points + self.gaussian_masses(np.concatenate([[-np.inf], edges, [np.inf]]))
        )

    def gaussian_masses(self, edges: Floats) -> Floats:
        """Like `masses`, but only between the edges, and without the bins of a single value."""
        from scipy.special import ndtr

        bins = np.flatnonzero(self.spreads)[:, None]
        low, high = self._ends(bins)
        within = edges.clip(self.lows[bins], self.highs[bins])
        below = ndtr((within - self.means[bins]) / self.spreads[bins])
        return np.asarray(self.sides()[:, bins[:, 0]] @ (np.diff(below) / (ndtr(high) - ndtr(low))))

    def _ends(self, bins: Ints) -> list[Floats]:
        """Where these bins are cut off, in standard deviations from their means."""
        return [
            (end[bins] - self.means[bins]) / self.spreads[bins] for end in (self.lows, self.highs)
        ]


class Oversampling(NamedTuple):
    """For each column, the share of the row's own bin in the data, and among the draws."""

    shares: Floats
    drawn: Floats

    @staticmethod
    def of(bins: Sequence[Bins], n_samples: int, estimator: str) -> "Oversampling":
        """A weight compares the own bin with the others, so both sides need draws."""
        shares = np.array([column.shares[column.own] for column in bins])
        rarer = np.minimum(shares, 1 - shares)
        is_rare = (rarer > 1e-12) & (rarer < min(_FEWEST_DRAWS / n_samples, _UNSEEN_SHARE))
        is_rare &= estimator == "oversampled"
        least = min(_UNSEEN_SHARE, _MOST_OVERSAMPLED / max(is_rare.sum(), 1))
        return Oversampling(shares, np.where(is_rare, shares.clip(least, 1 - least), shares))

    def weights(self, same_bin: Masks) -> Floats:
        """The importance weights that restore the data's shares, and so LIME's limit."""
        is_moved = self.drawn != self.shares
        shares, drawn = self.shares[is_moved], self.drawn[is_moved]
        ratios = np.where(same_bin[:, is_moved], shares / drawn, (1 - shares) / (1 - drawn))
        return np.asarray(ratios.prod(axis=1))

    @property
    def ridge_scales(self) -> Floats:
        """A rare bin's samples weigh so little that the full ridge would flatten its weight."""
        return np.where(self.drawn == self.shares, 1.0, self.shares * (1 - self.shares))


def support_of(table: Table, column: int) -> Floats | None:
    """The distinct values of a discrete column, `MISSING` included. None for a continuous one.

    Categories, whole numbers, dates and durations are discrete. So are fractions with a few
    much-repeated values.
    """
    values = table.ascending[column]
    distinct = values[np.append(True, values[1:] != values[:-1])]
    has_few = len(distinct) <= min(_FEW_VALUES, len(values) / _REPEATS)
    about = table.columns[column]
    is_discrete = about.is_whole or about.unit or has_few
    return distinct if is_discrete and not about.is_continuous else None


def edges_between(values: Floats) -> Floats:
    """The points halfway between ascending values. Each is less than the value above it."""
    return np.minimum(values[:-1] / 2 + values[1:] / 2, np.nextafter(values[1:], -np.inf))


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
    parameters = np.tile([value, 0, value, value], (len(ends), 1))
    for index in np.flatnonzero(shares):
        held = values[edges[index] : edges[index + 1]]
        moments = (held.mean(), held.std()) if held[0] != held[-1] else (held[0], 0)
        parameters[index] = *moments, held[0], held[-1]
        if table.columns[column].is_continuous and moments[1]:
            stops = np.quantile(table.present(column), [0, *SHARES[cutting], 1])
            below = stops[stops < held[0]].max(initial=stops[0])
            parameters[index, 2:] = below, stops[stops >= held[-1]].min()
    if is_unseen := not shares[own]:
        shares = shares * (1 - _UNSEEN_SHARE)
        shares[own] = _UNSEEN_SHARE
    means, spreads, lows, highs = parameters.T
    return Bins(
        interval, own, shares, means, spreads, lows, highs, support_of(table, column), is_unseen
    )
