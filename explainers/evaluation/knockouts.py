"""The model's output when only some parts are kept, for any kind of input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.capabilities import Capability
from explainers.evaluation.rankings import PartIndex
from explainers.game.game import Game
from explainers.maskers.base import Masker
from explainers.maskers.sampling import fingerprints, uniforms
from explainers.maskers.table import TableMasker

_REFERENCE_ROWS = 100
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Knockouts:
    """`output` takes a mask for each input, and returns the explained class's output."""

    parts: PartIndex
    output: Callable[[Masks], Floats]


def part_index(masker: Masker) -> PartIndex:
    return PartIndex(masker.parts, masker.unit)


def knockouts(game: Game[Any], parts: PartIndex | None = None) -> Knockouts:
    """The parts are the masker's own by default, so all copies of a word are hidden together."""
    if Capability.ROWS in game.masker.capabilities:
        return _of_table(game)
    index = parts or part_index(game.masker)

    def output(kept: Masks) -> Floats:
        return game.evaluate(kept[:, index.of_position], game.masker.positional).probability

    return Knockouts(index, output)


def _of_table(game: Game[TableMasker]) -> Knockouts:
    """A removed column takes its values from reference rows, the same ones for all methods."""
    row, data = game.masker.row, game.masker.table.values
    others = data[
        uniforms(game.own_seed(0), "knock-outs", len(data), 1)[:, 0].argsort()[:_REFERENCE_ROWS]
    ]
    block = max(1, _CELLS_AT_ONCE // others.size)

    def means(kept: Masks) -> Floats:
        rows = np.where(kept[:, None], row.values, others).reshape(-1, row.size)
        return np.asarray(game.evaluate_rows(rows).probability.reshape(len(kept), -1).mean(axis=1))

    def output(kept: Masks) -> Floats:
        _, first, copy = np.unique(fingerprints(kept), return_index=True, return_inverse=True)
        blocks = [means(kept[first[at : at + block]]) for at in range(0, len(first), block)]
        return np.concatenate(blocks)[copy]

    return Knockouts(part_index(game.masker), output)
