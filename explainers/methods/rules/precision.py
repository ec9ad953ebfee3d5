"""Estimating an anchor's precision: perturb everything else, and see whether the class stays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Masks
from explainers.core.bounds import without_rounding_error
from explainers.core.results import Explanation
from explainers.core.subsets import every_mask
from explainers.game.game import Game
from explainers.game.samplers import SHARED_STREAM, Perturbation
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks, row_draws
from explainers.methods.base import is_low_budget

Anchor = Sequence[int]

_ESTIMATE_SAMPLES = 200
_LOW_BUDGET_STEP = 16


@dataclass(frozen=True)
class Batch:
    """Evaluated samples. Enumerated masks have `probabilities`; drawn ones all count the same."""

    masks: Masks
    same_class: Masks
    margins: Floats
    probabilities: Floats | None = None

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.masks)) if self.probabilities is None else self.probabilities

    @property
    def precision(self) -> float:
        weights = self.weights
        return float(without_rounding_error(weights[self.same_class].sum() / weights.sum()))


class PrecisionEstimator(ABC):
    """An anchor is a list of indices among `size` conditions: words, or ranges of columns."""

    def __init__(self, size: int, seed: int) -> None:
        self.size = size
        self.seed = seed

    @abstractmethod
    def random_masks(self, purpose: str, n: int) -> Masks:
        """`n` masks of the stream for `purpose`, in which the caller marks an anchor."""

    @abstractmethod
    def run(self, masks: Masks, purpose: str, start: int = 0) -> Batch:
        """Evaluate masks that start at row `start` of the stream for `purpose`.

        The batch's masks say which conditions each sample meets, whether forced or by chance.
        """


class MaskPrecision(PrecisionEstimator):
    """On words or superpixels. In low-budget mode, searches share one set of random masks."""

    def __init__(
        self, game: Game[Masker], perturbation: Perturbation, seed: int, n_samples: int
    ) -> None:
        super().__init__(perturbation.masker.size, seed)
        self.game = game
        self.masker, self.keep = perturbation
        self.is_low_budget = is_low_budget(n_samples)
        self.estimate_samples = (
            max(min(8, n_samples // 2), n_samples // 4) if self.is_low_budget else _ESTIMATE_SAMPLES
        )
        self.estimates: dict[frozenset[int], float] = {}

    def random_masks(self, purpose: str, n: int) -> Masks:
        return bernoulli_masks(self.seed, purpose, n, self.size, self.keep)

    def stream(self, purpose: str) -> str:
        """The stream for one step of a search. No certificate may come from it."""
        return SHARED_STREAM if self.is_low_budget else purpose

    def run(self, masks: Masks, purpose: str, start: int = 0) -> Batch:
        draws = None
        if self.masker.is_random:
            draws = row_draws(self.seed, purpose, start + len(masks))[start:]
        scored = self.game.evaluate(masks, self.masker, draws)
        intact = self.masker.intact(masks, draws)
        return Batch(intact, self.game.output.holds(scored), scored.margin)

    def sample(self, anchor: Anchor, purpose: str, stop: int, start: int = 0) -> Batch:
        masks = self.random_masks(purpose, stop)[start:]
        masks[:, anchor] = True
        return self.run(masks, purpose, start)

    def sample_until(self, anchor: Anchor, purpose: str, n: int, most_misses: float) -> Masks:
        """Which of n samples keep the class. A low-budget run stops once too many have lost it."""
        step = _LOW_BUDGET_STEP if self.is_low_budget else n
        same_class = np.empty(0, dtype=bool)
        while len(same_class) < n and np.count_nonzero(~same_class) <= most_misses:
            batch = self.sample(anchor, purpose, min(n, len(same_class) + step), len(same_class))
            same_class = np.concatenate([same_class, batch.same_class])
        return same_class

    def exact_precision(self, anchor: Anchor, calls: int) -> float | None:
        """The precision, if enumeration can give it within this many calls."""
        return self.enumerate(anchor).precision if self.can_enumerate(anchor, calls) else None

    def can_enumerate(self, anchor: Anchor, calls: int) -> bool:
        free = self.size - len(anchor)
        return free == 0 or (not self.masker.is_random and free < calls.bit_length())

    def enumerate(self, anchor: Anchor) -> Batch:
        """Every mask that keeps the anchor, once each."""
        free = np.ones(self.size, dtype=bool)
        free[list(anchor)] = False
        patterns = every_mask(int(free.sum()))
        masks = np.ones((len(patterns), self.size), dtype=bool)
        masks[:, free] = patterns
        probabilities = np.ones(1)
        for keep in np.broadcast_to(self.keep, self.size)[free]:
            probabilities = np.concatenate([probabilities * (1 - keep), probabilities * keep])
        return replace(self.run(masks, "enumeration"), probabilities=probabilities)

    def estimate(self, anchors: Sequence[Anchor]) -> list[float]:
        """Rough precisions. New ones share their masks, so that differences are less noisy."""
        new = [anchor for anchor in anchors if frozenset(anchor) not in self.estimates]
        if new:
            random_masks = self.random_masks(self.stream("estimates"), self.estimate_samples)
            masks = np.repeat(random_masks[None], len(new), axis=0)
            for some, anchor in zip(masks, new, strict=True):
                some[:, anchor] = True
            same_class = self.run(masks.reshape(-1, self.size), "estimates").same_class
            rates = same_class.reshape(len(new), -1).mean(axis=1).tolist()
            self.estimates.update(zip(map(frozenset, new), rates, strict=True))
        return [self.estimates[frozenset(anchor)] for anchor in anchors]


# How much each position helps the class, learned from the search's own samples.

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


# The stricter question to ask when the empty rule is the answer.

# Half of a long document nearly always gets the class of the whole. With 95% of it hidden, the
# rule usually needs a word or two (see docs/figures.md).
_STRICTER = (0.95, 0.99)


def stricter_perturb_probability(found: Explanation) -> float | None:
    """The `perturb_probability` to offer in place of the one that gave an empty rule.

    None if the rule is not empty, has no such setting (as on a table), or is at the strictest.
    """
    used = found.provenance.settings.get("perturb_probability")
    if found.rule is None or found.rule.parts or used is None:
        return None
    return next((value for value in _STRICTER if value > used), None)
