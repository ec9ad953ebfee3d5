"""A control variate for LIME: the part of the outputs that is noise to a linear fit.

Most models are non-linear along only a few directions. So we fit a polynomial in three features of
a mask: the share that it keeps, its linear fit `u`, and a weighted sum `v` that interacts with `u`.
LIME's limit for that polynomial is known exactly. The polynomial minus that linear limit has a
limit of zero, so subtracting it from the outputs removes noise without changing the answer.
"""

import math
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.progress import Checkpoint
from explainers.maskers.sampling import n_kept
from explainers.methods.interactions import Conjunctions, Stepwise, add_conjunctions
from explainers.methods.regression import normal_equations, ridge_inverse

# Exact moments of two weighted sums, u and v, over the uniform subsets of each size.
#
# Write exp(s u + r v) as the product over parts of (1 + z_i e_i), with e_i = exp(s u_i + r v_i) -
# 1. The probability that m given parts are all kept depends only on the size. So the product's mean
# is the sum over m of that probability times the m-th elementary symmetric polynomial of the e_i.
# Each e_i is held as its power series in s and r.


def keep_probabilities(n_parts: int, most: int) -> Floats:
    """For each subset size and each m up to `most`, the probability of holding m given parts."""
    size, m = np.arange(n_parts + 1)[:, None], np.arange(most)
    steps = np.maximum(size - m, 0) / np.maximum(n_parts - m, 1)
    return np.column_stack([np.ones(n_parts + 1), steps.cumprod(axis=1)])


def expansions(directions: Floats, u_powers: Ints, v_powers: Ints) -> tuple[Floats, Floats]:
    """Coefficients, by m and by term, of the probabilities of keeping m parts.

    The first array gives the mean of each term u^p v^q. The second has a row for each part, and
    with those of keeping m + 1 gives the mean of that part's indicator times the term.
    """
    shape = int(u_powers.max()) + 1, int(v_powers.max()) + 1
    p, q = np.indices(shape).reshape(2, -1)
    factorials = np.array(
        [math.factorial(a) * math.factorial(b) for a, b in zip(p, q, strict=True)]
    )
    whole = directions[:, :1] ** p * directions[:, 1:] ** q / factorials
    one = (p + q == 0) * 1.0
    # Multiplying a series by a part's e_i is a linear map of its coefficients.
    sums_to = (p[:, None, None] + p[:, None] == p) & (q[:, None, None] + q[:, None] == q)
    times_own = np.tensordot(whole - one, sums_to * 1.0, 1)
    symmetric, of_others = [one], np.tile(one, (len(directions), 1))
    with_each = []
    for m in range(1, (u_powers + v_powers).max() + 2):
        with_own = np.einsum("ja,jab->jb", of_others, times_own)
        with_each.append(of_others + with_own)
        symmetric.append(with_own.sum(axis=0) / m)
        of_others = symmetric[-1] - with_own
    terms = np.ravel_multi_index((u_powers, v_powers), shape)
    overall = (np.array(symmetric[:-1]) * factorials)[:, terms]
    return overall, (np.stack(with_each, axis=1) * factorials)[..., terms]


# The control variate.

# Each term as its powers of u, of v and of the share kept.
_POWERS_OF_U = [(p, 0, a) for p in range(6) for a in range(7 - p) if p + a > 1]
_TERMS_WITH_V = [(p, 1, a) for p in range(3) for a in range(3) if p + a] + [(0, 2, 0)]
_TERMS = np.array(_POWERS_OF_U + _TERMS_WITH_V)

# Each half of the samples needs this many effective samples for each fitted coefficient.
_SAMPLES_PER_TERM = 2
# A ridge, relative to each term's size, so that similar terms do not grow large and cancel.
_DAMPING = 1e-6
_MOST_CONJUNCTIONS, _SAMPLES_PER_CONJUNCTION = 200, 15
_OPTIMISM = 10
_MOST_PARTS, _MOST_SAMPLES = 300, 50_000


class Polynomial(NamedTuple):
    """`u` and `v` are `masks @ directions`, and `shares` is the share kept, by the number kept."""

    directions: Floats
    shares: Floats
    coefficients: Floats

    def terms(self, masks: Masks) -> Floats:
        sums = masks @ self.directions
        bases = (sums[:, 0], sums[:, 1], self.shares[n_kept(masks)])
        terms = np.ones((len(_TERMS), len(masks)))
        for base, powers in zip(bases, _TERMS.T, strict=True):
            terms *= np.vander(base, powers.max() + 1, increasing=True).T[powers]
        return terms.T


