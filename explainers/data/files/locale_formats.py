"""The formats that depend on a file's locale: the decimal mark, and the order of day and month.

A column's format is known if any of its values is valid in only one variant. Otherwise the
other columns may decide it.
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
class LocaleFormat:
    """A format with two variants. `applies_to` says whether a cell could depend on the variant."""

    variants: Sequence[str]
    applies_to: Callable[[Cell], bool]
    read: Callable[[Sequence[Cell], Any], Floats]

    def evidence(self, cells: Iterable[Cell]) -> "FormatEvidence":
        """Scan the cells, stopping once one is valid in only one variant."""
        relevant = filter(self.applies_to, cells)
        proofs: dict[str, Cell] = {}
        ambiguous_cell = None
        while not proofs and (batch := list(itertools.islice(relevant, _BATCH))):
            first, second = (self.read(batch, variant) for variant in self.variants)
            for variant, one, other in zip(
                self.variants, (first, second), (second, first), strict=True
            ):
                if (only := np.isnan(other) > np.isnan(one)).any():
                    proofs[variant] = batch[only.argmax()]
            differing = np.flatnonzero(np.abs(first - second) > 0)
            ambiguous_cell = (
                batch[differing[0]] if ambiguous_cell is None and len(differing) else ambiguous_cell
            )
        return FormatEvidence(proofs, ambiguous_cell)


@dataclass(frozen=True)
class FormatEvidence:
    """`proofs` has, by variant, a cell valid only in it. `ambiguous_cell` has two readings."""

    proofs: dict[str, Cell]
    ambiguous_cell: Cell | None


DECIMAL_MARK = LocaleFormat(DECIMALS, has_mark, read_numbers)
DATE_ORDER = LocaleFormat(DATE_ORDERS, may_be_swapped, read_dates)
