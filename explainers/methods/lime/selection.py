"""LIME's ways of choosing a few words before the final fit."""

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.methods.regression import normal_equations, ridge_inverse

_FORWARD_UP_TO = 6
_RANKING_RIDGE = 0.01


def select(masks: Masks, outputs: Floats, weights: Floats, way: str, most: int) -> Ints:
    """The indices of the chosen words, in ascending order."""
    if way == "none":
        return np.arange(masks.shape[1])
    if way == "auto":
        way = "forward" if most <= _FORWARD_UP_TO else "highest"
    gram, moments = normal_equations(masks, outputs, weights)
    if way == "highest":
        slopes = (ridge_inverse(gram, _RANKING_RIDGE) @ moments)[:-1]
        return np.sort(np.argsort(-np.abs(slopes), kind="stable")[:most])
    # Taking out the intercept centres every column on its weighted mean.
    means = gram[-1, :-1] / gram[-1, -1]
    covariance = gram[:-1, :-1] - np.outer(means, gram[-1, :-1])
    with_output = moments[:-1] - means * moments[-1]
    if way == "forward":
        return _forward(covariance, with_output, most)
    return _lasso(covariance, with_output, len(masks), most)


def _forward(covariance: Floats, with_output: Floats, most: int) -> Ints:
    """Add the word that raises R² most, then regress it out of all the others."""
    floor = 1e-12 * covariance.diagonal().max()
    chosen: list[int] = []
    for _ in range(min(most, len(covariance))):
        variances = covariance.diagonal()
        gains = with_output**2 / np.where(variances > floor, variances, np.inf)
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        if variances[best] > floor:
            share = covariance[best] / variances[best]
            with_output = with_output - share * with_output[best]
            covariance = covariance - np.outer(share, covariance[best])
    return np.sort(chosen)


def _lasso(covariance: Floats, with_output: Floats, n_samples: int, most: int) -> Ints:
    """The least penalised point of the lasso path that has at most `most` words."""
    from sklearn.linear_model import lars_path_gram

    path = lars_path_gram(with_output, covariance, n_samples=n_samples, method="lasso")[2]
    small_enough = np.flatnonzero(np.count_nonzero(path, axis=0) <= most)
    return np.flatnonzero(path[:, small_enough[-1]])