def is_possible(weights: Floats, n_parts: int) -> bool:
    effective = weights.sum() ** 2 / max(float(weights @ weights), 1e-300)
    return bool(effective / 2 >= _SAMPLES_PER_TERM * (n_parts + len(_TERMS)))


def noise(
    masks: Masks, outputs: Floats, weights: Floats, by_size: Floats, checkpoint: Checkpoint
) -> tuple[Floats, float]:
    """What to subtract from each output, and the factor by which errors must then be enlarged.

    `by_size[k]` is the weight of masks that keep k parts.
    Each half of the samples gets the polynomial of the other, so that neither is overfitted.
    """
    outputs = outputs - outputs[0]
    control = np.empty(len(masks))
    halves = slice(0, None, 2), slice(1, None, 2)
    for own, other in (halves, halves[::-1]):
        checkpoint()
        polynomial = _fitted(masks[other], outputs[other], weights[other])
        limit = _limit(polynomial, by_size)
        values = polynomial.terms(masks[own]) @ polynomial.coefficients
        control[own] = values - masks[own] @ limit[:-1] - limit[-1]
    # Where the polynomial predicts little, as for a forest, little of it is used.
    unexplained = _Line(masks, weights).residuals(control[:, None])[:, 0]
    energy = weights @ unexplained**2
    shrinkage = float(np.clip((weights * unexplained) @ outputs / (energy or 1.0), 0, 1))
    with_terms = _with_conjunctions(masks, outputs, weights, by_size, control, checkpoint)
    found, optimism = with_terms or (shrinkage * control, 1.0)
    checkpoint()
    drift, more = _drift(masks, outputs - found, weights, by_size)
    return found + drift, optimism * more


def _drift(masks: Masks, outputs: Floats, weights: Floats, by_size: Floats) -> tuple[Floats, float]:
    """The noise from each part's effect changing with the number of parts kept.

    In a forest, a word that lies deep in the trees matters only once most others are gone. Each
    term is a part, less the share kept, times a function of that share whose limit is zero.
    """
    n, d = masks.shape
    if d > _MOST_PARTS or n > _MOST_SAMPLES:
        return np.zeros(n), 1.0
    shares, kept = np.linspace(0, 1, d + 1), n_kept(masks)
    pull = by_size * shares * (1 - shares)
    factors = shares - pull @ shares / (pull.sum() or 1.0)
    terms = (masks - shares[kept, None]) * factors[kept, None]
    both = _Line(masks, weights).residuals(np.column_stack([terms, outputs]))
    gram = both.T @ (weights[:, None] * both)
    damping = _DAMPING * np.trace(gram[:-1, :-1]) / d + 1e-300
    inverse = np.linalg.inv(gram[:-1, :-1] + damping * np.eye(d))
    sizes = inverse @ gram[:-1, -1]
    # James-Stein shrinkage: nothing is used unless the terms explain more than chance would.
    pulls = both[:, :-1] * (weights * (both[:, -1] - both[:, :-1] @ sizes))[:, None]
    by_chance = np.vdot(inverse, pulls.T @ pulls)
    shrinkage = max(0.0, 1 - by_chance / (sizes @ gram[:-1, -1] or 1e-300))
    spare = weights.sum() ** 2 / (weights @ weights) - d
    return shrinkage * terms @ sizes, float(np.sqrt(1 + 2 * shrinkage * d / spare))


