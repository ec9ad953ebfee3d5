"""Growing conjunctions of parts one part at a time, as a tree grows its paths."""

from collections.abc import Callable, Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.progress import Checkpoint
from explainers.methods.interactions.stepwise import Stepwise
from explainers.methods.interactions.terms import Conjunctions

_ROUNDS, _OFFERED, _TAKEN, _SIBLINGS = 6, 120, 40, 150
# A round that leaves more than this share of the misfit is the last.
_WORTH_ANOTHER = 0.9


def add_conjunctions(
    fit: Stepwise,
    columns_of: Callable[[Conjunctions], Sequence[Floats]],
    pulls: Callable[[], Floats],
    masks: Floats,
    weights: Floats,
    most: int,
    checkpoint: Checkpoint,
) -> tuple[Conjunctions, Floats]:
    """Fill the fit up to `most` terms, and return its conjunctions with their coefficients.

    `pulls` gives the fit's present residual for each of `masks`, times that mask's weight.
    """
    first, signs = fit.n_offered, np.empty((0, masks.shape[1]), dtype=np.float32)
    for _ in range(_ROUNDS):
        if fit.is_exact or (room := most - len(fit.chosen)) <= 0:
            break
        checkpoint()
        held, before = signs[fit.chosen[fit.chosen >= first] - first], fit.misfit
        offered = _splits(_parents(held), masks, pulls(), weights.astype(np.float32))
        signs = np.vstack([signs, offered])
        if not fit.offer(columns_of(Conjunctions(offered)), min(_TAKEN, room)):
            break
        fit.prune()
        if fit.misfit > _WORTH_ANOTHER * before:
            break
    coefficients = fit.coefficients[first:]
    return Conjunctions(signs[coefficients != 0]), coefficients[coefficients != 0]


def _parents(held: Floats) -> Floats:
    """Single parts, the held terms, and their siblings, which have one part reversed."""
    single = np.eye(held.shape[1], dtype=np.float32)
    rows, parts = (each[-_SIBLINGS:] for each in np.nonzero(held))
    siblings = held[rows]
    siblings[np.arange(len(rows)), parts] *= -1
    # Any split of a hidden part is a split of the kept part, until there are held terms.
    return np.vstack([single, -single, held, siblings]) if len(held) else single


def _splits(parents: Floats, masks: Floats, pulls: Floats, weights: Floats) -> Floats:
    """The smaller child of each of the splits that would lower the squared residuals most."""
    pulls = (pulls / (np.abs(pulls).max() or 1.0)).astype(np.float32)
    inside = Conjunctions(parents)(masks)
    weighted, pulled = inside * weights, inside * pulls
    kept = weighted @ masks
    shares = kept / (weighted.sum(axis=1, keepdims=True) + 1e-9)
    gains = (pulled @ masks - shares * pulled.sum(axis=1, keepdims=True)) ** 2
    gains = ((parents == 0) * gains / (kept * (1 - shares) + 1e-3).clip(1e-3)).ravel()
    best = np.argpartition(-gains, min(_OFFERED, len(gains) - 1))[:_OFFERED]
    rows, parts = np.divmod(np.sort(best), masks.shape[1])
    children = parents[rows]
    children[np.arange(len(rows)), parts] = np.where(shares[rows, parts] < 0.5, 1, -1)
    return np.array(list({child.tobytes(): child for child in children}.values()))
