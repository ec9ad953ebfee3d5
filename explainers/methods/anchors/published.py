"""The published search: a beam over anchors, chosen by KL-LUCB (Ribeiro et al. 2018).

The constants are those that anchor-exp 0.0.2.0 uses for text. It accepts an anchor whose lower
bound is within 0.05 of the threshold, and its test of the empty anchor cannot pass at 0.95.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from explainers.core.arrays import Masks
from explainers.core.bounds import kl_bound
from explainers.core.errors import BudgetError
from explainers.methods.anchors.trials import Trials

_DELTA = 0.1
_TAU = 0.15
_SLACK = 0.05
_BATCH = 10
_COINS_AT_ONCE = 2048


@dataclass
class _Arm:
    """A candidate and its samples. It also counts those of its parent that happened to fit it."""

    anchor: list[int]
    parent: "_Arm | None" = None
    samples: int = 0
    hits: int = 0
    own: list[tuple[Masks, Masks]] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return self.hits / self.samples

    def bounds(self, beta: float) -> list[float]:
        return list(kl_bound(self.rate, beta / self.samples, [-1, 1]).tolist())

    def history(self) -> tuple[Masks, Masks]:
        """All its samples. From then on it holds them itself."""
        if self.parent:
            masks, hits = self.parent.history()
            fits = masks[:, self.anchor[-1]]
            self.own.append((masks[fits], hits[fits]))
            self.parent = None
        self.own = [
            (np.concatenate([m for m, _ in self.own]), np.concatenate([h for _, h in self.own]))
        ]
        return self.own[0]


class _Sampler:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._blocks = 0
        self._coins = np.empty((0, trials.size), dtype=bool)
        self._used = 0

    def draw(self, arms: list[_Arm], n: int) -> None:
        total = n * len(arms)
        if self._used + total > len(self._coins):
            self._blocks += 1
            self._coins = self._trials.coins(self._purpose, max(total, _COINS_AT_ONCE))
            self._used = 0
        masks = self._coins[self._used : self._used + total]
        for index, arm in enumerate(arms):
            masks[index * n : (index + 1) * n, arm.anchor] = True
        hits = self._trials.run(masks, self._purpose, self._used).hits
        self._used += total
        for index, arm in enumerate(arms):
            rows = slice(index * n, (index + 1) * n)
            arm.own.append((masks[rows], hits[rows]))
            arm.samples += n
            arm.hits += int(np.count_nonzero(hits[rows]))

    @property
    def _purpose(self) -> str:
        return f"published {self._blocks}"


def search(trials: Trials, threshold: float, longest: int, width: int) -> tuple[list[int], str]:
    """The anchor, and how the search ended: "accepted", "exhausted" or "out of budget"."""
    sampler = _Sampler(trials)
    empty = _Arm([])
    sampler.draw([empty], 1)
    beta = math.log(1 / _DELTA)
    while empty.rate > threshold and empty.bounds(beta)[0] < threshold - _TAU:
        sampler.draw([empty], _BATCH)
    if empty.bounds(beta)[0] > threshold:
        return [], "accepted"

    beta = math.log((1 + (width - 1) * trials.size) / _DELTA)
    beam = [empty]
    past: list[_Arm] = []
    try:
        for _ in range(longest):
            beam = _best_arms(sampler, _extensions(beam, trials.size), width)
            past += beam
            for arm in beam:
                if _accepts(sampler, arm, threshold, beta):
                    return arm.anchor, "accepted"
        return _best_arms(sampler, past, 1)[0].anchor, "exhausted"
    except BudgetError:
        return beam[0].anchor, "out of budget"


def _extensions(beam: list[_Arm], n_positions: int) -> list[_Arm]:
    arms: dict[frozenset[int], _Arm] = {}
    for parent in beam:
        masks, hits = parent.history()
        samples, successes = masks.sum(axis=0).tolist(), masks[hits].sum(axis=0).tolist()
        for position in sorted(set(range(n_positions)) - set(parent.anchor)):
            arm = _Arm([*parent.anchor, position], parent, samples[position], successes[position])
            arms.setdefault(frozenset(arm.anchor), arm)
    return list(arms.values())


def _best_arms(sampler: _Sampler, arms: list[_Arm], width: int) -> list[_Arm]:
    """KL-LUCB: sample the weakest leader and the strongest challenger until they part."""
    if unsampled := [arm for arm in arms if not arm.samples]:
        sampler.draw(unsampled, 1)
    if len(arms) <= width:
        return arms
    samples = np.array([arm.samples for arm in arms], dtype=float)
    rates = np.array([arm.rate for arm in arms])
    turn = 0
    while True:
        turn += 1
        g = math.log(405.5 * len(arms) * turn**1.1 / _DELTA)
        order = rates.argsort(kind="stable")
        leaders, others = order[-width:], order[:-width]
        sides = np.ones(len(arms))
        sides[leaders] = -1
        bounds = kl_bound(rates, (g + math.log(g)) / samples, sides)
        weakest, challenger = leaders[bounds[leaders].argmin()], others[bounds[others].argmax()]
        if bounds[challenger] - bounds[weakest] <= _TAU:
            return [arms[index] for index in leaders[::-1]]
        sampler.draw([arms[challenger], arms[weakest]], _BATCH)
        for index in (challenger, weakest):
            samples[index], rates[index] = arms[index].samples, arms[index].rate


def _accepts(sampler: _Sampler, arm: _Arm, threshold: float, beta: float) -> bool:
    while True:
        lower, upper = arm.bounds(beta)
        if arm.rate >= threshold and lower >= threshold - _SLACK:
            return True
        if arm.rate < threshold and upper < threshold + _SLACK:
            return False
        sampler.draw([arm], _BATCH)