def _with_conjunctions(
    masks: Masks,
    outputs: Floats,
    weights: Floats,
    by_size: Floats,
    smooth: Floats,
    checkpoint: Checkpoint,
) -> tuple[Floats, float] | None:
    """The smooth control together with conjunctions, which suit trees and phrases, if any help."""
    n, d = masks.shape
    if d > _MOST_PARTS or n > _MOST_SAMPLES:
        return None
    weights = weights / weights.mean()
    design, roots, numbers = (
        np.column_stack([masks, np.ones(n)]),
        np.sqrt(weights),
        masks.astype(np.float32),
    )
    kept, inverse = np.arange(d + 1), ridge_inverse(_limit_gram(d, by_size), 0.0)

    def chance(a: Ints, b: Ints) -> Floats:
        """The weight of the masks that keep some a parts and hide some b others."""
        from scipy.special import perm

        return np.asarray(
            (perm(kept, a) * perm(d - kept, b)) @ by_size / perm(d, a + b)[:, 0].clip(1)
        )

    def controls(terms: Conjunctions) -> Floats:
        a, b = ((terms.signs == side).sum(axis=1, keepdims=True) for side in (1, -1))
        alone, with_another = chance(a, b)[:, None], chance(a + 1, b)[:, None]
        moments = np.where(terms.signs == 0, with_another, (terms.signs > 0) * alone)
        return np.asarray(terms(numbers) - np.hstack([moments, alone]) @ inverse @ design.T)

    fit = Stepwise(roots[:, None] * np.column_stack([design, smooth]), [roots * outputs])
    spare = n**2 / (weights @ weights) - d
    most = int(min(_MOST_CONJUNCTIONS, spare / _SAMPLES_PER_CONJUNCTION))
    terms, sizes = add_conjunctions(
        fit,
        lambda new: [roots * controls(new)],
        lambda: roots * fit.pulls[0],
        numbers,
        weights,
        most,
        checkpoint,
    )
    if not len(sizes):
        return None
    # Terms that were chosen for their fit make the residuals look smaller than they are.
    optimism = float(np.sqrt(1 + _OPTIMISM * len(sizes) / spare))
    return fit.solution[d + 1] * smooth + sizes @ controls(terms), optimism


class _Line:
    """Weighted least squares on these masks and an intercept, for several outputs at once."""

    def __init__(self, masks: Masks, weights: Floats) -> None:
        self._design, self._weights = np.column_stack([masks, np.ones(len(masks))]), weights
        self._inverse = ridge_inverse(normal_equations(masks, weights, weights)[0], 0.0)

    def slopes(self, outputs: Floats) -> Floats:
        return np.asarray(self._inverse @ (self._design.T @ (self._weights[:, None] * outputs)))

    def residuals(self, outputs: Floats) -> Floats:
        return np.asarray(outputs - self._design @ self.slopes(outputs))


def _fitted(masks: Masks, outputs: Floats, weights: Floats) -> Polynomial:
    line, d, kept = _Line(masks, weights), masks.shape[1], n_kept(masks)
    share = weights / weights.sum()

    def direction(towards: Floats) -> Floats:
        """The slopes of a linear fit to this, centred, and scaled to give a variance of 1."""
        slopes = line.slopes(towards[:, None])[:-1, 0]
        slopes -= slopes.mean()
        return slopes / (np.sqrt(share @ (masks @ slopes) ** 2) or 1.0)

    def coefficients(terms: Floats) -> tuple[Floats, Floats]:
        """The terms' coefficients in a fit together with the masks, and its residuals."""
        both = line.residuals(np.column_stack([terms, outputs]))
        gram = both.T @ (share[:, None] * both)
        damping = np.diag(_DAMPING * share @ terms**2 + 1e-30)
        solution = np.linalg.solve(gram[:-1, :-1] + damping, gram[:-1, -1])
        return solution, both[:, -1] - both[:, :-1] @ solution

    centre = share @ kept
    shares = (np.arange(d + 1) - centre) / (np.sqrt(share @ (kept - centre) ** 2) or 1.0)
    u = direction(outputs)
    draft = Polynomial(np.column_stack([u, u]), shares, np.zeros(len(_TERMS)))
    left = coefficients(draft.terms(masks)[:, : len(_POWERS_OF_U)])[1]
    draft = draft._replace(directions=np.column_stack([u, direction(left * (masks @ u))]))
    return draft._replace(coefficients=coefficients(draft.terms(masks))[0])


def _limit(polynomial: Polynomial, by_size: Floats) -> Floats:
    """LIME's slopes and intercept for the polynomial, from infinitely many samples."""
    d = len(polynomial.directions)
    u_powers, v_powers, share_powers = _TERMS.T
    probabilities = keep_probabilities(d, u_powers.max() + 1)
    overall, with_each = expansions(polynomial.directions, u_powers, v_powers)
    factors = polynomial.coefficients * polynomial.shares[:, None] ** share_powers
    weighted = (by_size[:, None] * probabilities).T @ factors
    moments = np.append(
        np.einsum("jmt,mt->j", with_each, weighted[1:]), np.vdot(overall, weighted[:-1])
    )
    return np.asarray(ridge_inverse(_limit_gram(d, by_size), 0.0) @ moments)


def _limit_gram(d: int, by_size: Floats) -> Floats:
    none, one, two = by_size @ keep_probabilities(d, 2)[:, :3]
    gram = np.full((d + 1, d + 1), two) + (one - two) * np.eye(d + 1)
    gram[-1], gram[:, -1], gram[-1, -1] = one, one, none
    return np.asarray(gram)
