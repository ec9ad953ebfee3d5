"""Functions of a mask whose Shapley values and pair interactions are known in closed form.

Each is a product with one factor for each part. Under Owen's multilinear extension, a part's
Shapley value is the integral over t of the product's derivative, where every other part is kept
with probability t. A pair's interaction index is the integral of the second derivative.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Masks

_MOST_NODES = 40


@dataclass(frozen=True, eq=False)
class Conjunctions:
    """Each row of `signs` has 1 for the parts that must be kept, and -1 for those that must not."""

    signs: Floats

    def __call__(self, masks: Floats) -> Masks:
        """A row for each term, and a column for each mask."""
        return np.asarray(self.signs @ masks.T == (self.signs > 0).sum(axis=1, keepdims=True))

    def shapley_values(self) -> Floats:
        from scipy.special import beta

        kept, hidden = ((self.signs == side).sum(axis=1, keepdims=True) for side in (1, -1))
        gain, loss = beta(kept.clip(1), hidden + 1), beta(kept + 1, hidden.clip(1))
        return np.asarray((self.signs > 0) * gain - (self.signs < 0) * loss)

    def interactions(self, coefficients: Floats) -> Floats:
        """Of the terms' weighted sum, for every pair of parts."""
        from scipy.special import beta

        sides = {side: (self.signs == side).astype(float) for side in (1, -1)}
        total = np.zeros((self.signs.shape[1],) * 2)
        for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            others = [(sides[s].sum(axis=1) - (a == s) - (b == s)).clip(0) for s in (1, -1)]
            weights = a * b * coefficients * beta(others[0] + 1, others[1] + 1)
            total += sides[a].T @ (weights[:, None] * sides[b])
        return total


@dataclass(frozen=True, eq=False)
class Waves:
    """The cosine of `masks @ row` for each row of `angles`, and then the sine of each."""

    angles: Floats

    def __call__(self, masks: Floats) -> Floats:
        phases = self.angles @ masks.T
        return np.vstack([np.cos(phases), np.sin(phases)])

    def shapley_values(self) -> Floats:
        products, slopes = self._at_nodes
        values = np.einsum("ft,ftj->fj", products, slopes)
        return np.vstack([values.real, values.imag])

    def interactions(self, coefficients: Floats) -> Floats:
        products, slopes = self._at_nodes
        cosines, sines = coefficients.reshape(2, -1, 1)
        flat = slopes.reshape(-1, slopes.shape[2])
        return np.asarray(
            (flat.T @ (((cosines - 1j * sines) * products).reshape(-1, 1) * flat)).real
        )

    @cached_property
    def _at_nodes(self) -> tuple[Any, Any]:
        """At each node of a quadrature: the weighted product, and each factor's relative slope."""
        # With an even number of nodes, none is at one half, where a factor could be zero.
        nodes, weights = np.polynomial.legendre.leggauss(
            min(_MOST_NODES, 2 * (self.angles.shape[1] // 4 + 1))
        )
        steps = np.expm1(1j * self.angles)[:, None]
        factors = 1 + (nodes[:, None] + 1) / 2 * steps
        return weights / 2 * factors.prod(axis=2), steps / factors
