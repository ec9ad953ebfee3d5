"""The model's output when only some parts are kept, for any kind of input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.capabilities import Capability
from explainers.evaluation.rankings import PartIndex
from explainers.game.game import Game
from explainers.maskers.base import Masker
from explainers.maskers.sampling import fingerprints, uniforms
from explainers.maskers.table import TableMasker

_CELLS_AT_ONCE = 1 << 22


class Effort(NamedTuple):
    """How finely scores are measured: random orders, rows that hide a column, and curves."""

    orders: int
    rows: int
    has_curves: bool = True


# The first is for a fast model and the second for a slow one. The others are for a cap on calls.
EFFORTS = (Effort(20, 100), Effort(3, 20), Effort(1, 5), Effort(1, 5, False), Effort(1, 1, False))


@dataclass(frozen=True)
class Knockouts:
    """`output` takes a mask for each input, and returns the explained class's output."""

    parts: PartIndex
    output: Callable[[Masks], Floats]


def part_index(masker: Masker) -> PartIndex:
    return PartIndex(masker.parts, masker.unit)


def knockouts(
    game: Game[Any], parts: PartIndex | None = None, n_rows: int = EFFORTS[0].rows
) -> Knockouts:
    """The parts are the masker's own by default, so all copies of a word are hidden together."""
    if Capability.ROWS in game.masker.capabilities:
        return _of_table(game, n_rows)
    index = parts or part_index(game.masker)

    def output(kept: Masks) -> Floats:
        masks = kept[:, index.of_position]
        values, shares = game.on_background(masks, game.masker.positional, n_rows)
        return np.asarray(values.probability @ shares)

    return Knockouts(index, output)


def calls_of(measure: Callable[[Knockouts], object], game: Game[Any], effort: Effort) -> int:
    """The most model calls that a measurement can take, from a run that makes none."""
    asked = []

    def count(kept: Masks) -> Floats:
        asked.append(np.unique(fingerprints(kept)))
        return np.zeros(len(kept))

    measure(Knockouts(part_index(game.masker), count))
    if Capability.ROWS in game.masker.capabilities:
        return effort.rows * sum(map(len, asked))
    return len(np.unique(np.concatenate(asked))) * len(game.masker.background(effort.rows).draws)


def _of_table(game: Game[TableMasker], n_rows: int) -> Knockouts:
    """A removed column takes its values from reference rows, the same ones for all methods."""
    row, data = game.masker.row, game.masker.table.values
    others = data[uniforms(game.own_seed(0), "knock-outs", len(data), 1)[:, 0].argsort()[:n_rows]]
    block = max(1, _CELLS_AT_ONCE // others.size)

    def means(kept: Masks) -> Floats:
        rows = row.mixed_with(others, kept)
        return np.asarray(game.evaluate_rows(rows).probability.reshape(len(kept), -1).mean(axis=1))

    def output(kept: Masks) -> Floats:
        _, first, copy = np.unique(fingerprints(kept), return_index=True, return_inverse=True)
        blocks = [means(kept[first[at : at + block]]) for at in range(0, len(first), block)]
        return np.concatenate(blocks)[copy]

    return Knockouts(part_index(game.masker), output)
