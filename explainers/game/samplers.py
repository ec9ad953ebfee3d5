"""The distributions that LIME draws masks from. The method and its references share them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.capabilities import Capability
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks, deletion_masks

# LIME on images, FRED and the low-budget rule searches all draw from this stream of Bernoulli
# masks, so that they share their model calls.
SHARED_STREAM = "perturbations"


@dataclass(frozen=True)
class Sampler:
    """A distribution under which all masks that keep the same number of parts are equally likely.

    `draw` takes a seed, a stream's name, and the numbers of masks and of parts. Given the number
    of parts, `size_probabilities` gives the probability of keeping 0, 1, 2, ... of them. LIME
    draws from `stream`.
    """

    draw: Callable[[int, str, int, int], Masks]
    size_probabilities: Callable[[int], Floats]
    stream: str


def _uniform_sizes(n_parts: int) -> Floats:
    return np.append(np.full(n_parts, 1 / n_parts), 0.0)


def _binomial_sizes(n_parts: int) -> Floats:
    return np.array([math.comb(n_parts, kept) / 2**n_parts for kept in range(n_parts + 1)])


# Every number of deletions from one to all is equally likely.
DELETIONS = Sampler(deletion_masks, _uniform_sizes, "deletions")
# Each part is hidden independently, with probability 1/2.
BERNOULLI = Sampler(bernoulli_masks, _binomial_sizes, SHARED_STREAM)


def lime_sampler(masker: Masker) -> Sampler:
    """The sampler that the package lime uses for these parts."""
    return DELETIONS if Capability.TOKENS in masker.capabilities else BERNOULLI
