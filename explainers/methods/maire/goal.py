"""What a box must achieve on the search rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats, Masks
from explainers.maskers.boxes import Box, hits_needed
from explainers.maskers.table import Row


@dataclass(frozen=True)
class BoxGoal:
    """`same_class` says which search rows have the instance's class.

    The precision must pass the threshold by `margin` standard errors of its gap to the precision
    on the unseen rows. A box that is tuned to the threshold itself falls short there half the time.
    """

    row: Row
    same_class: Masks
    threshold: float
    margin: float
    longest: int

    def merit(self, n_inside: ArrayLike, n_same_class: ArrayLike) -> Floats:
        """A precise box scores its number of rows. Any other scores just under its precision."""
        n, k = np.asarray(n_inside, dtype=float), np.asarray(n_same_class, dtype=float)
        needed = hits_needed(n, self.threshold, self.margin, self.row.table)
        return np.where((k >= needed - 1e-9) & (n > 0), n, k / (n + 2))

    def merit_of(self, box: Box) -> float:
        inside = box.holds(self.row.table.by_column)
        return float(
            self.merit(np.count_nonzero(inside), np.count_nonzero(inside & self.same_class))
        )
