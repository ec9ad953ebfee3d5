"""The distribution of each column's term of a linear score, under LIME's sampling.

A term may be any function of its column, so its mean is not its value at the column's mean. A
discrete column's values are all listed. A continuous column gets a quadrature rule, whose panels
are halved wherever the term bends, jumps or climbs steeply.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats
from explainers.game.bins import Bins, edges_between
from explainers.models.structure.pipelines import Unreadable

_NODES = 7
# Panels start at most one standard deviation wide, and a Gaussian has no mass beyond eight.
_DEVIATIONS = 8
# A panel is halved until its mass times its misfit is this small, against the size of the term.
_TOLERANCE = 1e-9
# Halving cannot remove the misfit that single precision causes. It is accepted at once if it is
# tiny, and otherwise once there are many panels. Either way it counts in the stated error.
_ROUNDING, _NOISE, _MANY_PANELS = 3e-7, 1e-4, 100
_MOST_HALVINGS, _MOST_PANELS = 40, 2000


class Term(NamedTuple):
    """The values that a term takes, with their probabilities inside and outside the own bin.

    `error` estimates how far the quadrature can move a mean.
    """

    values: Floats
    masses: Floats
    error: float = 0.0


@dataclass(frozen=True)
class _Panels:
    """Intervals of a continuous column, each within one bin."""

    bins: np.ndarray
    lows: Floats
    highs: Floats

    @property
    def nodes(self) -> Floats:
        return self.lows[:, None] + (self.highs - self.lows)[:, None] * _rule()[0]

    def halved(self, chosen: np.ndarray) -> "_Panels":
        lows, highs = self.lows[chosen], self.highs[chosen]
        middles = lows / 2 + highs / 2
        ends = np.append(lows, middles), np.append(middles, highs)
        return _Panels(np.tile(self.bins[chosen], 2), *ends)


def listed_values(bins: Bins) -> tuple[Floats, Floats]:
    """The values that LIME draws with a positive probability, and those on both `sides`.

    For a discrete column, these are all that it draws.
    """
    is_point = (bins.spreads == 0) & (bins.shares > 0)
    values, masses = bins.means[is_point], bins.sides()[:, is_point]
    if bins.support is not None and bins.spreads.any():
        edges = np.concatenate([[-np.inf], edges_between(bins.support), [np.inf]])
        spread = bins.gaussian_masses(edges)
        is_drawn = spread.any(axis=0)
        values = np.append(values, bins.support[is_drawn])
        masses = np.hstack([masses, spread[:, is_drawn]])
    return values, masses


def term_distributions(
    all_bins: list[Bins], evaluate: Callable[[list[Floats]], list[Floats]], steepest: float
) -> list[Term]:
    """`evaluate` gives each column's terms at its values. No panel climbs more than `steepest`."""
    listed = list(map(listed_values, all_bins))
    terms = evaluate([values for values, _ in listed])
    pieces = [[Term(term, masses)] for term, (_, masses) in zip(terms, listed, strict=True)]
    panels = list(map(_first_panels, all_bins))
    sizes = np.ones(len(all_bins))
    for _ in range(_MOST_HALVINGS):
        if not 0 < max(len(some.bins) for some in panels) <= _MOST_PANELS:
            break
        for j, term in enumerate(evaluate([some.nodes.ravel() for some in panels])):
            if not len(term):
                continue
            values, weights = term.reshape(-1, _NODES), _weights(all_bins[j], panels[j])
            sizes[j], mass = max(sizes[j], np.abs(term).max()), weights.sum(axis=1)
            errors = mass * np.abs(values @ _rule()[2]).max(axis=1)
            climbs = mass * (np.ptp(values, axis=1) - steepest).clip(0)
            is_done = errors + climbs <= np.maximum(_TOLERANCE, _ROUNDING * mass) * sizes[j]
            if len(mass) > _MANY_PANELS and (errors + climbs).sum() <= _NOISE * sizes[j]:
                is_done[:] = True
            masses = all_bins[j].sides()[:, panels[j].bins[is_done], None] * weights[is_done]
            error = float((errors + climbs)[is_done].sum())
            pieces[j].append(Term(values[is_done].ravel(), masses.reshape(2, -1), error))
            panels[j] = panels[j].halved(~is_done)
    if any(len(some.bins) for some in panels):
        raise Unreadable("its pipeline makes a column's effect too irregular to integrate")
    return [
        Term(np.concatenate(values), np.hstack(masses), sum(errors))
        for values, masses, errors in (zip(*found, strict=True) for found in pieces)
    ]


def _first_panels(bins: Bins) -> _Panels:
    spread = np.flatnonzero(bins.spreads if bins.support is None else [])
    reach = _DEVIATIONS * bins.spreads[spread]
    lows = np.maximum(bins.lows[spread], bins.means[spread] - reach)
    highs = np.minimum(bins.highs[spread], bins.means[spread] + reach)
    counts = np.ceil((highs - lows) / bins.spreads[spread]).astype(np.intp)
    which = np.repeat(np.arange(len(spread)), counts)
    position = np.arange(len(which)) - (counts.cumsum() - counts)[which]
    starts, width = lows[which], ((highs - lows) / counts)[which]
    ends = np.minimum(starts + (position + 1) * width, highs[which])
    return _Panels(spread[which], starts + position * width, ends)


def _weights(bins: Bins, panels: _Panels) -> Floats:
    """The probability that each node stands for, given its bin."""
    from scipy.special import ndtr

    means, spreads = bins.means[panels.bins], bins.spreads[panels.bins]
    low, high = ((end[panels.bins] - means) / spreads for end in (bins.lows, bins.highs))
    widths = (panels.highs - panels.lows) / spreads
    deviations = ((panels.lows - means) / spreads)[:, None] + widths[:, None] * _rule()[0]
    density = np.exp(-0.5 * deviations**2) / np.sqrt(2 * np.pi)
    return np.asarray(density * _rule()[1] * (widths / (ndtr(high) - ndtr(low)))[:, None])


@cache
def _rule() -> tuple[Floats, Floats, Floats]:
    """Gauss-Lobatto nodes and weights on [0, 1], and the matrix of residuals from a quartic fit.

    The nodes include both ends, so a jump anywhere in a panel shows in the residuals.
    """
    legendre = np.polynomial.Legendre.basis(_NODES - 1)
    nodes = np.concatenate([[-1], legendre.deriv().roots().real, [1]])
    weights = 1 / (_NODES * (_NODES - 1) * legendre(nodes) ** 2)
    powers = np.vander(nodes, _NODES - 2)
    return (nodes + 1) / 2, weights, np.eye(_NODES) - powers @ np.linalg.pinv(powers)
