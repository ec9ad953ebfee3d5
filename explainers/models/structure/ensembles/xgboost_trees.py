"""The trees of an XGBoost model, from its JSON form."""

import json
from itertools import pairwise
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.models.structure.ensembles.tree import Ensemble, Tree, dense
from explainers.models.structure.pipelines import Unreadable


def read_xgboost(model: Any) -> Ensemble:
    booster = model.get_booster()
    saved = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    forest = saved.get("gbtree", saved)["model"]
    if "trees" not in forest:
        raise Unreadable("its booster is not made of trees")
    # After early stopping, the model predicts without the rounds that followed its best one.
    best = getattr(model, "best_round", booster.attr("best_iteration"))
    n_trees = forest["iteration_indptr"][-1 if best is None else int(best) + 1]
    weights = saved.get("weight_drop") or forest.get("weight_drop") or [1.0] * n_trees
    groups: list[list[Tree]] = [[] for _ in range(max(forest["tree_info"]) + 1)]
    for index in range(n_trees):
        groups[forest["tree_info"][index]].append(_tree(forest["trees"][index], weights[index]))
    trained = list(map(category_codes, forest.get("cats", {}).get("enc", [])))

    def to_numbers(features: Any) -> Floats:
        numbers = _numbers(features, trained)
        return np.where(numbers == np.float32(model.missing), np.float32("nan"), numbers)

    return Ensemble(groups, to_numbers, is_boosted=True, is_single_precision=True)


def _tree(saved: dict[str, Any], weight: float) -> Tree:
    left, right = np.array(saved["left_children"]), np.array(saved["right_children"])
    missing_left = np.array(saved["default_left"], dtype=bool)
    # For a leaf, the split condition is its value.
    conditions = np.array(saved["split_conditions"], dtype=np.float32)
    values = conditions[:, None]
    if (per_leaf := int(saved["tree_param"]["size_leaf_vector"])) > 1:
        if "leaf_weights" not in saved:
            raise Unreadable("each of its leaves holds several scores")
        # In such a tree, a leaf's right child is its place among the weights.
        weights = np.array(saved["leaf_weights"], dtype=np.float32).reshape(-1, per_leaf)
        values, right = weights[np.where(left < 0, right, 0)], np.where(left < 0, -1, right)
    nodes = saved["categories_nodes"]
    spans = zip(nodes, saved["categories_segments"], saved["categories_sizes"], strict=True)
    # XGBoost lists the categories that go right, so these nodes are mirrored.
    left[nodes], right[nodes], missing_left[nodes] = right[nodes], left[nodes], ~missing_left[nodes]
    return Tree(
        left,
        right,
        np.array(saved["split_indices"]),
        # XGBoost tests x < t in single precision, which is x <= the number just below t.
        np.nextafter(conditions, np.float32("-inf")).astype(float),
        missing_left,
        weight * values.astype(float),
        {node: saved["categories"][start : start + size] for node, start, size in spans},
        cover=np.array(saved["sum_hessian"], dtype=float),
    )


def category_codes(saved: dict[str, Any]) -> dict[object, int]:
    """The code that each of a column's categories had in training."""
    # Text is stored as "utf8_bytes" from XGBoost 3.5 on, and as signed "values" before that.
    names = saved["utf8_bytes" if "utf8_bytes" in saved else "values"]
    if "offsets" in saved:
        text = bytes(value % 256 for value in names)
        names = [text[a:b].decode(errors="replace") for a, b in pairwise(saved["offsets"])]
    return {name: code for code, name in enumerate(names)}


def _numbers(features: Any, trained: list[dict[object, int]]) -> Floats:
    if hasattr(features, "tocoo"):
        # XGBoost takes the cells that a sparse matrix leaves out for missing, not for zero.
        cells, numbers = features.tocoo(), np.full(features.shape, np.nan, dtype=np.float32)
        numbers[cells.row, cells.col] = cells.data
        return numbers
    if hasattr(features, "iloc"):
        features = features.copy(deep=False)
        for j in np.flatnonzero([dtype.name == "category" for dtype in features.dtypes]):
            features.isetitem(j, _recoded(features.iloc[:, j], trained[j] if trained else {}))
    return dense(features, np.float32)


def _recoded(column: Any, trained: dict[object, int]) -> Floats:
    """The column's codes as in training.

    XGBoost does not always store the names, and before 3.5 it cuts short those that are not ASCII.
    The categories are then taken to be in their training order. The check of the leaves tests that.
    """
    names = list(column.cat.categories)
    is_known = all(name in trained for name in names)
    codes = [trained[name] for name in names] if is_known else range(len(names))
    return np.asarray(np.array([*codes, np.nan])[column.cat.codes.to_numpy()])
