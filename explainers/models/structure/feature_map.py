"""How the parts of one text feed the features of a vectoriser of single words."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.models.structure.vectoriser import Slot, Vectoriser

# A matrix of counts up to this size multiplies sooner when it is dense.
_DENSE_CELLS = 1 << 13


class Switched(NamedTuple):
    """Features that one part alone feeds: each has its value when that part is kept, or else 0."""

    features: Ints
    parts: Ints
    values: Floats


class FeatureMap:
    """`columns` are the model's features that the text holds, and a feature is an index into them.

    `counts` (features by parts) and `fixed` add up to their counts; `fixed` is what lies outside
    every part. Each feature is either `switched` by one part or `shared` among several.
    """

    def __init__(self, vectoriser: Vectoriser, slots: Iterable[Slot], n_parts: int) -> None:
        self.vectoriser, self.n_parts = vectoriser, n_parts
        feeders: dict[int, dict[int, int]] = {}
        for token, part, _ in slots:
            column = vectoriser.vocabulary.get(token)
            if column is not None:
                parts = feeders.setdefault(column, {})
                parts[part] = parts.get(part, 0) + 1
        self.columns: Ints = np.array(list(feeders), dtype=np.intp)
        fixed = [parts.pop(-1, 0) for parts in feeders.values()]
        self.fixed: Floats = np.array(fixed, dtype=float)
        self._feeders = list(feeders.values())
        switched, shared = [], []
        for feature, parts in enumerate(self._feeders):
            if len(parts) == 1 and not fixed[feature]:
                switched.append((feature, *next(iter(parts.items()))))
            else:
                shared.append(feature)
        features, switches, copies = np.array(switched, dtype=np.intp).reshape(-1, 3).T
        values = vectoriser.weigh(copies.astype(float), self.columns[features])
        self.switched = Switched(features, switches, values)
        self.shared: Ints = np.array(shared, dtype=np.intp)

    @cached_property
    def counts(self) -> Any:
        from scipy.sparse import csr_array

        rows = self._feeders
        return csr_array(
            (
                np.array([number for parts in rows for number in parts.values()], dtype=float),
                np.array([part for parts in rows for part in parts], dtype=np.int32),
                np.array([0, *(len(parts) for parts in rows)]).cumsum(dtype=np.int32),
            ),
            shape=(len(rows), self.n_parts),
        )

    def features(self, masks: Masks) -> Floats:
        """All the features, one column of the result for each mask."""
        kept, own = as_columns(masks), self.switched
        features = np.empty((len(self.columns), len(masks)))
        features[own.features] = kept[own.parts] * own.values[:, None]
        features[self.shared] = shared = self.shared_features(kept)
        return features / self.lengths(kept, shared)

    def shared_features(self, kept: Floats) -> Floats:
        """The shared features before normalisation, from masks `as_columns`."""
        if not len(self.shared):
            return np.empty((0, kept.shape[1]))
        counts = self._shared_counts @ kept + self.fixed[self.shared, None]
        return self.vectoriser.weigh(counts, self.columns[self.shared, None])

    def lengths(self, kept: Floats, shared: Floats) -> Floats:
        """What normalisation divides each sample by. That is 1 for a sample with no features."""
        if self.vectoriser.norm is None:
            return np.ones(kept.shape[1])
        is_euclidean = self.vectoriser.norm == "l2"
        totals = self._length_shares @ kept
        if len(shared):
            totals += np.einsum("ij,ij->j", shared, shared) if is_euclidean else shared.sum(axis=0)
        totals += totals == 0
        return np.asarray(np.sqrt(totals) if is_euclidean else totals)

    def switched_map(self, weights: Floats) -> Floats:
        """What each part adds to `weights @ features` through the features that it switches."""
        own, slopes = self.switched, np.zeros((self.n_parts, len(weights)))
        each = weights.T[own.features] * own.values[:, None]
        if len(set(own.parts.tolist())) == len(own.parts):
            slopes[own.parts] = each
        else:
            np.add.at(slopes, own.parts, each)
        return slopes.T

    def linear_map(self, weights: Floats) -> tuple[Floats, Floats]:
        """For additive counts, `weights @ features` before normalisation as a map of the masks.

        `weights` has a column for each feature. Returns the slopes and the offset.
        """
        shared, slopes = self.shared, self.switched_map(weights)
        if not len(shared):
            return slopes, np.zeros(len(weights))
        per_copy = self.vectoriser.weigh(np.ones(len(shared)), self.columns[shared])
        each = weights[:, shared] * per_copy
        return slopes + each @ self._shared_counts, each @ self.fixed[shared]

    @cached_property
    def _length_shares(self) -> Floats:
        own, power = self.switched, 2 if self.vectoriser.norm == "l2" else 1
        return np.asarray(np.bincount(own.parts, own.values**power, self.n_parts), dtype=float)

    @cached_property
    def _shared_counts(self) -> Any:
        if len(self.shared) * self.n_parts > _DENSE_CELLS:
            return self.counts[self.shared]
        counts = np.zeros((len(self.shared), self.n_parts))
        for row, feature in enumerate(self.shared.tolist()):
            for part, number in self._feeders[feature].items():
                counts[row, part] = number
        return counts


def as_columns(masks: Masks) -> Floats:
    return masks.view(np.uint8).astype(float).T
