"""How far two explanations agree, by the six measures of Krishna et al. (2022)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats
from explainers.evaluation.rankings import Ranking

_PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Agreement:
    """1 is full agreement. A measure that does not apply, as a sign to a rule, is None.

    The first four are shares of the top k. The last two are about all units.
    """

    feature: float | None = None
    rank: float | None = None
    sign: float | None = None
    signed_rank: float | None = None
    spearman: float | None = None
    pairwise: float | None = None


def agreement(a: Ranking, b: Ranking, top: int) -> Agreement:
    """Where one names fewer than `top` units, the shares are of those that it does name."""
    ours, theirs = sorted((a.named[:top], b.named[:top]), key=len)
    if not len(ours):
        return Agreement()
    in_both, same_rank = np.isin(ours, theirs), ours == theirs[: len(ours)]
    if a.weights is None or b.weights is None:
        return Agreement(float(in_both.mean()), float(same_rank.mean()))
    same_sign = np.sign(a.weights[ours]) == np.sign(b.weights[ours])
    shares = np.mean([in_both, same_rank, in_both & same_sign, same_rank & same_sign], axis=1)
    ranks = _ranks(a.weights), _ranks(b.weights)
    return Agreement(*[*shares.tolist(), _spearman(*ranks), _pairwise(*ranks)])


def mean_agreement(several: Sequence[Agreement]) -> Agreement:
    columns = zip(*(vars(each).values() for each in several), strict=True)
    return Agreement(*map(mean_of_known, columns))


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _ranks(weights: Floats) -> Floats:
    """By absolute weight. Ties share their mean rank."""
    _, group, copies = np.unique(np.abs(weights), return_inverse=True, return_counts=True)
    return np.asarray((copies.cumsum() - (copies - 1) / 2)[group])


def _spearman(a: Floats, b: Floats) -> float | None:
    a, b = a - a.mean(), b - b.mean()
    spread = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread else None


def _pairwise(a: Floats, b: Floats) -> float | None:
    """A pair that one ties is ordered alike only if the other ties it too."""
    n = len(a)
    if n < 2:
        return None
    block = max(1, _PAIRS_AT_ONCE // n)
    unlike = sum(
        np.count_nonzero(
            np.sign(a[at : at + block, None] - a) != np.sign(b[at : at + block, None] - b)
        )
        for at in range(0, n, block)
    )
    return 1 - int(unlike) / (n * (n - 1))
