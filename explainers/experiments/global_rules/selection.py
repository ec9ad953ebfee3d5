"""Choosing a few rules from a pool, on the training rows, and measuring them on unseen ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.rule_sets import ABSTAINS, LabelledRule, RuleSet, vote
from explainers.experiments.global_rules.pools import Candidate, RuleSetTask
from explainers.maskers.boxes import hits_needed
from explainers.maskers.sampling import uniforms

Selection = Callable[[RuleSetTask, list[Candidate], int], list[Candidate]]

_PENALTIES = (1, 1.5, 2, 3, 4, 6, 8, 12, 20, 50)
# Standard errors by which the set clears the threshold on the training rows.
_MARGIN = 1.5


def msd(task: RuleSetTask, pool: list[Candidate], n_rules: int) -> list[Candidate]:
    """The paper's selection: repeatedly add the rule that covers most uncovered rows."""
    holds = task.holds(pool, unseen=False)
    return [pool[i] for i in _greedy(holds, holds, 0, n_rules)]


def at_random(task: RuleSetTask, pool: list[Candidate], n_rules: int) -> list[Candidate]:
    order = uniforms(task.seed, "random pick", len(pool), 1)[:, 0].argsort()
    return [pool[index] for index in order[:n_rules]]


def by_importance(task: RuleSetTask, pool: list[Candidate], n_rules: int) -> list[Candidate]:
    """LIME's submodular pick: each time, the rule whose unused conditions matter most."""
    weights: dict[object, float] = {}
    names = [column.name for column in task.table.columns]
    for candidate in pool:
        assert candidate.importance is not None
        for condition in candidate.box:
            weights[condition] = (
                weights.get(condition, 0) + candidate.importance[names.index(condition.column)]
            )
    chosen: list[Candidate] = []
    for _ in range(min(n_rules, len(pool))):
        chosen.append(
            max(pool, key=lambda c: sum(weights[condition] ** 0.5 for condition in c.box))
        )
        weights |= dict.fromkeys(chosen[-1].box, 0.0)
    return chosen


def holding_precision(task: RuleSetTask, pool: list[Candidate], n_rules: int) -> list[Candidate]:
    """Like `msd`, with the smallest penalty for wrong rows that keeps the whole set precise.

    Overlapping rules share their correct rows but each add wrong ones, so a union of precise
    rules can be imprecise.
    """
    holds = task.holds(pool, unseen=False)
    labels = np.array([candidate.label for candidate in pool])
    right = holds & (labels[:, None] == task.train_classes)

    def merit(chosen: list[int]) -> float:
        votes = vote(holds[chosen], labels[chosen].tolist(), holds.shape[1])
        n, k = np.count_nonzero(votes != ABSTAINS), np.count_nonzero(votes == task.train_classes)
        needed = hits_needed(n, task.threshold, _MARGIN, task.table)
        return float(n if k >= needed else k / (n + 1))

    picks = [_greedy(holds, right, penalty, n_rules) for penalty in _PENALTIES]
    best = max((pick[:n] for pick in picks for n in range(1, len(pick) + 1)), key=merit, default=[])
    return [pool[index] for index in best]


def _greedy(holds: Masks, right: Masks, penalty: float, n_rules: int) -> list[int]:
    good, bad = np.packbits(right, axis=1), np.packbits(holds & ~right, axis=1)
    free = np.full(good.shape[1], 255, dtype=np.uint8)
    chosen: list[int] = []
    for _ in range(n_rules):
        gains = np.bitwise_count(good & free).sum(axis=1) - float(penalty) * np.bitwise_count(
            bad & free
        ).sum(axis=1)
        if gains.max() <= 0:
            break
        chosen.append(int(gains.argmax()))
        free &= ~(good[chosen[-1]] | bad[chosen[-1]])
    return chosen


@dataclass(frozen=True)
class RuleSetResult:
    """Entry n of `coverage` and `precision` is for the first n + 1 rules, on unseen rows."""

    rules: RuleSet
    coverage: Floats
    precision: Floats
    votes: Ints


def on_unseen_rows(task: RuleSetTask, chosen: list[Candidate], n_rules: int) -> RuleSetResult:
    holds, truth = task.holds(chosen, unseen=True), task.test_classes
    labels = [candidate.label for candidate in chosen]
    votes = np.array([vote(holds[:n], labels[:n], len(truth)) for n in range(1, n_rules + 1)])
    answered = (votes != ABSTAINS).sum(axis=1)
    precision = np.where(
        answered > 0, (votes == truth).sum(axis=1) / np.maximum(answered, 1), np.nan
    )
    rules = tuple(
        LabelledRule(
            c.box,
            task.model.classes[c.label],
            float(inside.mean()),
            float(np.mean(truth[inside] == c.label)) if inside.any() else None,
        )
        for c, inside in zip(chosen, holds, strict=True)
    )
    return RuleSetResult(RuleSet(rules), answered / len(truth), precision, votes[-1])
