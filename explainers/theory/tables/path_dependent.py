"""The values that shap's TreeExplainer gives without data (Lundberg, Erion and Lee 2018).

In that game, a hidden column sends a row down both branches of a split, in the shares of the
training rows. It is computed here only to recognise such values.
"""

import numpy as np

from explainers.core.arrays import Floats
from explainers.game.problem import Problem
from explainers.maskers.table import TableMasker
from explainers.models.adapters import EstimatorModel
from explainers.models.structure.ensembles import reader_of
from explainers.models.structure.ensembles.tree import Tree
from explainers.models.structure.pipelines import Unreadable

_MOST_NODES = 500_000
# Exact for a polynomial from a path with up to twice as many columns.
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(24)


def path_dependent_values(problem: Problem[TableMasker]) -> Floats | None:
    """None unless the model is a bare tree ensemble of a size that is quick to walk."""
    model, row, index = problem.model, problem.masker.row, problem.output.index
    if not (isinstance(model, EstimatorModel) and (read := reader_of(model.steps[0]))):
        return None
    try:
        ensemble = read(model.steps[0])
    except Unreadable:
        return None
    index = model.place_of(index)
    is_single = len(ensemble.groups) == 1
    trees = ensemble.groups[0 if is_single else index]
    features = ensemble.to_numbers(model.features(row.frame(row.values[None])))[0]
    if len(features) != row.size or sum(len(tree.left) for tree in trees) > _MOST_NODES:
        return None
    # A binary model's one score is for its second class.
    is_negated = is_single and trees[0].values.shape[1] == 1 and ensemble.is_boosted and index == 0
    values = np.zeros(row.size)
    for tree in trees:
        _add(tree, features, index if tree.values.shape[1] > 1 else 0, values)
    return -values if is_negated else values


def _add(tree: Tree, features: Floats, output: int, values: Floats) -> None:
    # For each column on the path: the share that follows it when hidden, and 1 if the row does.
    pending: list[tuple[int, dict[int, tuple[float, float]]]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        if tree.left[node] >= 0:
            column, goes_left = int(tree.feature[node]), _goes_left(tree, node, features)
            hidden, known = path.get(column, (1.0, 1.0))
            for child, follows in ((tree.left[node], goes_left), (tree.right[node], not goes_left)):
                share = tree.cover[child] / (tree.cover[node] or 1.0)
                pending.append((child, path | {column: (hidden * share, known * follows)}))
        elif path:
            shares, follow = np.array(list(path.values())).T
            factors = np.maximum(shares + (follow - shares) * (1 + _POINTS[:, None]) / 2, 1e-300)
            others = _WEIGHTS / 2 @ (factors.prod(axis=1, keepdims=True) / factors)
            values[list(path)] += tree.values[node, output] * (follow - shares) * others


def _goes_left(tree: Tree, node: int, features: Floats) -> bool:
    value = features[tree.feature[node]]
    if np.isnan(value) or (value == 0 and tree.feature[node] in tree.zero_is_missing):
        return bool(tree.missing_left[node])
    return (
        value in tree.categories[node]
        if node in tree.categories
        else bool(float(value) <= tree.threshold[node])
    )
