"""Experiments on a table's anchors: rows of the data, made to meet the rule."""

from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.inputs.boxes import Box, Face, perturbed_rows
from explainers.inputs.masks import row_draws
from explainers.methods.anchors.trials import Anchor, Batch, Trials
from explainers.models.table_scorer import TableScorer


class TableTrials(Trials):
    """An anchor is a list of indices into `faces`."""

    fewest_samples = 500

    def __init__(self, scorer: TableScorer, faces: Sequence[Face], seed: int) -> None:
        super().__init__(len(faces), seed)
        self.scorer = scorer
        self.faces = faces

    def box(self, anchor: Anchor) -> Box:
        return Box.of(self.faces[index] for index in anchor)

    def coins(self, purpose: str, n: int) -> Masks:
        return np.zeros((n, self.size), dtype=bool)

    def run(self, masks: Masks, purpose: str, start: int = 0) -> Batch:
        draws = row_draws(self.seed, purpose, start + len(masks))[start:]
        starts = [0, *(np.flatnonzero((masks[1:] != masks[:-1]).any(axis=1)) + 1).tolist()]
        rows = np.concatenate(
            [
                perturbed_rows(self.scorer.row, self.box(np.flatnonzero(masks[at]).tolist()), some)
                for at, some in zip(starts, np.split(draws, starts[1:]), strict=True)
            ]
        )
        scored = self.scorer.score(rows)
        met = np.array([face.holds(rows[:, face.column]) for face in self.faces], dtype=bool)
        return Batch(
            met.reshape(self.size, len(rows)).T,
            scored.predicted == self.scorer.predicted,
            scored.margin,
        )


def try_boxes(
    scorer: TableScorer, boxes: Sequence[Box], seed: int, purpose: str, n: int
) -> tuple[Floats, Floats]:
    """Each box's rough precision and mean margin. They share their rows, and so their luck."""
    draws = row_draws(seed, purpose, n)
    scored = scorer.score(np.concatenate([perturbed_rows(scorer.row, box, draws) for box in boxes]))
    hits = scored.predicted == scorer.predicted
    return hits.reshape(-1, n).mean(axis=1), scored.margin.reshape(-1, n).mean(axis=1)
