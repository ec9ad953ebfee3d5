"""Which column of a table each of a pipeline's features comes from, found by probing the pipeline.

Once every feature is known to depend on one column, a single batch can try values in all the
columns at once. The work then grows with the number of columns, and not with its square.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.models.structure.pipelines import Unreadable

# From encoded rows to the last step's features, with a row for each.
Transform: TypeAlias = Callable[[Floats], Floats]

_BATCH_CELLS = 1 << 21
_MOST_CELLS = 500_000_000
_FEWEST_TRIALS = 64
_MIXES = "a step of its pipeline mixes columns"


@dataclass(frozen=True)
class ColumnMap:
    """`columns` names each feature's column. `base` is one row, and `base_features` its features.

    A feature that never changed is `is_constant`, and is filed under column 0. `witnesses` are
    rows among which every other feature changes.
    """

    columns: Ints
    is_constant: Masks
    base: Floats
    base_features: Floats
    witnesses: Floats

    def covers(self, features: Floats) -> bool:
        """Whether these rows of features change only features whose column is known."""
        constant = self.is_constant
        return not differs(features[:, constant], self.base_features[constant]).any()

    def batches(self, n_rows: int) -> Iterator[slice]:
        return _batches(n_rows, len(self.base) + len(self.columns))

    def side_by_side(self, values: Sequence[Floats]) -> Iterator[Floats]:
        """Batches of rows. Row i holds the i-th of each column's values, or else the base's."""
        for batch in self.batches(max(map(len, values))):
            rows = np.tile(self.base, (batch.stop - batch.start, 1))
            for j, column in enumerate(values):
                rows[: len(column[batch]), j] = column[batch]
            yield rows


def map_columns(transform: Transform, rows: Floats, *, is_trusted: bool) -> ColumnMap:
    """Raises `Unreadable` if, on these rows, a feature depends on more than one column.

    The columns are halved by each bit of their numbers. A feature must follow one half and ignore
    the other, and the halves that it follows spell out its column. Steps that are known to treat
    columns separately are `is_trusted`, and need fewer trial rows.
    """
    base, d = rows[0], rows.shape[1]
    base_features = transform(rows[:1])[0]
    width = d + len(base_features)
    if len(rows) * width > _MOST_CELLS:
        raise Unreadable(f"its {len(base_features):,} features are too many for so many rows")
    first_change = np.full(len(base_features), -1)
    for batch in _batches(len(rows), width):
        changed = differs(transform(rows[batch]), base_features)
        is_new = changed.any(axis=0) & (first_change < 0)
        first_change[is_new] = batch.start + changed[:, is_new].argmax(axis=0)
        if (first_change >= 0).all():
            break
    is_constant = first_change < 0
    witnesses = np.union1d(first_change[~is_constant], (rows == np.inf).argmax(axis=0))
    n_trials = _FEWEST_TRIALS if is_trusted else max(_FEWEST_TRIALS, _BATCH_CELLS // width)
    trials = rows[np.union1d(witnesses, np.arange(min(n_trials, len(rows))))]

    n_bits = (d - 1).bit_length()
    follows = np.ones((n_bits, 2, len(base_features)), dtype=bool)
    for batch in _batches(len(trials), 2 * width):
        whole = transform(trials[batch])
        for bit in range(n_bits):
            halves = [np.where(np.arange(d) >> bit & 1 == s, trials[batch], base) for s in (0, 1)]
            seen = transform(np.vstack(halves)).reshape(2, *whole.shape)
            follows[bit] &= ~(differs(seen, whole) | differs(seen[::-1], base_features)).any(axis=1)
    columns = np.where(is_constant, 0, (1 << np.arange(n_bits)) @ follows[:, 1])
    if not follows.any(axis=1).all() or (columns >= d).any():
        raise Unreadable(_MIXES)
    return ColumnMap(columns, is_constant, base.copy(), base_features.copy(), rows[witnesses])


def differs(a: Floats, b: Floats) -> Masks:
    """Like `a != b`, except that NaN equals NaN."""
    return np.asarray((a != b) & ~(np.isnan(a) & np.isnan(b)))


def _batches(n_rows: int, width: int) -> Iterator[slice]:
    size = max(1, _BATCH_CELLS // width)
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
