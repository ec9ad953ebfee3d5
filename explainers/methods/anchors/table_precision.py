"""The precision of a table's anchors as a search estimates it, on perturbed search rows."""

from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.game.game import Game
from explainers.maskers.boxes import Box, Interval
from explainers.maskers.perturbed_rows import perturb_search_rows
from explainers.maskers.sampling import row_draws
from explainers.maskers.table import TableMasker
from explainers.methods.rules.precision import Anchor, Batch, PrecisionEstimator


class TablePrecision(PrecisionEstimator):
    """An anchor is a list of indices into `intervals`."""

    def __init__(self, game: Game[TableMasker], intervals: Sequence[Interval], seed: int) -> None:
        super().__init__(len(intervals), seed)
        self.game = game
        self.intervals = intervals

    def box(self, anchor: Anchor) -> Box:
        return Box.of(self.intervals[index] for index in anchor)

    def random_masks(self, purpose: str, n: int) -> Masks:
        return np.zeros((n, self.size), dtype=bool)

    def run(self, masks: Masks, purpose: str, start: int = 0) -> Batch:
        draws = row_draws(self.seed, purpose, start + len(masks))[start:]
        starts = [0, *(np.flatnonzero((masks[1:] != masks[:-1]).any(axis=1)) + 1).tolist()]
        rows = np.concatenate(
            [
                perturb_search_rows(
                    self.game.masker.row, self.box(np.flatnonzero(masks[at]).tolist()), some
                )
                for at, some in zip(starts, np.split(draws, starts[1:]), strict=True)
            ]
        )
        scored = self.game.evaluate_rows(rows)
        met = np.array(
            [interval.holds(rows[:, interval.column]) for interval in self.intervals], dtype=bool
        )
        return Batch(
            met.reshape(self.size, len(rows)).T,
            self.game.output.holds(scored),
            scored.margin,
        )


def try_boxes(
    game: Game[TableMasker], boxes: Sequence[Box], seed: int, purpose: str, n: int
) -> tuple[Floats, Floats]:
    """Each box's rough precision and mean margin. Shared rows make them easier to compare."""
    draws = row_draws(seed, purpose, n)
    scored = game.evaluate_rows(
        np.concatenate([perturb_search_rows(game.masker.row, box, draws) for box in boxes])
    )
    same_class = game.output.holds(scored)
    return same_class.reshape(-1, n).mean(axis=1), scored.margin.reshape(-1, n).mean(axis=1)
