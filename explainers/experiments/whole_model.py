"""Explaining enough of a data set's instances to describe the model as a whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.api import runner
from explainers.api.explanations import Explanations
from explainers.api.many import Work, explain_many
from explainers.api.problems import make_problem
from explainers.core.arrays import Floats
from explainers.core.progress import Progress, silent
from explainers.maskers.table import Table
from explainers.methods import registered
from explainers.project import Project

ROWS_BY_FORMULA = 1000
_RULES = ("anchors", "maire")
_FEWER_SAMPLES = {"lime": 2000}


@dataclass(frozen=True)
class Survey:
    """The first `n` instances, test ones first. Weights on a table are for the class `target`."""

    project: Project
    n: int
    target: str | None = None
    seed: int = 0

    @property
    def table(self) -> Table:
        return self.project.dataset.table

    def indices(self, n: int) -> list[int]:
        """The data set's indices of the first instances."""
        dataset = self.project.dataset
        return list(dict.fromkeys(np.r_[dataset.test_indices, dataset.train_indices][:n].tolist()))

    def codes(self, n: int) -> Floats:
        """The first rows, encoded."""
        return np.vstack([self.table.unseen, self.table.search])[:n]

    def explanations(self, name: str, progress: Progress = silent) -> Explanations:
        return self.project.stored(Survey._explain, self, name, progress=progress)

    def _explain(self, name: str, progress: Progress) -> Explanations:
        """Exact Shapley values on a table cost so little that more rows get them."""
        dataset, method, n = self.project.dataset, registered(name), self.n
        settings: dict[str, Any] = {"n_samples": _FEWER_SAMPLES.get(name)}
        settings = {} if settings["n_samples"] is None or self.project.is_slow else settings
        target = None if name in _RULES else self.target
        if dataset.kind == "table":
            # A free text counts as one column here, so that all rows have the same parts.
            settings |= {"text_columns": []} if dataset.text_columns else {}
            first = dataset.instance(0)
            problem = make_problem(self.project.model, first, None, target, settings)
            settings = runner.with_table_scale(problem, name, settings, "score")
            work = Work.prepared(self.project.model, first, method, None, target, 0, settings)
            if name == "shap" and work.has_formula(problem)[0]:
                n = max(n, ROWS_BY_FORMULA)
        instances = dataset.collection.take(self.indices(n)).batch()
        return explain_many(
            self.project.model,
            instances,
            name,
            None,
            target,
            self.seed,
            progress=progress,
            **settings,
        )
