"""FRED's perturbed instances, and each position's drop as estimated from them."""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks, row_draws
from explainers.methods import regression

# A regression needs several samples per position to be more accurate than plain means.
_SAMPLES_PER_POSITION = 4


@dataclass(frozen=True)
class Perturber:
    """How instances are perturbed, and which output is explained."""

    game: Game[Masker]
    masker: Masker
    keep: float
    scale: str
    seed: int
    is_low_budget: bool = False

    def sample(self, purpose: str, n: int) -> "Sample":
        masks = bernoulli_masks(self.seed, purpose, n, self.masker.size, self.keep)
        return self.score(masks, row_draws(self.seed, purpose, n))

    def score(self, masks: Masks, draws: Bits) -> "Sample":
        scored = self.game.evaluate(masks, self.masker, draws)
        return Sample(masks, draws, scored, scored.on(self.scale))


@dataclass(frozen=True)
class Sample:
    masks: Masks
    draws: Bits
    scored: Values
    values: Floats


@dataclass(frozen=True)
class Drops:
    """Each position's drop from the mean output over perturbed texts, and that mean."""

    values: Floats
    errors: Floats
    mean: float
    mean_error: float


@dataclass(frozen=True)
class Subset:
    """Positions, their drop from the mean, and how many samples it rests on (0 if exact)."""

    positions: tuple[int, ...]
    drop: float
    error: float
    support: int


NO_SUBSET = Subset((), 0.0, 0.0, 0)


def mean_drops(sample: Sample) -> Drops:
    """The published estimate: the mean of all samples minus the mean where a position is gone."""
    n = len(sample.values)
    mean = float(sample.values[0] + (sample.values - sample.values[0]).mean())
    centred = sample.values - mean
    powers = np.array([np.ones(n), centred, centred**2])
    kept = regression.sums_where(sample.masks, powers)
    gone = powers.sum(axis=1, keepdims=True) - kept
    (kept_mean, kept_variance), (gone_mean, gone_variance) = map(_mean_and_variance, (kept, gone))
    # The drop is the share of samples that keep the position, times the gap between the groups.
    share = np.where(gone[0] > 0, kept[0] / n, 0.0)
    errors = share * np.sqrt(kept_variance + gone_variance)
    return Drops(share * (kept_mean - gone_mean), errors, mean, float(centred.std() / np.sqrt(n)))


def fitted_drops(sample: Sample, keep: float) -> Drops:
    """The same drops with less noise: a regression takes out what the other positions add.

    Positions are perturbed independently, so each slope estimates the gap between the same two
    groups whatever the model is.
    """
    n, size = sample.masks.shape
    if min(keep, 1 - keep) * n < 0.5 * _SAMPLES_PER_POSITION * size:
        return mean_drops(sample)
    fit = regression.fit(sample.masks, sample.values, np.ones(n), 0.0)
    mean = fit.intercept + keep * float(fit.values.sum())
    mean_error = float(np.sqrt(fit.residuals @ fit.residuals / (n - size - 1) / (n - size)))
    return Drops(keep * fit.values, keep * fit.errors, mean, mean_error)


def _mean_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    """From the sums of 1, y and y², a group's mean and the variance of that mean."""
    n = np.maximum(sums[0], 1)
    mean = sums[1] / n
    return mean, np.maximum(sums[2] / n - mean**2, 0) / np.maximum(n - 1, 1)
