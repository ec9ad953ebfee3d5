"""The trees of a CatBoost model, from its JSON form.

CatBoost splits a column of categories on statistics that it keeps under hashes. We do not compute
those: each such split becomes a feature of its own, whose value is read off the leaf that CatBoost
says a row reaches.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.models.structure.ensembles.tree import Ensemble, Tree, dense
from explainers.models.structure.pipelines import Unreadable

_MOST_LEAVES = 1_500_000


def read_catboost(model: Any) -> Ensemble:
    model = getattr(model, "catboost", model)
    saved = _saved(model)
    numeric = saved["features_info"].get("float_features", [])
    positions = [each["flat_feature_index"] for each in numeric]
    missing_left = [each["nan_value_treatment"] != "AsTrue" for each in numeric]
    scale, symmetric = saved["scale_and_bias"][0], saved.get("oblivious_trees", [])
    # For each split on categories, a tree that has it, and its bit in that tree's leaf number.
    bits = {
        split["split_index"]: (index, bit)
        for index, tree in enumerate(symmetric)
        for bit, split in enumerate(tree["splits"] or ())
        if split["split_type"] != "FloatFeature"
    }
    feature_of = {split: len(numeric) + at for at, split in enumerate(bits)}

    def test(split: dict[str, Any]) -> tuple[int, float, bool]:
        if split["split_type"] != "FloatFeature":
            return feature_of[split["split_index"]], 0.5, True
        feature = split["float_feature_index"]
        return feature, float(np.float32(split["border"])), missing_left[feature]

    def to_numbers(features: Any) -> Floats:
        numbers = dense(getattr(features, "iloc", features)[:, positions], np.float32)
        if not bits:
            return numbers
        trees, shifts = np.array(list(bits.values())).T
        return np.hstack([numbers, model.calc_leaf_indexes(features)[:, trees] >> shifts & 1])

    trees = [_symmetric(tree, test, scale) for tree in symmetric]
    trees += [_nested(tree, test, scale) for tree in saved.get("trees", [])]
    return Ensemble([trees], to_numbers, is_boosted=True)


def _saved(model: Any) -> Any:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unreadable("it has text or embedding features")
    if model.get_tree_leaf_counts().sum() > _MOST_LEAVES:
        raise Unreadable(f"its trees have more than {_MOST_LEAVES:,} leaves")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
    described = saved["features_info"]
    if "trees" in saved and described.get("categorical_features"):
        raise Unreadable("it has columns of categories, and its trees are not symmetric")
    if any(len(each["elements"]) > 1 for each in described.get("ctrs", ())):
        raise Unreadable("its splits combine several columns, which max_ctr_complexity=1 prevents")
    return saved


def _symmetric(saved: dict[str, Any], test: Any, scale: float) -> Tree:
    """All the nodes of a level share a split. The last split is the root's."""
    tests = [test(split) for split in reversed(saved["splits"] or ())]
    n_leaves = 2 ** len(tests)
    levels = np.repeat(np.arange(len(tests) + 1), 2 ** np.arange(len(tests) + 1))
    feature, threshold, missing_left = np.array([*tests, (0, 0, 0)])[levels].T
    left = np.where(levels < len(tests), 2 * np.arange(len(levels)) + 1, -1)
    weights = np.array(saved["leaf_weights"], dtype=float)
    values = scale * np.reshape(saved["leaf_values"], (n_leaves, -1))
    return Tree(
        left,
        np.where(left < 0, -1, left + 1),
        feature.astype(np.intp),
        threshold,
        missing_left > 0,
        np.pad(values, ((n_leaves - 1, 0), (0, 0))),
        cover=np.concatenate([weights.reshape(2**k, -1).sum(1) for k in range(len(tests) + 1)]),
    )


def _nested(root: dict[str, Any], test: Any, scale: float) -> Tree:
    nodes, first_children = [root], []
    for node in nodes:
        first_children.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    left = np.array(first_children)
    tests = [test(node["split"]) if "split" in node else (0, 0, 0) for node in nodes]
    feature, threshold, missing_left = np.array(tests, dtype=float).T
    values = np.zeros((len(nodes), np.size(nodes[-1]["value"])))
    cover = np.zeros(len(nodes))
    for at, node in reversed(list(enumerate(nodes))):
        values[at] = node.get("value", 0)
        cover[at] = node["weight"] if left[at] < 0 else cover[left[at] : left[at] + 2].sum()
    right = np.where(left < 0, -1, left + 1)
    return Tree(
        left,
        right,
        feature.astype(np.intp),
        threshold,
        missing_left > 0,
        scale * values,
        cover=cover,
    )
