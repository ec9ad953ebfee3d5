"""Finding the few interactions that a linear fit would otherwise take for noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.progress import Checkpoint

# Functions of a mask whose Shapley values and pair interactions are known in closed form.
#
# Each is a product with one factor for each part. Under Owen's multilinear extension, a part's
# Shapley value is the integral over t of the product's derivative, where every other part is kept
# with probability t. A pair's interaction index is the integral of the second derivative.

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


# Stepwise least squares, on one or two sets of targets that share the terms' coefficients.

# Squared t statistics: what a term needs to enter the fit, and to stay in it.
_TO_ENTER, _TO_STAY = 12.0, 10.0
_DAMPING, _SPANNED, _EXACT = 1e-11, 1e-7, 1e-13
_LEAST_WEIGHT = 1e-3


class Stepwise:
    """The fixed `design`, with `penalty` added to its Gram matrix, fits only the first targets.

    Sample i of each set of targets comes from the same draw. A noisier second set counts for less.
    Terms are numbered in the order in which they are offered, and `chosen` are those in the fit.
    """

    def __init__(
        self, design: Floats, targets: Sequence[Floats], penalty: Floats | float = 0
    ) -> None:
        self._n_fixed, self._targets = design.shape[1], targets
        # For each set of targets: the columns that it has, as rows, and their Gram matrix.
        self._rows = [np.ascontiguousarray(design.T), np.empty((0, len(design)))][: len(targets)]
        self._grams = [design.T @ design + penalty, np.empty((0, 0))][: len(targets)]
        self.chosen: Ints = np.empty(0, dtype=np.intp)
        self.n_offered, self._next_weights = 0, [1.0] * len(targets)
        self._rounding = _EXACT * sum(float(each @ each) for each in targets) + 1e-300
        self._solve()

    @property
    def squares(self) -> float:
        """The weighted sum of squared residuals."""
        return sum(float(a @ b) for a, b in zip(self._residuals, self.pulls, strict=True))

    @property
    def misfit(self) -> float:
        """Unlike `squares`, this does not depend on the weights, so it shows progress."""
        return math.prod(float(each @ each) + self._rounding for each in self._residuals)

    @property
    def is_exact(self) -> bool:
        return sum(float(each @ each) for each in self._residuals) <= self._rounding

    @property
    def coefficients(self) -> Floats:
        """Of every term that was offered."""
        coefficients = np.zeros(self.n_offered)
        coefficients[self.chosen] = self.solution[self._n_fixed :]
        return coefficients

    def offer(self, terms: Sequence[Floats], room: int, *, must_be_clear: bool = True) -> bool:
        """Take the best of these terms in turn, up to `room`. Says whether any was taken.

        With `must_be_clear`, a term must also pass a test that allows for unequal noise, so that it
        cannot enter by fitting a few large residuals.
        """
        crosses = [rows @ new.T for rows, new in zip(self._rows, terms, strict=True)]
        owns = [new @ new.T for new in terms]
        own, cross = self._weighted_sum(owns), self._weighted_sum(crosses)
        projections, by_sample = cross.T @ self._inverse, np.zeros(terms[0].shape)
        for rows, new, pull in zip(self._rows, terms, self.pulls, strict=True):
            by_sample += (new - projections[:, len(cross) - len(rows) :] @ rows) * pull
        pulls = by_sample.sum(axis=1)
        is_clear = pulls**2 >= must_be_clear * _TO_ENTER * np.einsum(
            "ij,ij->i", by_sample, by_sample
        )
        least = np.where(is_clear, _SPANNED * own.diagonal() + 1e-12, np.inf)
        taken = self._best(own - projections @ cross, pulls, least, room)
        self.chosen = np.append(self.chosen, self.n_offered + np.array(taken, dtype=np.intp))
        self.n_offered += len(pulls)
        for at, new in enumerate(terms if taken else ()):
            border = crosses[at][:, taken]
            corner = owns[at][np.ix_(taken, taken)]
            self._grams[at] = np.block([[self._grams[at], border], [border.T, corner]])
            self._rows[at] = np.vstack([self._rows[at], new[taken]])
        if taken:
            self._solve()
        return bool(taken)

    def prune(self) -> None:
        """Drop in turn the terms that later ones have made needless."""
        inverse, solution = self._inverse, self.solution
        is_kept, first = np.ones(len(solution), dtype=bool), self._n_fixed
        least = _TO_STAY * self.squares / self._freedom + self._rounding
        while is_kept[first:].any():
            losses = np.where(is_kept, solution**2 / inverse.diagonal().clip(1e-300), np.inf)
            worst = first + int(losses[first:].argmin())
            if losses[worst] > least:
                break
            along, is_kept[worst] = inverse[worst] / inverse[worst, worst], False
            solution, inverse = (
                solution - along * solution[worst],
                inverse - np.outer(along, inverse[worst]),
            )
        if not is_kept.all():
            self.chosen = self.chosen[is_kept[first:]]
            for at, rows in enumerate(self._rows):
                kept = is_kept[len(is_kept) - len(rows) :]
                self._rows[at], self._grams[at] = rows[kept], self._grams[at][np.ix_(kept, kept)]
            self._solve()

    def influences(self, n_coefficients: int) -> tuple[Floats, list[Floats]]:
        """How leaving out each sample would move the first coefficients, and its residuals then."""
        total, residuals = np.zeros((n_coefficients, len(self._targets[0]))), []
        for rows, left, weight in zip(self._rows, self._residuals, self._weights, strict=True):
            start = len(self._inverse) - len(rows)
            effects = weight * self._inverse[:, start:] @ rows
            residuals.append(left / (1 - np.einsum("ij,ij->j", effects[start:], rows)).clip(1e-3))
            total += effects[:n_coefficients] * residuals[-1]
        return total, residuals

    @property
    def _freedom(self) -> int:
        return sum(map(len, self._targets)) - len(self.solution)

    def _best(self, left: Floats, pulls: Floats, least: Floats, room: int) -> list[int]:
        """`left` is the terms' Gram matrix once the fit's columns are projected out of them."""
        taken: list[int] = []
        squares = self.squares
        while len(taken) < room:
            gains = pulls**2 / np.where(left.diagonal() > least, left.diagonal(), np.inf)
            best = int(gains.argmax())
            if (
                gains[best]
                <= _TO_ENTER * max(squares, 0) / (self._freedom - len(taken)) + self._rounding
            ):
                break
            taken.append(best)
            along, squares = left[best] / left[best, best], squares - gains[best]
            pulls, left = pulls - along * pulls[best], left - np.outer(along, left[best])
        return taken

    def _weighted_sum(self, arrays: Sequence[Floats]) -> Floats:
        """A shorter array is added at the end, where the terms are."""
        total = arrays[0].copy()
        for array, weight in zip(arrays[1:], self._weights[1:], strict=True):
            corner = (slice(a - b, None) for a, b in zip(total.shape, array.shape, strict=True))
            total[tuple(corner)] += weight * array
        return total

    def _solve(self) -> None:
        self._weights, pairs = self._next_weights, list(zip(self._rows, self._targets, strict=True))
        gram = self._weighted_sum(self._grams)
        gram[np.diag_indices_from(gram)] += _DAMPING * (gram.diagonal() + 1)
        self._inverse = np.linalg.inv(gram)
        solution = self._inverse @ self._weighted_sum([rows @ targets for rows, targets in pairs])
        self._residuals = [y - solution[len(solution) - len(rows) :] @ rows for rows, y in pairs]
        self.solution: Floats = solution
        self.pulls = [w * each for w, each in zip(self._weights, self._residuals, strict=True)]
        squares = [float(each @ each) + self._rounding for each in self._residuals]
        self._next_weights = [min(max(squares[0] / each, _LEAST_WEIGHT), 1) for each in squares]


# Growing conjunctions of parts one part at a time, as a tree grows its paths.

_ROUNDS, _OFFERED, _TAKEN, _SIBLINGS = 6, 120, 40, 150
# A round that leaves more than this share of the misfit is the last.
_WORTH_ANOTHER = 0.9


def add_conjunctions(
    fit: Stepwise,
    columns_of: Callable[[Conjunctions], Sequence[Floats]],
    pulls: Callable[[], Floats],
    masks: Floats,
    weights: Floats,
    most: int,
    checkpoint: Checkpoint,
) -> tuple[Conjunctions, Floats]:
    """Fill the fit up to `most` terms, and return its conjunctions with their coefficients.

    `pulls` gives the fit's present residual for each of `masks`, times that mask's weight.
    """
    first, signs = fit.n_offered, np.empty((0, masks.shape[1]), dtype=np.float32)
    for _ in range(_ROUNDS):
        if fit.is_exact or (room := most - len(fit.chosen)) <= 0:
            break
        checkpoint()
        held, before = signs[fit.chosen[fit.chosen >= first] - first], fit.misfit
        offered = _splits(_parents(held), masks, pulls(), weights.astype(np.float32))
        signs = np.vstack([signs, offered])
        if not fit.offer(columns_of(Conjunctions(offered)), min(_TAKEN, room)):
            break
        fit.prune()
        if fit.misfit > _WORTH_ANOTHER * before:
            break
    coefficients = fit.coefficients[first:]
    return Conjunctions(signs[coefficients != 0]), coefficients[coefficients != 0]


def _parents(held: Floats) -> Floats:
    """Single parts, the held terms, and their siblings, which have one part reversed."""
    single = np.eye(held.shape[1], dtype=np.float32)
    rows, parts = (each[-_SIBLINGS:] for each in np.nonzero(held))
    siblings = held[rows]
    siblings[np.arange(len(rows)), parts] *= -1
    # Any split of a hidden part is a split of the kept part, until there are held terms.
    return np.vstack([single, -single, held, siblings]) if len(held) else single


def _splits(parents: Floats, masks: Floats, pulls: Floats, weights: Floats) -> Floats:
    """The smaller child of each of the splits that would lower the squared residuals most."""
    pulls = (pulls / (np.abs(pulls).max() or 1.0)).astype(np.float32)
    inside = Conjunctions(parents)(masks)
    weighted, pulled = inside * weights, inside * pulls
    kept = weighted @ masks
    shares = kept / (weighted.sum(axis=1, keepdims=True) + 1e-9)
    gains = (pulled @ masks - shares * pulled.sum(axis=1, keepdims=True)) ** 2
    gains = ((parents == 0) * gains / (kept * (1 - shares) + 1e-3).clip(1e-3)).ravel()
    best = np.argpartition(-gains, min(_OFFERED, len(gains) - 1))[:_OFFERED]
    rows, parts = np.divmod(np.sort(best), masks.shape[1])
    children = parents[rows]
    children[np.arange(len(rows)), parts] = np.where(shares[rows, parts] < 0.5, 1, -1)
    return np.array(list({child.tobytes(): child for child in children}.values()))
