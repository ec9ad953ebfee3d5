"""Which coalitions to evaluate. Each goes with its complement, so only one of a pair is listed."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.maskers.sampling import masks_by_size
from explainers.methods.low_budget import FIRST_ESTIMATE_UNDER

_STREAM = "coalitions"
_PAIRS_PER_PART = 3
# A size is enumerated if that takes at most this many times the draws that it would get.
_WORTH_ENUMERATING = 1.5


class Coalitions(NamedTuple):
    """`weights` restore Shapley's kernel. The first `n_enumerated` were not sampled."""

    masks: Masks
    weights: Floats
    n_enumerated: int = 0


def by_kernel(d: int, n_samples: int, seed: int) -> Coalitions:
    """Sizes follow Shapley's kernel, and parts are then uniform."""
    masks = masks_by_size(seed, _STREAM, _n_pairs(d, n_samples), _kernel(d))[0]
    return Coalitions(masks, np.ones(len(masks)))


def enumerate_then_sample(d: int, n_samples: int, seed: int) -> Coalitions:
    """Every single part, then each size that is cheap to enumerate, then draws of the other sizes.

    The draws follow the kernel's square root, since the middle sizes are noisy too.
    """
    kernel, left = _kernel(d), _n_pairs(d, n_samples)
    size_weights, masks, weights = np.sqrt(kernel), [], []
    for size in range(1, d // 2):
        number, draws = math.comb(d, size), left * 2 * size_weights[size] / size_weights.sum()
        if size > 1 and number > min(_WORTH_ENUMERATING * draws, left / 2):
            break
        masks.append(_every(d, size))
        weights.append(np.full(number, 2 * kernel[size] / number))
        size_weights[[size, d - size]], left = 0, left - number
    drawn, sizes = masks_by_size(seed, _STREAM, left, size_weights)
    drawn_weights = kernel[sizes] * size_weights.sum() / (size_weights[sizes] * left)
    return Coalitions(
        np.concatenate([*masks, drawn]),
        np.concatenate([*weights, drawn_weights]),
        sum(map(len, masks)),
    )


def _n_pairs(d: int, n_samples: int) -> int:
    return max(n_samples // 2, _PAIRS_PER_PART * d if n_samples >= FIRST_ESTIMATE_UNDER else d + 4)


def _kernel(d: int) -> Floats:
    """The weight of all the coalitions of each size from 0 to d. The two ends are constraints."""
    sizes = np.arange(1, d)
    return np.concatenate([[0], 1 / (sizes * (d - sizes)), [0]])


def _every(d: int, size: int) -> Masks:
    members = np.array(list(combinations(range(d), size)))
    masks = np.zeros((len(members), d), dtype=bool)
    np.put_along_axis(masks, members, True, axis=1)
    return masks
