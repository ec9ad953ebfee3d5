"""From the values of coalitions to Shapley values."""

import math

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.results import Attribution
from explainers.core.subsets import sizes
from explainers.maskers.sampling import n_kept
from explainers.methods.regression import ridge_inverse
from explainers.methods.shap.coalitions import Coalitions

_DEGREES = 4
_PAIRS_PER_CONTROL = 4
_DAMPING = 1e-9


def by_enumeration(coalition_values: Floats, d: int) -> Attribution:
    probabilities = np.array([1 / (d * math.comb(d - 1, size)) for size in range(d)])[sizes(d - 1)]
    gains = (
        np.diff(coalition_values.reshape(-1, 2, 1 << part), axis=1).ravel() for part in range(d)
    )
    return Attribution(
        tuple(float(probabilities @ gain) for gain in gains), (0.0,) * d, float(coalition_values[0])
    )


def linear_system(
    coalitions: Coalitions, coalition_values: Floats, others: Floats, empty: Floats, whole: float
) -> tuple[Floats, Floats]:
    """The weighted design and targets. The first d slopes are differences from an equal split.

    `others` are the complements' values, and `empty` is each pair's base value.
    """
    masks, weights, n_enumerated = coalitions
    n, d = masks.shape
    kept, roots = n_kept(masks), np.sqrt(weights / weights.mean())
    targets = roots * ((coalition_values - others) / 2 - (kept / d - 0.5) * (whole - empty))
    design = masks.view(np.uint8) - (kept / d)[:, None]
    if n_enumerated and n - n_enumerated >= d + _PAIRS_PER_CONTROL * 3 * _DEGREES:
        design = np.hstack([design, _controls(design, kept, coalition_values[:d], others[:d])])
    return design * roots[:, None], targets


def by_regression(
    coalitions: Coalitions, design: Floats, targets: Floats, empty: Floats, whole: float
) -> Attribution:
    """Solve a `linear_system`. The mean of `empty` is the base value."""
    (n, d), n_enumerated = coalitions.masks.shape, coalitions.n_enumerated
    gram = design.T @ design
    # Centred rows leave a common shift of all the values undetermined. Adding 1 sets it to zero.
    gram[:d, :d] += 1
    gram[d:, d:] += _DAMPING * n * np.eye(len(gram) - d)
    inverse = ridge_inverse(gram, 0.0)
    solution, base = inverse @ (targets @ design), float(empty[0] + (empty - empty[0]).mean())

    # Enumerated coalitions are the same in every run, so only the drawn ones add to the error.
    drawn = design[n_enumerated:]
    influence = drawn @ inverse
    leverage = np.einsum("ij,ij->i", influence, drawn)
    influence *= ((targets[n_enumerated:] - drawn @ solution) / np.maximum(1 - leverage, 1e-3))[
        :, None
    ]
    influence -= ((empty[n_enumerated:] - base) / (n * d))[:, None]
    variances = np.einsum("ij,ij->j", influence, influence) - (
        np.ones(len(influence)) @ influence
    ) ** 2 / len(influence)
    values, errors = solution[:d] + (whole - base) / d, np.sqrt(np.maximum(variances[:d], 0))
    return Attribution(tuple(values.tolist()), tuple(errors.tolist()), base)


def _controls(centred: Floats, kept: Ints, alone: Floats, without: Floats) -> Floats:
    """Control variates: columns that absorb noise, and whose own Shapley values are zero.

    One kind depends only on the coalition's size. The other sums, over its parts, the value of each
    `alone` or `without` it, times a function of the size whose mean is zero.
    """
    d = centred.shape[1]
    size = np.arange(d + 1)
    folded = np.log(np.maximum(np.minimum(size, d - size), 1)) / np.log(d / 2)
    curves = np.vander(2 * folded - 1, _DEGREES, increasing=True)
    levels = (curves * (1 - 2 * size / d)[:, None]).take(kept, axis=0)
    slopes = (curves - curves[1:-1].mean(axis=0))[:, 1:].take(kept, axis=0)
    sums = (centred @ ((each - each[0]) / (np.ptp(each) or 1.0)) for each in (alone, without))
    return np.hstack([levels, *(slopes * each[:, None] for each in sums)])
