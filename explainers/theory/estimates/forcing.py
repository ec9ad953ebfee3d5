"""Experiments on masks, in which a set of parts is always kept or always hidden."""

from collections.abc import Callable, Sequence

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.game.output import Values
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks, row_draws
from explainers.theory.base import Request
from explainers.theory.estimates.shorter import Experiment, Parts


def experiment(
    request: Request[Masker],
    masker: Masker,
    keep: float | Floats,
    outcome: Callable[[Values], Floats],
    threshold: float,
    spread: float,
    *,
    is_kept: bool,
) -> Experiment:
    """Each free part is kept with probability `keep`. `is_kept` is the state of a forced part."""

    def sample(masks: Masks, stream: str) -> Floats:
        draws = row_draws(request.seed, stream, len(masks))
        return outcome(request.game.evaluate(masks, masker, draws))

    def measure(sets: Sequence[Parts], n: int, stream: str) -> Floats:
        masks = bernoulli_masks(request.seed, stream, len(sets) * n, masker.size, keep)
        for some, parts in zip(masks.reshape(len(sets), n, -1), sets, strict=True):
            some[:, list(parts)] = is_kept
        return sample(masks, stream).reshape(len(sets), n)

    def pool(n: int) -> tuple[Masks, Floats]:
        masks = bernoulli_masks(request.seed, "estimate pool", n, masker.size, keep)
        return masks == is_kept, sample(masks, "estimate pool")

    chance = float(np.min(keep if is_kept else 1 - keep))
    return Experiment(threshold, spread, measure, masker.size, chance, pool)
