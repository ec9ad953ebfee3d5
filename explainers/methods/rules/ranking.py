"""How much each position helps the class, learned from the search's own samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats
from explainers.methods.rules.precision import Batch, MaskPrecision

_RIDGE = 1.0
_KNOCK_OUT_BLOCK = 1024
_LATEST_BATCHES = 8
_FEWEST_INFORMATIVE_SAMPLES = 30


class MarginRegression:
    """A ridge regression of the model's margin on the masks, with single knock-outs as its prior.

    A knock-out hides one position alone. Knock-outs find the words of a conjunction that no random
    sample meets, and rank a long text that has more positions than the search has samples.
    """

    def __init__(self, estimator: MaskPrecision) -> None:
        self._estimator = estimator
        self._batches: list[Batch] = []
        self._knock_outs: Floats | None = None

    def add(self, batch: Batch) -> None:
        self._batches = [*self._batches, batch][-_LATEST_BATCHES:]

    def effects(self) -> Floats:
        """The change in margin when each position is kept rather than perturbed."""
        if self._knock_outs is None:
            self._knock_outs = self._knock_out_each()
        prior = self._knock_outs
        informative = sum(_n_unusual(batch.margins) for batch in self._batches)
        if informative < _FEWEST_INFORMATIVE_SAMPLES and prior.any():
            return prior.copy()
        # Centring each batch separately removes what its own anchor contributes.
        design = np.concatenate([_centred(b.masks.view(np.uint8)) for b in self._batches])
        margins = np.concatenate([_centred(b.margins) for b in self._batches])
        guess = design @ prior
        scale = max(guess @ margins / max(guess @ guess, 1e-300), 1e-9)
        return np.asarray(scale * prior + _ridge(design, margins - scale * guess))

    def _knock_out_each(self) -> Floats:
        size = self._estimator.size
        margins = []
        for start in range(0, size, _KNOCK_OUT_BLOCK):
            masks = ~np.eye(min(_KNOCK_OUT_BLOCK, size - start), size, start, dtype=bool)
            margins.append(self._estimator.run(masks, "knock-outs", start).margins)
        return np.asarray(self._estimator.game.original.margin[0] - np.concatenate(margins))


def _centred(rows: NDArray[Any]) -> Floats:
    numbers = rows.astype(float)
    numbers -= np.ones(len(rows)) @ numbers / len(rows)
    return numbers


def _n_unusual(margins: Floats) -> int:
    middle = len(margins) // 2
    return int(np.count_nonzero(margins != np.partition(margins, middle)[middle]))


def _ridge(design: Floats, targets: Floats) -> Floats:
    """Ridge slopes, through whichever of the two equivalent systems is smaller."""
    rows, columns = design.shape
    if columns <= rows:
        return np.linalg.solve(design.T @ design + _RIDGE * np.eye(columns), targets @ design)
    return np.linalg.solve(design @ design.T + _RIDGE * np.eye(rows), targets) @ design
