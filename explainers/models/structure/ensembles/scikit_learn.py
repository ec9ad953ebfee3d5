"""The trees of scikit-learn's decision trees, forests and gradient boosting."""

from functools import partial
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.models.structure.ensembles.tree import Ensemble, Tree, dense

# All but histogram boosting round their features to single precision before comparing them.
_single_precision = partial(dense, dtype=np.float32)


def read_forest(model: Any) -> Ensemble:
    members = getattr(model, "estimators_", [model])
    trees = [_tree(member.tree_, 1 / len(members)) for member in members]
    return Ensemble([trees], _single_precision, is_boosted=False)


def read_boosting(model: Any) -> Ensemble:
    groups = [
        [_tree(member.tree_, model.learning_rate) for member in members]
        for members in model.estimators_.T
    ]
    return Ensemble(groups, _single_precision, is_boosted=True)


def read_histogram_boosting(model: Any) -> Ensemble:
    def to_numbers(features: Any) -> Floats:
        # This encodes the categorical columns and moves them to the front, as the trees expect.
        return dense(model._preprocess_X(features, reset=False))

    groups = [list(map(_histogram_tree, group)) for group in zip(*model._predictors, strict=True)]
    return Ensemble(groups, to_numbers, is_boosted=True)


def _tree(tree: Any, weight: float) -> Tree:
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left.astype(bool),
        # A column for each class, or for each of a regressor's outputs.
        weight * tree.value.reshape(tree.node_count, -1),
        cover=tree.weighted_n_node_samples,
    )


def _histogram_tree(predictor: Any) -> Tree:
    nodes = predictor.nodes
    is_split = nodes["is_leaf"] == 0
    bitsets = predictor.raw_left_cat_bitsets.astype("<u4").view(np.uint8)
    goes_left = np.unpackbits(bitsets, axis=1, bitorder="little")
    return Tree(
        np.where(is_split, nodes["left"].astype(np.intp), -1),
        np.where(is_split, nodes["right"].astype(np.intp), -1),
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["missing_go_to_left"].astype(bool),
        nodes["value"][:, None],
        {
            node: np.flatnonzero(goes_left[nodes["bitset_idx"][node]]).tolist()
            for node in np.flatnonzero(is_split & (nodes["is_categorical"] == 1)).tolist()
        },
        cover=nodes["count"] * 1.0,
    )
