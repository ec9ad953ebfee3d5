"""The published search: a beam over anchors, chosen by KL-LUCB (Ribeiro et al. 2018).

The constants are those of anchor-exp 0.0.2.0. It accepts an anchor whose lower bound is within
0.05 of the threshold. With the batches of ten that it uses for text, the empty anchor cannot pass.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from explainers.core.arrays import Masks
from explainers.core.bounds import kl_bound, kl_bounds
from explainers.core.diagnostics import Ending
from explainers.core.errors import BudgetError
from explainers.methods.rules.precision import Anchor, PrecisionEstimator

_DELTA = 0.1
_TAU = 0.15
_SLACK = 0.05
_MASKS_AT_ONCE = 2048
_BETA_STEP = 0.05


@dataclass
class _Arm:
    """A candidate and its samples. It also counts its parent's samples that meet it by chance.

    `ahead` holds the outcomes of the last rows of `scored`, which are not counted yet.
    """

    anchor: list[int]
    parent: "_Arm | None" = None
    samples: int = 0
    same_class: int = 0
    scored: list[tuple[Masks, Masks]] = field(default_factory=list)
    ahead: list[bool] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return self.same_class / self.samples

    def bounds(self, beta: float) -> tuple[float, float]:
        return kl_bounds(self.rate, beta / self.samples)

    def history(self) -> tuple[Masks, Masks]:
        """All the samples that it has counted."""
        inherited = []
        if self.parent:
            masks, same_class = self.parent.history()
            fits = masks[:, self.anchor[-1]]
            inherited, self.parent = [(masks[fits], same_class[fits])], None
        masks, same_class = map(np.concatenate, zip(*inherited, *self.scored, strict=True))
        self.scored = [(masks, same_class)]
        return masks[: self.samples], same_class[: self.samples]


class _Sampler:
    """Evaluates a candidate's samples ahead of need, because batches of ten are slow."""

    def __init__(self, estimator: PrecisionEstimator, batch: int) -> None:
        self.batch = batch
        self._estimator = estimator
        self._blocks = 0
        self._masks = np.empty((0, estimator.size), dtype=bool)
        self._used = 0

    def draw(self, arms: list[_Arm], n: int) -> None:
        if short := [arm for arm in arms if len(arm.ahead) < n]:
            self._score(short, [max(n, arm.samples // 4) for arm in short])
        for arm in arms:
            arm.samples += n
            arm.same_class += sum(arm.ahead[:n])
            del arm.ahead[:n]

    def _score(self, arms: list[_Arm], counts: list[int]) -> None:
        total = sum(counts)
        if self._used + total > len(self._masks):
            self._blocks += 1
            self._masks = self._estimator.random_masks(self._purpose, max(total, _MASKS_AT_ONCE))
            self._used = 0
        masks = self._masks[self._used : self._used + total]
        ends = np.cumsum(counts).tolist()
        slices = [slice(end - n, end) for end, n in zip(ends, counts, strict=True)]
        for arm, rows in zip(arms, slices, strict=True):
            masks[rows, arm.anchor] = True
        batch = self._estimator.run(masks, self._purpose, self._used)
        self._used += total
        for arm, rows in zip(arms, slices, strict=True):
            arm.scored.append((batch.masks[rows], batch.same_class[rows]))
            arm.ahead += batch.same_class[rows].tolist()

    @property
    def _purpose(self) -> str:
        return f"published {self._blocks}"


def search(
    estimator: PrecisionEstimator,
    threshold: float,
    longest: int,
    width: int,
    batch: int,
    coverage: Callable[[Anchor], float] | None = None,
) -> tuple[list[int], Ending]:
    """The anchor, and how the search ended.

    With `coverage`, it goes on past the first anchor while a wider one is still possible.
    """
    sampler = _Sampler(estimator, batch)
    empty = _Arm([])
    sampler.draw([empty], 1)
    beta = math.log(1 / _DELTA)
    while empty.rate > threshold and empty.bounds(beta)[0] < threshold - _TAU:
        sampler.draw([empty], sampler.batch)
    if empty.bounds(beta)[0] > threshold:
        return [], "accepted"

    beta = math.log((1 + (width - 1) * estimator.size) / _DELTA)
    beam = [empty]
    arms = beam
    past: list[_Arm] = []
    best, widest = None, -1.0
    try:
        for _ in range(longest):
            arms = _extensions(beam, estimator.size)
            if best:
                arms = [arm for arm in arms if coverage and coverage(arm.anchor) > widest]
            if not arms:
                break
            beam = _best_arms(sampler, arms, width)
            past += beam
            for arm in beam:
                share = coverage(arm.anchor) if coverage else 0.0
                if share > widest and _accepts(sampler, arm, threshold, beta):
                    best, widest = arm, share
        if not best:
            return _best_arms(sampler, past, 1)[0].anchor, "exhausted"
    except BudgetError:
        if not best:
            return max(
                arms, key=lambda a: (a.same_class + 1) / (a.samples + 2)
            ).anchor, "out of budget"
    return best.anchor, "accepted"


def notes_on(ending: Ending, budget: int, *, met: bool) -> list[str]:
    if ending == "out of budget":
        return [f"The published search was stopped at {budget:,} samples, with no anchor accepted."]
    if ending == "accepted" and not met:
        return ["The published search can accept an anchor that is under the threshold."]
    return []


def _extensions(beam: list[_Arm], n_positions: int) -> list[_Arm]:
    arms: dict[frozenset[int], _Arm] = {}
    for parent in beam:
        masks, same_class = parent.history()
        samples, successes = masks.sum(axis=0).tolist(), masks[same_class].sum(axis=0).tolist()
        for position in sorted(set(range(n_positions)) - set(parent.anchor)):
            arm = _Arm([*parent.anchor, position], parent, samples[position], successes[position])
            arms.setdefault(frozenset(arm.anchor), arm)
    return list(arms.values())


def _best_arms(sampler: _Sampler, arms: list[_Arm], width: int) -> list[_Arm]:
    """KL-LUCB: sample the weakest leader and the best challenger until their bounds separate."""
    if unsampled := [arm for arm in arms if not arm.samples]:
        sampler.draw(unsampled, 1)
    if len(arms) <= width:
        return arms
    samples = np.array([arm.samples for arm in arms], dtype=float)
    rates = np.array([arm.rate for arm in arms])
    turn, beta = 0, 0.0
    while True:
        turn += 1
        g = math.log(405.5 * len(arms) * turn**1.1 / _DELTA)
        if g + math.log(g) > beta:
            # Beta grows very slowly. Raising it in steps saves most of the bisections.
            beta = g + math.log(g) + _BETA_STEP
            lower, upper = kl_bound(rates, beta / samples, [[-1], [1]])
        order = rates.argsort(kind="stable")
        leaders, others = order[-width:], order[:-width]
        weakest, challenger = leaders[lower[leaders].argmin()], others[upper[others].argmax()]
        if upper[challenger] - lower[weakest] <= _TAU:
            return [arms[index] for index in leaders[::-1]]
        sampler.draw([arms[challenger], arms[weakest]], sampler.batch)
        for index in (challenger, weakest):
            samples[index], rates[index] = arms[index].samples, arms[index].rate
            lower[index], upper[index] = arms[index].bounds(beta)


def _accepts(sampler: _Sampler, arm: _Arm, threshold: float, beta: float) -> bool:
    while True:
        lower, upper = arm.bounds(beta)
        if arm.rate >= threshold and lower >= threshold - _SLACK:
            return True
        if arm.rate < threshold and upper < threshold + _SLACK:
            return False
        sampler.draw([arm], sampler.batch)
