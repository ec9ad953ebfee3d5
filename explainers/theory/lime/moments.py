"""The moments G of a model, from which LIME's limit follows.

LIME's law and kernel see only how many words a sample keeps. So a route has to give, for any
weights over that number, G_0 = E[weight f] and G_j = E[weight z_j f].
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.subsets import sizes


class Moments(Protocol):
    def weigh(self, weights: Floats) -> tuple[Floats, Floats]:
        """G_1..G_d and last G_0; and a bound on the error that comes from each size."""


@dataclass(frozen=True)
class Affine:
    slopes: Floats
    offset: float

    def weigh(self, weights: Floats) -> tuple[Floats, Floats]:
        d = len(self.slopes)
        kept = np.arange(d + 1)
        a0, a1 = weights.sum(), weights @ kept / d
        a2 = weights @ (kept * (kept - 1)) / (d * (d - 1))
        total = self.slopes.sum()
        each = a1 * self.offset + a2 * total + (a1 - a2) * self.slopes
        return np.append(each, a0 * self.offset + a1 * total), np.zeros(d + 1)


@dataclass(frozen=True)
class Leaves:
    """A sum of terms "these p words are present and those q absent", gathered by p and q.

    For each such class, `total` sums the terms' values; `present` and `absent` (classes by
    words) sum those of the terms that name the word.
    """

    p: Ints
    q: Ints
    total: Floats
    present: Floats
    absent: Floats

    def weigh(self, weights: Floats) -> tuple[Floats, Floats]:
        d = len(weights) - 1
        whole = _chances(d, self.p, self.q) @ weights
        with_another = _chances(d, self.p + 1, self.q) @ weights
        unnamed = self.total[:, None] - self.present - self.absent
        each = whole @ self.present + with_another @ unnamed
        return np.append(each, whole @ self.total), np.zeros(d + 1)


def from_table(d: int, words: list[int], values: Floats) -> Leaves:
    """From the output for every subset of `words`, when no other word matters."""
    n = len(words)
    kept = sizes(n)
    total = np.bincount(kept, values)
    present, absent = np.zeros((2, n + 1, d))
    for bit, word in enumerate(words):
        halves = (-1, 2, 1 << bit)
        with_word = kept.reshape(halves)[:, 1].ravel(), values.reshape(halves)[:, 1].ravel()
        present[:, word] = np.bincount(*with_word, n + 1)
        absent[:, word] = total - present[:, word]
    return Leaves(np.arange(n + 1), n - np.arange(n + 1), total * 1.0, present, absent)


def _chances(d: int, p: Ints, q: Ints) -> Floats:
    """The chance that k kept words (a column each) include p given ones and miss q others."""
    from scipy.special import gammaln

    log_factorial = gammaln(np.arange(d + 1) + 1.0)
    kept = np.arange(d + 1)
    free, others = (d - p - q)[:, None], kept - p[:, None]
    possible = (others >= 0) & (others <= free)
    free, others = free * possible, others * possible
    ways = log_factorial[free] - log_factorial[others] - log_factorial[free - others]
    all_ways = log_factorial[d] - log_factorial[kept] - log_factorial[d - kept]
    return np.asarray(np.exp(ways - all_ways) * possible)
