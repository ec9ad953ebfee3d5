"""The samples behind one part's weight, to show what that weight is an average of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.capabilities import Capability
from explainers.core.errors import NoTheory
from explainers.core.progress import Progress, silent
from explainers.game.bins import bins_of
from explainers.game.game import Game
from explainers.game.problem import Problem
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import TableMasker


@dataclass(frozen=True)
class Contributions:
    """For each random order: how many parts came before this one, and what it then added."""

    n_before: Ints
    gains: Floats

    @property
    def error(self) -> float:
        """A cautious standard error of the mean gain, which estimates the Shapley value."""
        return float(self.gains.std(ddof=1) / np.sqrt(len(self.gains)))


@dataclass(frozen=True)
class ColumnSamples:
    """LIME's samples of a table: one column's values, the outputs and the kernel's weights."""

    values: Floats
    outputs: Floats
    weights: Floats
    in_own_bin: Masks

    def means(self) -> tuple[float, float]:
        """The weighted mean output in the row's bin, and outside it. Their gap is the weight."""
        inside, outside = (
            float(np.average(self.outputs[side], weights=self.weights[side]))
            for side in (self.in_own_bin, ~self.in_own_bin)
        )
        return inside, outside


def contributions(
    problem: Problem[Any], part: int, scale: str, n: int, seed: int, progress: Progress = silent
) -> Contributions:
    """What the part adds in n random orders. On a table, each starts from a reference row."""
    game, masker = Game(problem, progress), problem.masker
    numbers = uniforms(seed, "orders", n, masker.size)
    # The part comes at each position equally often, since a rare position can matter most.
    n_before = ((np.arange(n) + numbers[:, part]) * masker.size / n).astype(np.intp)
    numbers[:, part] = np.inf
    before = numbers.argsort(axis=1).argsort(axis=1) < n_before[:, None]
    masks = np.concatenate([before, before | (np.arange(masker.size) == part)])
    if problem.supports(Capability.ROWS):
        data = masker.table.values
        starts = data[(uniforms(seed, "starts", n, 1)[:, 0] * len(data)).astype(np.intp)]
        outputs = game.evaluate_rows(np.where(masks, masker.row.values, np.tile(starts, (2, 1))))
    else:
        outputs = game.evaluate(masks)
    without, with_part = outputs.on(scale).reshape(2, n)
    return Contributions(before.sum(axis=1), with_part - without)


def column_samples(
    problem: Problem[TableMasker],
    column: int,
    settings: dict[str, Any],
    n: int,
    seed: int,
    progress: Progress = silent,
) -> ColumnSamples:
    """n rows, drawn and weighted as LIME does with these settings."""
    row = problem.masker.row
    rows, in_own_bin = np.empty((n, row.size)), np.empty((n, row.size), dtype=bool)
    for j in range(row.size):
        bins = bins_of(row, j, settings["bins"])
        drawn, rows[:, j] = bins.draw(uniforms(seed, f"shown column {j}", n, 2))
        in_own_bin[:, j] = drawn == bins.own
    if len(np.unique(in_own_bin[:, column])) < 2:
        where = "inside" if in_own_bin[0, column] else "outside"
        raise NoTheory(
            f"All {n:,} samples fall {where} this row's bin, so there is no gap to show."
        )
    outputs = Game(problem, progress).evaluate_rows(rows).on(settings["scale"])
    weights = np.exp(-0.5 * (~in_own_bin).mean(axis=1) / settings["bandwidth"] ** 2)
    return ColumnSamples(rows[:, column], outputs, weights, in_own_bin[:, column])
