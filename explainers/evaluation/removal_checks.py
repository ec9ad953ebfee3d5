"""The MAIRE paper's checks of a rule on an image: hide its superpixels, or show only them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.progress import Progress, silent
from explainers.game.game import Game
from explainers.game.problem import Problem
from explainers.maskers.base import Masker
from explainers.maskers.sampling import uniforms

ORDERS = 8
_MOST_STEPS = 8
# The curves go on past a short rule, along the order of elimination, to this share of the parts.
_SHARE_HIDDEN = 1 / 3


class Lead(NamedTuple):
    """How much lower the output is than when random parts are hidden, with a standard error."""

    value: float
    error: float

    @property
    def pace(self) -> str:
        if abs(self.value) <= 2 * self.error:
            return "about as fast as"
        return "faster than" if self.value > 0 else "more slowly than"


@dataclass(frozen=True)
class RemovalChecks:
    """The output after each number of `steps`. `steps[rule_end]` is the size of the rule.

    `shuffled` (the rule's parts, so it ends with them) and `random` have a row for each order.
    `only_random` has the output for random sets of the rule's size, shown alone.
    """

    steps: Ints
    rule_end: int
    by_importance: Floats
    shuffled: Floats
    random: Floats
    only_kept: Floats
    only_random: Floats

    def lead(self, last: int) -> Lead:
        """The mean lead over random orders, in the steps up to `last`."""
        areas = self.random[:, 1 : last + 1].mean(axis=1)
        value = areas.mean() - self.by_importance[1 : last + 1].mean()
        return Lead(float(value), float(areas.std(ddof=1) / np.sqrt(len(areas))))


def removal_checks(
    problem: Problem[Masker],
    ranking: Sequence[int],
    rule_size: int,
    seed: int,
    orders: int = ORDERS,
    progress: Progress = silent,
) -> RemovalChecks:
    """`ranking` has every part, the most important first. Its first `rule_size` are the rule."""
    game = Game(problem, progress)
    masker, seed = game.masker.positional, game.own_seed(seed)
    spread = np.linspace(0, max(rule_size, _SHARE_HIDDEN * masker.size), _MOST_STEPS + 1)
    steps = np.union1d(spread.round().astype(np.intp), [rule_size])
    rule_end = int(steps.searchsorted(rule_size))

    def hiding(sequences: Ints, counts: Ints) -> Masks:
        return np.asarray(sequences.argsort()[:, None] >= counts[:, None])

    def outputs(masks: Masks) -> Floats:
        return game.evaluate(masks.reshape(-1, masker.size), masker).probability.reshape(
            masks.shape[:-1]
        )

    ranked, shuffles = np.array([ranking]), np.tile(ranking, (orders, 1))
    turns = uniforms(seed, "orders of the rule", orders, rule_size).argsort()
    shuffles[:, :rule_size] = ranked[0, turns]
    random = uniforms(seed, "orders of all", orders, masker.size).argsort()
    return RemovalChecks(
        steps,
        rule_end,
        outputs(hiding(ranked, steps))[0],
        outputs(hiding(shuffles, steps[: rule_end + 1])),
        outputs(hiding(random, steps)),
        outputs(~hiding(ranked, steps))[0],
        outputs(~hiding(random, steps)[:, rule_end]),
    )
