"""How faithful an explanation is to the model, by FRED's benchmark metrics.

Positions are masked, never deleted, and the output is that of the explained class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Ints
from explainers.evaluation.knockouts import Knockouts
from explainers.evaluation.rankings import Ranking
from explainers.maskers.sampling import uniforms

MORF_STEPS = 20


@dataclass(frozen=True)
class Faithfulness:
    """Higher is better for `comprehensiveness`, and lower is better for the others.

    `auc_morf` is None unless the model's output for the instance is positive.
    """

    comprehensiveness: float
    sufficiency: float
    proportion: float
    auc_morf: float | None


def auc_morf(outputs: Sequence[float]) -> float | None:
    """The mean height of a deletion curve, as a share of its start."""
    if outputs[0] <= 0:
        return None
    return float(np.trapezoid(outputs)) / outputs[0] / (len(outputs) - 1)


# Deletion and insertion curves, and the faithfulness measures at one point of them.
#
# A rule says nothing about the parts outside it, so they follow in random order. The empty rule is
# therefore the random explanation, which is the baseline for all the others.

_LATER_STEPS = 8


@dataclass(frozen=True)
class Curves:
    """The output with the top `steps` parts removed (`deletion`), or kept alone (`insertion`)."""

    steps: tuple[int, ...]
    deletion: tuple[float, ...]
    insertion: tuple[float, ...]


def random_orders(n_parts: int, most: int, seed: int) -> Ints:
    """Rotations of one shuffle. If `most` allows them all, each part takes each rank once."""
    shuffle = uniforms(seed, "random explanations", n_parts, 1)[:, 0].argsort()
    n = min(most, n_parts)
    return np.array([np.roll(shuffle, turn * n_parts // n) for turn in range(n)])


def measure(
    knockouts: Knockouts,
    ranking: Ranking | None,
    size: int,
    shuffles: Ints,
    *,
    has_curves: bool = True,
) -> tuple[Faithfulness, Curves]:
    """The measures at `size` parts, and the curves. With no ranking, means over `shuffles`."""
    n_parts = knockouts.parts.size
    head = shuffles[0, :0] if ranking is None else ranking.by_support
    rests = shuffles[:1] if len(head) == n_parts else shuffles
    orders = np.array([np.concatenate([head, rest[~np.isin(rest, head)]]) for rest in rests])
    steps = _steps(n_parts, size) if has_curves else sorted({0, size, n_parts})
    best = orders.argsort(axis=1)[:, None, :] < np.array(steps)[:, None]
    outputs = knockouts.output(np.concatenate([~best, best]).reshape(-1, n_parts))
    deletion, insertion = outputs.reshape(2, len(orders), -1).mean(axis=1).tolist()

    at, whole = steps.index(size), deletion[0]
    last = n_parts if ranking is None else ranking.n_supporting
    first = range(min(MORF_STEPS, n_parts) + 1)
    area = auc_morf([deletion[min(step, last)] for step in first]) if has_curves else None
    proportion = float(best[:, at][:, knockouts.parts.of_position].mean())
    return (
        Faithfulness(whole - deletion[at], whole - insertion[at], proportion, area),
        Curves(tuple(steps), tuple(deletion), tuple(insertion)),
    )


def _steps(n_parts: int, size: int) -> list[int]:
    """The numbers of parts at which a curve is measured: each at first, then ever fewer."""
    first = min(MORF_STEPS, n_parts)
    later = np.geomspace(first, n_parts, _LATER_STEPS + 1).round().astype(int).tolist()
    return sorted({*range(first), *later, size})
