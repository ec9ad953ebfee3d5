"""The ways to build a rule set, each a pool and a selection, and a decision tree as a baseline."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Ints
from explainers.core.progress import Progress
from explainers.experiments.global_rules import pools, selection
from explainers.experiments.global_rules.pools import Candidate, RuleSetTask
from explainers.models.catalogue import training
from explainers.project import Project

POOLS: dict[str, Callable[[RuleSetTask, Progress], list[Candidate]]] = {
    "mixed": pools.mixed_pool,
    "maire": lambda task, progress: pools.method_pool(task, "maire", progress),
    "anchors": lambda task, progress: pools.method_pool(task, "anchors", progress),
    "lime": pools.lime_pool,
}


@dataclass(frozen=True)
class Strategy:
    title: str
    description: str
    pool: str
    select: selection.Selection

    def result(
        self, task: RuleSetTask, pool: list[Candidate], n_rules: int
    ) -> selection.RuleSetResult:
        return selection.on_unseen_rows(task, self.select(task, pool, n_rules), n_rules)


DEFAULT_STRATEGY = "precise"
STRATEGIES = {
    "precise": Strategy(
        "Ours: precise as a whole",
        "Each rule is the one that adds most rows while the whole set stays precise.",
        "mixed",
        selection.holding_precision,
    ),
    "msd": Strategy(
        "MSD select",
        "As in the MAIRE paper: each rule is the MAIRE rule that adds most rows.",
        "maire",
        selection.msd,
    ),
    "random": Strategy(
        "Random pick",
        "MAIRE's rules, picked at random, as a baseline.",
        "maire",
        selection.at_random,
    ),
    "anchors": Strategy(
        "Submodular pick, Anchors",
        "Each rule is the anchor that adds most rows.",
        "anchors",
        selection.msd,
    ),
    "lime": Strategy(
        "Submodular pick, LIME",
        "Rules made of LIME's strongest bins, picked by their importance.",
        "lime",
        selection.by_importance,
    ),
}


def chosen_rules(
    project: Project, task: RuleSetTask, name: str, n_rules: int, progress: Progress
) -> selection.RuleSetResult:
    """The pool is stored with the project, since strategies and numbers of rules share it."""
    strategy = STRATEGIES[name]
    pool = project.stored(POOLS[strategy.pool], task, progress=progress)
    return strategy.result(task, pool, n_rules)


def tree_precision(task: RuleSetTask) -> float:
    """The share of unseen rows on which the baseline tree agrees with the model."""
    return float(np.mean(tree_votes(task) == task.test_classes))


def tree_votes(task: RuleSetTask) -> Ints:
    """Predictions on unseen rows, by a tree of the rules' depth fitted to the explained rows."""
    from sklearn.tree import DecisionTreeClassifier

    dataset = task.model.dataset
    encoder = training.for_table("tree", dataset.train.instances)[0].fit(dataset.train.instances)
    tree = DecisionTreeClassifier(max_depth=task.longest, random_state=task.seed)
    rows = encoder.transform(dataset.train.instances.iloc[task.rows])
    tree.fit(rows, task.train_classes[task.rows])
    return np.asarray(tree.predict(encoder.transform(dataset.test.instances)))
