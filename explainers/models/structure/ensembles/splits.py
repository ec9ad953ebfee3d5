"""Every split of an ensemble, as one comparison between small whole numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks

# LightGBM takes any number this small for zero.
_ZERO = float(np.float32(1e-35))


class Splits:
    """Split i sends a row left if `encode(features)[code[i]] <= cut[i]`.

    A numeric feature has two codes. Both are its rank among its thresholds; a missing value is
    lowest in the first and highest in the second. Each distinct categorical split has a code of
    its own, which is 0 for the categories that go left. `features` names each code's feature.
    """

    def __init__(
        self,
        feature: Ints,
        threshold: Floats,
        missing_left: Masks,
        categories: Mapping[int, Sequence[int]],
        zero_is_missing: frozenset[int],
    ) -> None:
        self.code, self.cut = np.zeros((2, len(feature)), dtype=np.intp)
        self._zero_is_missing = zero_is_missing
        self._thresholds: dict[int, Floats] = {}
        self._goes_right: dict[int, Masks] = {}
        owners: list[int] = []
        is_categorical = np.isin(np.arange(len(feature)), list(categories))
        for used, splits in group_by(feature, ~is_categorical):
            self._thresholds[used], ranks = np.unique(threshold[splits], return_inverse=True)
            self.code[splits], self.cut[splits] = len(owners) + ~missing_left[splits], ranks
            owners += [used, used]
        for used, splits in group_by(feature, is_categorical):
            listed = [list(categories[split]) for split in splits.tolist()]
            # The last two entries are for any higher category, and for a missing one.
            table = np.ones((len(splits), max(max(c, default=0) for c in listed) + 3), dtype=bool)
            for goes_right, left in zip(table, listed, strict=True):
                goes_right[left] = False
            table[:, -1] = ~missing_left[splits]
            self._goes_right[used], which = np.unique(table, axis=0, return_inverse=True)
            self.code[splits] = len(owners) + which
            owners += [used] * len(self._goes_right[used])
        self.features = np.array(owners, dtype=np.intp)
        self.cut = self.cut.astype(np.min_scalar_type(self.cut.max(initial=0) + 1))

    def encode(self, features: Floats) -> Ints:
        """From a row of features for each input to a column of codes for each."""
        codes = np.empty((len(self.features), len(features)), dtype=self.cut.dtype)
        at = 0
        for used, thresholds in self._thresholds.items():
            values = features[:, used].astype(float)
            if used in self._zero_is_missing:
                values[np.abs(values) <= _ZERO] = np.nan
            codes[at : at + 2] = thresholds.searchsorted(values)
            codes[at, np.isnan(values)] = 0
            at += 2
        for used, table in self._goes_right.items():
            values = features[:, used]
            entries = np.where(values > -1, values.clip(max=table.shape[1] - 2), -1)
            codes[at : at + len(table)] = table.take(entries.astype(np.intp), axis=1)
            at += len(table)
        return codes


def group_by(keys: Ints, among: Masks) -> list[tuple[int, Ints]]:
    """Each distinct key at the chosen positions, with those of them that hold it."""
    chosen = np.flatnonzero(among)
    order = chosen[keys[chosen].argsort(kind="stable")]
    found, starts = np.unique(keys[order], return_index=True)
    return list(zip(found.tolist(), np.split(order, starts)[1:], strict=True))
