"""The model's output when only some units are left, for any kind of input."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.evaluation.rankings import PartIndex
from explainers.maskers.sampling import fingerprints, uniforms
from explainers.models.mask_scorer import MaskScorer
from explainers.models.scorer import Scorer
from explainers.models.table_scorer import TableScorer

_REFERENCE_ROWS = 100
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Knockouts:
    """`output` takes one row of kept units for each input, and gives the explained class's."""

    units: PartIndex
    output: Callable[[Masks], Floats]


def knockouts(scorer: Scorer) -> Knockouts:
    if isinstance(scorer, TableScorer):
        return _of_table(scorer)
    assert isinstance(scorer, MaskScorer)
    return _of_masks(scorer)


def _of_masks(scorer: MaskScorer) -> Knockouts:
    """All copies of a word are masked together."""
    units = PartIndex(scorer.deleting.parts, scorer.deleting.unit)

    def output(kept: Masks) -> Floats:
        return np.asarray(scorer.score(scorer.masking, kept[:, units.of_position]).probability)

    return Knockouts(units, output)


def _of_table(scorer: TableScorer) -> Knockouts:
    """A column that is gone takes its values from reference rows, the same ones for all methods."""
    row, data = scorer.row, scorer.table.values
    others = data[uniforms(0, "knock-outs", len(data), 1)[:, 0].argsort()[:_REFERENCE_ROWS]]
    block = max(1, _CELLS_AT_ONCE // others.size)

    def means(kept: Masks) -> Floats:
        rows = np.where(kept[:, None], row.values, others).reshape(-1, row.size)
        return np.asarray(scorer.score(rows).probability.reshape(len(kept), -1).mean(axis=1))

    def output(kept: Masks) -> Floats:
        _, first, copy = np.unique(fingerprints(kept), return_index=True, return_inverse=True)
        blocks = [means(kept[first[at : at + block]]) for at in range(0, len(first), block)]
        return np.concatenate(blocks)[copy]

    return Knockouts(PartIndex(row.parts, "column"), output)
