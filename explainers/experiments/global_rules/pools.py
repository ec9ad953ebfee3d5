"""Pools of candidate rules, each from explaining some of the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.conditions import Condition, all_hold
from explainers.core.progress import Progress, silent
from explainers.experiments.sweeps import reporting, weights_of
from explainers.game.bins import bins_of
from explainers.game.problem import Problem
from explainers.maskers.boxes import Box
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import Row, Table, TableMasker
from explainers.methods.maire.search import BoxGoal, beam_search, eliminate, round_ends
from explainers.models.catalogue import TrainedModel

_LIME_SAMPLES = 2000
# Our pool has rules at several thresholds, so that selection can trade one rule's errors against
# another's. Each number is a share of the distance from the task's threshold to 1.
_STRICTNESS = (-1.0, 0.0, 0.5, 0.8)


@dataclass(frozen=True)
class Candidate:
    """A rule and its class. `importance` has LIME's weight for each column, for submodular pick."""

    box: tuple[Condition, ...]
    label: int
    importance: Floats | None = None


@dataclass(frozen=True, eq=False)
class RuleSetTask:
    """A model, how many training rows to explain, and how precise and long its rules may be."""

    model: TrainedModel
    n_rows: int = 200
    threshold: float = 0.95
    longest: int = 5
    seed: int = 0
    search: str | None = None

    @cached_property
    def table(self) -> Table:
        return self.model.dataset.table

    @property
    def train_classes(self) -> Ints:
        return self.model.classes_on_reference()[: self.table.n_search]

    @property
    def test_classes(self) -> Ints:
        return self.model.classes_on_reference()[self.table.n_search :]

    @cached_property
    def rows(self) -> list[int]:
        order = uniforms(self.seed, "rows to explain", self.table.n_search, 1)[:, 0].argsort()
        return list(order[: self.n_rows].tolist())

    def row(self, index: int) -> Row:
        return Row(
            self.table, self.model.dataset.train.instances.iloc[[index]].astype(object).iloc[0]
        )

    def problems(self, progress: Progress) -> Iterator[Problem[TableMasker]]:
        for index in reporting(self.rows, progress):
            yield make_problem(self.model, self.model.dataset.train.instances.iloc[[index]])

    def holds(self, pool: list[Candidate], *, unseen: bool) -> Masks:
        dataset = self.model.dataset
        rows = (dataset.test if unseen else dataset.train).instances
        holds = [all_hold(candidate.box, rows) for candidate in pool]
        return np.array(holds, dtype=bool).reshape(len(pool), len(rows))


def mixed_pool(task: RuleSetTask, progress: Progress = silent) -> list[Candidate]:
    """MAIRE's exact search alone, at each strictness in turn."""
    pool = []
    for turn, index in enumerate(reporting(task.rows, progress)):
        row, label = task.row(index), int(task.train_classes[index])
        threshold = task.threshold + _STRICTNESS[turn % len(_STRICTNESS)] * (1 - task.threshold)
        goal = BoxGoal(row, task.train_classes == label, max(threshold, 0.01), 0.0, task.longest)
        boxes = (round_ends(goal, eliminate(goal, box)) for box in beam_search(goal)[:1])
        pool += [Candidate(box.conditions(row), label) for box in boxes]
    return pool


def method_pool(task: RuleSetTask, method: str, progress: Progress = silent) -> list[Candidate]:
    """The rules of "maire" or "anchors", as they would be for a single row."""
    given = {"threshold": task.threshold, "max_conditions": task.longest, "search": task.search}
    pool = []
    for problem in task.problems(progress):
        rule = runner.explain(problem, method, given, task.seed).rule
        assert rule
        assert rule.box is not None
        pool.append(Candidate(rule.box, problem.output.index))
    return pool


def lime_pool(task: RuleSetTask, progress: Progress = silent) -> list[Candidate]:
    """For each row, a rule made of the bins with LIME's largest positive weights."""
    pool = []
    for problem in task.problems(progress):
        row = problem.masker.row
        weights = weights_of(
            runner.explain(problem, "lime", {"n_samples": _LIME_SAMPLES}, task.seed)
        )
        top = [
            j
            for j in np.argsort(-weights, kind="stable")[: task.longest].tolist()
            if weights[j] > 0
        ]
        box = Box.of(bins_of(row, j, "quartiles").interval for j in top)
        importance = np.where(np.isin(np.arange(row.size), top), weights, 0)
        pool.append(Candidate(box.conditions(row), problem.output.index, importance))
    return pool
