"""The Shapley interaction index of each pair (Grabisch and Roubens 1999).

It is what two parts add together beyond what each adds alone, on average over the other parts.
"""

import math

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import Interaction
from explainers.core.subsets import every_mask
from explainers.maskers.sampling import n_kept
from explainers.methods.shap.coalitions import Coalitions

_MOST_LISTED, _BLOCK = 3, 1 << 14
# A pair is listed if it is so many standard errors from zero, and this share of the largest value.
_CLEAR, _LEAST_SHARE = 5.0, 0.05


def by_enumeration(coalition_values: Floats, d: int) -> Floats:
    if d < 2:
        return np.zeros((d, d))
    masks = every_mask(d)
    by_others = np.array([0, 0, *(1 / ((d - 1) * math.comb(d - 2, k)) for k in range(d - 1)), 0, 0])
    kept, values = n_kept(masks), coalition_values - coalition_values[0]
    return _pair_sums(
        masks, *(sign * values * by_others[kept + 2 - n] for n, sign in enumerate((1, -1, 1)))
    )


def from_samples(pairs: Coalitions, even: Floats) -> tuple[Floats, Floats]:
    """The indices of an even game that is zero at both ends, and their sampling variances."""
    masks, weights, n_enumerated = pairs
    kept, d = n_kept(masks), masks.shape[1]
    scaled = d * weights * even
    parts = (
        scaled * kept / (d - kept - 1).clip(1),
        -scaled,
        scaled * (d - kept) / (kept - 1).clip(1),
    )
    squares = (each[n_enumerated:] ** 2 for each in parts)
    return _pair_sums(masks, *parts), _pair_sums(masks[n_enumerated:], *squares).clip(0)


def strongest(indices: Floats, errors: Floats, shapley_values: Floats) -> list[Interaction]:
    firsts, seconds = np.triu_indices(len(indices), 1)
    values, errors = indices[firsts, seconds], errors[firsts, seconds]
    least = np.maximum(_CLEAR * errors, _LEAST_SHARE * np.abs(shapley_values).max()) + 1e-9
    clear = np.flatnonzero(np.abs(values) > least)
    # Rounding keeps equal pairs in the order of the text.
    order = clear[np.argsort(-np.abs(values[clear]).round(9), kind="stable")[:_MOST_LISTED]]
    return [
        {
            "parts": [int(firsts[k]), int(seconds[k])],
            "value": float(values[k]),
            "error": float(errors[k]),
        }
        for k in order
    ]


def _pair_sums(masks: Masks, neither: Floats, one: Floats, both: Floats) -> Floats:
    """For each pair, the sum over the masks of the entry for how many of the two the mask keeps."""
    total = np.full((masks.shape[1],) * 2, neither.sum())
    for start in range(0, len(masks), _BLOCK):
        rows = slice(start, start + _BLOCK)
        kept = masks[rows].astype(float)
        single = (one - neither)[rows] @ kept
        total += single + single[:, None] + kept.T @ ((both - 2 * one + neither)[rows, None] * kept)
    return total
