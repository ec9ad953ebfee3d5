"""Trees and forests, pruned to one text's words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.models.predictions import Predictions
from explainers.models.structure.feature_map import FeatureMap
from explainers.models.structure.forest_bits import Level, Pruned, Tests, Votes, reach
from explainers.models.structure.heads import FastPath, Head

_MAX_BITSET_WORDS = 1 << 21


class ForestHead(Head):
    """Trees that average their leaves, as one array of nodes in depth-first order.

    A word that the text lacks always sends a sample to the next node in that order. So pruning
    is a search for the next node that is a leaf or tests one of the text's words.
    """

    def __init__(self, trees: Sequence[Any], n_features: int) -> None:
        sizes = [tree.node_count for tree in trees]
        self.roots: Ints = np.cumsum([0, *sizes[:-1]])
        self._n_features = n_features
        self._latest: tuple[Ints, Pruned, Votes] | None = None
        feature = np.concatenate([tree.feature for tree in trees])
        self._feature = np.where(feature < 0, n_features, feature)
        self._by_feature = self._feature.argsort()
        self._starts = self._feature[self._by_feature].searchsorted(np.arange(n_features + 1))
        leaves = np.flatnonzero(feature < 0)
        self._next_leaf = leaves.repeat(np.diff(leaves, prepend=-1))
        self._high = np.concatenate([t.children_right for t in trees]) + self.roots.repeat(sizes)
        # scikit-learn compares single-precision features with double-precision thresholds.
        exact = np.concatenate([tree.threshold for tree in trees])
        near = exact.astype(np.float32)
        self._threshold = np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        self._outcomes, self._outcome_of = np.unique(
            values * (feature < 0)[:, None], axis=0, return_inverse=True
        )

    @staticmethod
    def reads(tree: Any) -> bool:
        splits = np.flatnonzero(tree.children_left >= 0)
        in_order = (tree.children_left[splits] == splits + 1).all()
        return bool(in_order and (tree.threshold[splits] >= 0).all())

    def leaf_values(self, nodes: Ints) -> Floats:
        """What each of these leaves adds to each class's probability."""
        return np.asarray(self._outcomes[self._outcome_of[nodes]] / len(self.roots))

    def pruned(self, feature_map: FeatureMap) -> Pruned:
        return self._plan(feature_map)[0]

    def _prune(self, feature_map: FeatureMap) -> Pruned:
        local = np.empty(self._n_features, dtype=np.intp)
        local[feature_map.columns] = np.arange(len(feature_map.columns))
        starts, ends = self._starts[feature_map.columns], self._starts[feature_map.columns + 1]
        tested = (
            self._by_feature[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)
        )
        stops = np.sort(np.concatenate([*tested, [len(self._feature)]]))
        shapes, split_nodes, leaf_nodes = [], [], []
        nodes = self.roots
        while len(nodes):
            next_test, next_leaf = (
                stops.take(stops.searchsorted(nodes)),
                self._next_leaf.take(nodes),
            )
            nodes, is_leaf = np.minimum(next_test, next_leaf), next_leaf < next_test
            splits, leaves = (~is_leaf).nonzero()[0], is_leaf.nonzero()[0]
            shapes.append((splits, leaves))
            leaf_nodes.append(nodes[leaves])
            split_nodes.append(nodes := nodes[splits])
            nodes = np.concatenate([nodes + 1, self._high[nodes]])
        split = np.concatenate(split_nodes)
        codes = local[self._feature[split]] << 32 | self._threshold[split].view(np.uint32)
        tests, test_of = np.unique(codes, return_inverse=True)
        by_level = np.split(test_of, np.cumsum([len(nodes) for nodes in split_nodes[:-1]]))
        return Pruned(
            [Level(*shape, used) for shape, used in zip(shapes, by_level, strict=True)],
            tests >> 32,
            tests.astype(np.uint32).view(np.float32),
            np.concatenate(leaf_nodes),
        )

    def restrict(self, feature_map: FeatureMap) -> FastPath:
        pruned, votes = self._plan(feature_map)
        block = 64 * max(1, _MAX_BITSET_WORDS // len(pruned.leaf_nodes))
        tests = Tests(pruned, feature_map)

        def run(masks: Masks) -> Predictions:
            shares = []
            for start in range(0, len(masks), block):
                passed, order = tests(masks[start : start + block])
                place = np.empty_like(order)
                place[order] = np.arange(len(order))
                sums = votes.add_up(reach(pruned, len(self.roots), passed), len(order))
                shares.append(sums.take(place, axis=1) / len(self.roots))
            return Predictions.of(np.concatenate(shares, axis=1))

        return run

    def _plan(self, feature_map: FeatureMap) -> tuple[Pruned, Votes]:
        """The views of one text hold the same words, so they share the latest pruning."""
        latest = self._latest
        if latest is None or not np.array_equal(latest[0], feature_map.columns):
            pruned = self._prune(feature_map)
            tree_of = self.roots.searchsorted(pruned.leaf_nodes, side="right") - 1
            votes = Votes(tree_of, self._outcome_of[pruned.leaf_nodes], self._outcomes)
            latest = self._latest = feature_map.columns, pruned, votes
        return latest[1:]
