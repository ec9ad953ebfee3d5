"""How a file writes what can be read in two ways: its decimal mark, and the order of its dates.

A column settles the question if any of its values can be read in one way only. Failing that,
the other columns may.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.data.files.dates import may_be_swapped, read_dates
from explainers.data.files.grid import Cell
from explainers.data.files.numbers import has_mark, read_numbers
from explainers.data.files.options import DATE_ORDERS, DECIMALS

_BATCH = 200


@dataclass(frozen=True)
class Habit:
    ways: Sequence[str]
    concerns: Callable[[Cell], bool]
    read: Callable[[Sequence[Cell], Any], Floats]

    def evidence(self, cells: Iterable[Cell]) -> "Evidence":
        """Goes through the cells only until one of them settles it."""
        concerned = filter(self.concerns, cells)
        proofs: dict[str, Cell] = {}
        doubt = None
        while not proofs and (batch := list(itertools.islice(concerned, _BATCH))):
            first, second = (self.read(batch, way) for way in self.ways)
            for way, one, other in zip(self.ways, (first, second), (second, first), strict=True):
                if (only := np.isnan(other) > np.isnan(one)).any():
                    proofs[way] = batch[only.argmax()]
            differing = np.flatnonzero(np.abs(first - second) > 0)
            doubt = batch[differing[0]] if doubt is None and len(differing) else doubt
        return Evidence(proofs, doubt)


@dataclass(frozen=True)
class Evidence:
    """For each way, a cell that only it can read; and a cell that the two read differently."""

    proofs: dict[str, Cell]
    doubt: Cell | None


DECIMAL_MARK = Habit(DECIMALS, has_mark, read_numbers)
DATE_ORDER = Habit(DATE_ORDERS, may_be_swapped, read_dates)
