"""Experiments on an anchor: perturb everything else, and see whether the class survives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.subsets import every_mask
from explainers.inputs.masks import coin_masks, row_draws
from explainers.inputs.text import TextView
from explainers.models.text_scorer import TextScorer

Anchor = Sequence[int]

ESTIMATE_SAMPLES = 200


@dataclass(frozen=True)
class Batch:
    masks: Masks
    hits: Masks
    margins: Floats


class Trials(ABC):
    """An anchor is a list of indices among `size` conditions: words, or ranges of columns."""

    # Smaller batches are not worth a call to the model.
    fewest_samples = 0

    def __init__(self, size: int, seed: int) -> None:
        self.size = size
        self.seed = seed

    @abstractmethod
    def coins(self, purpose: str, n: int) -> Masks:
        """Rows in which to mark the conditions that are forced."""

    @abstractmethod
    def run(self, masks: Masks, purpose: str, start: int = 0) -> Batch:
        """Score masks that stand at rows `start` onwards of the stream for `purpose`.

        The batch's masks say which conditions each sample meets, whether forced or by chance.
        """

    def sample(self, anchor: Anchor, purpose: str, stop: int, start: int = 0) -> Batch:
        masks = self.coins(purpose, stop)[start:]
        masks[:, anchor] = True
        return self.run(masks, purpose, start)

    def exact_precision(self, anchor: Anchor, calls: int) -> float | None:
        """The precision, if it can be known exactly within this many calls."""
        return None


class TextTrials(Trials):
    def __init__(self, scorer: TextScorer, view: TextView, seed: int) -> None:
        super().__init__(view.size, seed)
        self.scorer = scorer
        self.view = view
        self.estimates: dict[frozenset[int], float] = {}

    def coins(self, purpose: str, n: int) -> Masks:
        return coin_masks(self.seed, purpose, n, self.size)

    def run(self, masks: Masks, purpose: str, start: int = 0) -> Batch:
        draws = None
        if self.view.is_random:
            draws = row_draws(self.seed, purpose, start + len(masks))[start:]
        scored = self.scorer.score(self.view, masks, draws)
        return Batch(masks, scored.predicted == self.scorer.predicted, scored.margin)

    def exact_precision(self, anchor: Anchor, calls: int) -> float | None:
        return (
            float(self.enumerate(anchor).hits.mean()) if self.can_enumerate(anchor, calls) else None
        )

    def can_enumerate(self, anchor: Anchor, calls: int) -> bool:
        free = self.size - len(anchor)
        return free == 0 or (not self.view.is_random and free < calls.bit_length())

    def enumerate(self, anchor: Anchor) -> Batch:
        """Every mask that keeps the anchor, once each."""
        free = np.ones(self.size, dtype=bool)
        free[list(anchor)] = False
        patterns = every_mask(int(free.sum()))
        masks = np.ones((len(patterns), self.size), dtype=bool)
        masks[:, free] = patterns
        return self.run(masks, "enumeration")

    def estimate(self, anchors: Sequence[Anchor]) -> list[float]:
        """Rough precisions. New ones share their coins, so that differences are less noisy."""
        new = [anchor for anchor in anchors if frozenset(anchor) not in self.estimates]
        if new:
            masks = np.repeat(self.coins("estimates", ESTIMATE_SAMPLES)[None], len(new), axis=0)
            for some, anchor in zip(masks, new, strict=True):
                some[:, anchor] = True
            hits = self.run(masks.reshape(-1, self.size), "estimates").hits
            rates = hits.reshape(len(new), -1).mean(axis=1).tolist()
            self.estimates.update(zip(map(frozenset, new), rates, strict=True))
        return [self.estimates[frozenset(anchor)] for anchor in anchors]
