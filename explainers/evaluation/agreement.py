"""How far two explanations agree, by the six measures of Krishna et al. (2022)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats
from explainers.evaluation.rankings import Ranking

_PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Agreement:
    """1 is full agreement. A measure is None if it does not apply: a rule has no signs.

    The first four are fractions of the top k parts. The last two rank all parts by absolute weight.
    """

    feature: float | None = None
    rank: float | None = None
    sign: float | None = None
    signed_rank: float | None = None
    spearman: float | None = None
    pairwise: float | None = None


def agreement(a: Ranking, b: Ranking, top: int) -> Agreement:
    """If one explanation has fewer than `top` parts, the fractions are of that number."""
    ours, theirs = sorted((a.named[:top], b.named[:top]), key=len)
    if not len(ours):
        return Agreement()
    in_both, same_rank = np.isin(ours, theirs), ours == theirs[: len(ours)]
    if a.weights is None or b.weights is None:
        return Agreement(float(in_both.mean()), float(same_rank.mean()))
    same_sign = np.sign(a.weights[ours]) == np.sign(b.weights[ours])
    shares = np.mean([in_both, same_rank, in_both & same_sign, same_rank & same_sign], axis=1)
    sizes = np.abs(a.weights), np.abs(b.weights)
    return Agreement(*[*shares.tolist(), _spearman(*sizes), _pairwise(*sizes)])


def mean_agreement(several: Sequence[Agreement]) -> Agreement:
    columns = zip(*(vars(each).values() for each in several), strict=True)
    return Agreement(*map(mean_of_known, columns))


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _spearman(a: Floats, b: Floats) -> float | None:
    """None if either is constant, since it then has no order."""
    from scipy.stats import spearmanr

    # Rounded, because the last bit depends on the order of the arguments.
    return round(float(spearmanr(a, b).statistic), 12) if np.ptp(a) and np.ptp(b) else None


def _pairwise(a: Floats, b: Floats) -> float | None:
    """The fraction of pairs ordered alike. A tie agrees only with a tie."""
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
