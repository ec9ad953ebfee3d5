"""Each way to a rule set, as a pool and a selection; and the decision tree to compare them with."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Ints
from explainers.core.progress import Progress
from explainers.experiments.global_rules import pools, selection
from explainers.experiments.global_rules.pools import Candidate, Study
from explainers.models.catalogue import training

POOLS: dict[str, Callable[[Study, Progress], list[Candidate]]] = {
    "mixed": pools.mixed_pool,
    "maire": lambda study, progress: pools.method_pool(study, "maire", progress),
    "anchors": lambda study, progress: pools.method_pool(study, "anchors", progress),
    "lime": pools.lime_pool,
}


@dataclass(frozen=True)
class Strategy:
    title: str
    pool: str
    select: selection.Selection

    def result(self, study: Study, pool: list[Candidate], n_rules: int) -> selection.Result:
        return selection.on_unseen_rows(study, self.select(study, pool, n_rules), n_rules)


DEFAULT_STRATEGY = "precise"
STRATEGIES = {
    "precise": Strategy("Ours: precise as a whole", "mixed", selection.holding_precision),
    "msd": Strategy("MSD select", "maire", selection.msd),
    "random": Strategy("Random pick", "maire", selection.at_random),
    "anchors": Strategy("Submodular pick, Anchors", "anchors", selection.msd),
    "lime": Strategy("Submodular pick, LIME", "lime", selection.by_importance),
}


def tree_votes(study: Study) -> Ints:
    """On the unseen rows: a tree as deep as the rules are long, fitted to the rows explained."""
    from sklearn.tree import DecisionTreeClassifier

    dataset = study.model.dataset
    encoder = training.for_table("tree", dataset.train.instances)[0].fit(dataset.train.instances)
    tree = DecisionTreeClassifier(max_depth=study.longest, random_state=study.seed)
    rows = encoder.transform(dataset.train.instances.iloc[study.rows])
    tree.fit(rows, study.train_classes[study.rows])
    return np.asarray(tree.predict(encoder.transform(dataset.test.instances)))
