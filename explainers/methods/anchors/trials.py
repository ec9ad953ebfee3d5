"""Experiments on an anchor: perturb everything else, and see whether the class survives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.subsets import every_mask
from explainers.inputs.masks import coin_masks, row_draws
from explainers.inputs.view import View
from explainers.methods.thrift import POOL, is_thrifty
from explainers.models.mask_scorer import MaskScorer

Anchor = Sequence[int]

_ESTIMATE_SAMPLES = 200
_THRIFTY_STEP = 16


@dataclass(frozen=True)
class Batch:
    masks: Masks
    hits: Masks
    margins: Floats


class Trials(ABC):
    """An anchor is a list of indices among `size` conditions: words, or ranges of columns."""

    # Smaller batches are not worth a call to the model.
    fewest_samples = 0
    is_thrifty = False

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

    def hits_until(self, anchor: Anchor, purpose: str, n: int, most_misses: float) -> Masks:
        """The hits of n samples. A thrifty run stops once they hold too many misses."""
        step = _THRIFTY_STEP if self.is_thrifty else n
        hits = np.empty(0, dtype=bool)
        while len(hits) < n and np.count_nonzero(~hits) <= most_misses:
            batch = self.sample(anchor, purpose, min(n, len(hits) + step), len(hits))
            hits = np.concatenate([hits, batch.hits])
        return hits

    def exact_precision(self, anchor: Anchor, calls: int) -> float | None:
        """The precision, if it can be known exactly within this many calls."""
        return None


class MaskTrials(Trials):
    """On words or superpixels. With few `n_samples`, searches read the pool and take less of it."""

    def __init__(self, scorer: MaskScorer, view: View, seed: int, n_samples: int) -> None:
        super().__init__(view.size, seed)
        self.scorer = scorer
        self.view = view
        self.is_thrifty = is_thrifty(n_samples)
        self.estimate_samples = max(8, n_samples // 4) if self.is_thrifty else _ESTIMATE_SAMPLES
        self.estimates: dict[frozenset[int], float] = {}

    def coins(self, purpose: str, n: int) -> Masks:
        return coin_masks(self.seed, purpose, n, self.size, self.view.keep)

    def stream(self, purpose: str) -> str:
        """The stream for one step of a search. No certificate may come from it."""
        return POOL if self.is_thrifty else purpose

    def run(self, masks: Masks, purpose: str, start: int = 0) -> Batch:
        draws = None
        if self.view.is_random:
            draws = row_draws(self.seed, purpose, start + len(masks))[start:]
        scored = self.scorer.score(self.view, masks, draws)
        intact = self.view.intact(masks, draws)
        return Batch(intact, scored.predicted == self.scorer.predicted, scored.margin)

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
            coins = self.coins(self.stream("estimates"), self.estimate_samples)
            masks = np.repeat(coins[None], len(new), axis=0)
            for some, anchor in zip(masks, new, strict=True):
                some[:, anchor] = True
            hits = self.run(masks.reshape(-1, self.size), "estimates").hits
            rates = hits.reshape(len(new), -1).mean(axis=1).tolist()
            self.estimates.update(zip(map(frozenset, new), rates, strict=True))
        return [self.estimates[frozenset(anchor)] for anchor in anchors]
