"""The trees of a LightGBM model, from its text form."""

from itertools import pairwise
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.models.structure.ensembles.tree import Ensemble, Tree, dense
from explainers.models.structure.pipelines import Unreadable

# A split's `decision_type` holds two flags, and above them which values count as missing.
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_IS_MISSING, _ZERO_IS_MISSING = 0, 1


def read_lightgbm(model: Any) -> Ensemble:
    booster = model.booster_
    # Like `predict`, this stops at the best iteration if there was early stopping.
    text = booster.model_to_string().partition("\nend of trees")[0]
    weight = 1 / rounds_averaged(booster)
    trees = [_tree(block, weight) for block in text.split("\nTree=")[1:]]
    n_groups = booster.num_model_per_iteration()

    def to_numbers(features: Any) -> Floats:
        if hasattr(features, "iloc"):
            features = features.copy(deep=False)
            columns = np.flatnonzero([dtype.name == "category" for dtype in features.dtypes])
            for position, j in enumerate(columns):
                column = features.iloc[:, j]
                if booster.pandas_categorical:
                    column = column.cat.set_categories(booster.pandas_categorical[position])
                features.isetitem(j, column.cat.codes.where(column.notna()))
        return dense(features)

    return Ensemble([trees[k::n_groups] for k in range(n_groups)], to_numbers, is_boosted=True)


def rounds_averaged(booster: Any) -> int:
    """The number of rounds that a forest takes the mean of. Any other booster adds them up."""
    if "\naverage_output\n" not in booster.model_to_string(num_iteration=1):
        return 1
    return int(
        booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
    )


def _tree(block: str, weight: float) -> Tree:
    """LightGBM numbers splits and leaves separately. Here the leaves follow the splits."""
    fields = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
    if fields.get("is_linear") == "1":
        raise Unreadable("its leaves hold linear models")

    def numbers(name: str, dtype: Any = np.intp) -> Any:
        return np.array(fields.get(name, "").split(), dtype=dtype)

    values, feature = weight * numbers("leaf_value", float), numbers("split_feature")
    threshold, decision = numbers("threshold", float), numbers("decision_type")
    is_categorical, missing = decision & _IS_CATEGORICAL > 0, decision >> 2 & 3
    # A feature that had no missing value in training reads NaN as zero.
    missing_left = np.where(
        missing == _NOTHING_IS_MISSING, threshold >= 0, decision & _DEFAULT_LEFT > 0
    )
    bits = np.unpackbits(numbers("cat_threshold", "<u4").view(np.uint8), bitorder="little")
    sets = [np.flatnonzero(bits[a:b]).tolist() for a, b in pairwise(32 * numbers("cat_boundaries"))]

    def children(name: str) -> Ints:
        child = numbers(name)
        child = np.where(child < 0, len(feature) + ~child, child)
        return np.append(child, np.full(len(values), -1))

    return Tree(
        children("left_child"),
        children("right_child"),
        np.pad(feature, (0, len(values))),
        np.pad(threshold, (0, len(values))),
        np.pad(missing_left & ~is_categorical, (0, len(values))),
        np.pad(values, (len(feature), 0))[:, None],
        {node: sets[int(threshold[node])] for node in np.flatnonzero(is_categorical).tolist()},
        frozenset(feature[(missing == _ZERO_IS_MISSING) & ~is_categorical].tolist()),
        np.append(numbers("internal_count", float), numbers("leaf_count", float)),
    )
