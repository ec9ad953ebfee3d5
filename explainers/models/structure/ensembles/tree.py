"""One form for the decision trees of every library."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks


@dataclass(frozen=True)
class Tree:
    """Arrays with one entry for each node. Node 0 is the root, and a leaf's children are -1.

    A row goes left if its feature is at most the threshold, or, at the nodes in `categories`, if
    it is one of the listed codes. `values` has a column for each output. The features in
    `zero_is_missing` treat a zero as they treat NaN.
    """

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Masks
    values: Floats
    categories: Mapping[int, Sequence[int]] = field(default_factory=dict)
    zero_is_missing: frozenset[int] = frozenset()
    # The weight of the training rows that reached each node.
    cover: Floats = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Ensemble:
    """A model whose output is a constant plus the values of the leaves that a row reaches.

    `groups` holds one list of trees for each class if the classes have trees of their own, and
    otherwise a single list. `to_numbers` turns what the model is given into the matrix that its
    trees compare with their thresholds. A boosted model's sum is its score, and a forest's is its
    probability.
    """

    groups: list[list[Tree]]
    to_numbers: Callable[[Any], Floats]
    is_boosted: bool
    is_single_precision: bool = False


def dense(features: Any, dtype: type[np.floating[Any]] = np.float64) -> Floats:
    """An array, sparse matrix or DataFrame as an array, with NaN for missing values."""
    if hasattr(features, "iloc"):
        return np.asarray(features.to_numpy(dtype=dtype, na_value=np.nan))
    return np.asarray(features.toarray() if hasattr(features, "toarray") else features, dtype=dtype)
