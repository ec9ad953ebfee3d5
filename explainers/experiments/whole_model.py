"""Explaining enough of a data set's instances to describe the model as a whole."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from explainers.api import runner
from explainers.api.explanations import Explanations
from explainers.api.many import Work, explain_many
from explainers.api.problems import make_problem
from explainers.core.arrays import Floats
from explainers.core.progress import Progress, silent
from explainers.data.dataset import first_instances, instance_at, instance_count, table_of
from explainers.maskers.table import Table
from explainers.methods import registered
from explainers.models.catalogue import TrainedModel, as_model

ROWS_BY_FORMULA = 1000
_RULES = ("anchors", "maire")
_FEWER_SAMPLES = {"lime": 2000}


@dataclass(frozen=True, eq=False)
class Survey:
    """The first `n` instances, test ones first. Weights on a table are for the class `target`."""

    model: TrainedModel
    n: int
    target: str | None = None

    @cached_property
    def table(self) -> Table:
        return table_of(self.model.dataset)

    def codes(self, n: int) -> Floats:
        """The first rows, encoded."""
        return np.vstack([self.table.unseen, self.table.search])[:n]

    def explain(self, name: str, progress: Progress = silent) -> Explanations:
        """Exact Shapley values on a table cost so little that more rows get them."""
        dataset, method, n = self.model.dataset, registered(name), self.n
        settings: dict[str, Any] = {"n_samples": _FEWER_SAMPLES.get(name)}
        settings = {} if settings["n_samples"] is None or as_model(self.model).slow else settings
        target = None if name in _RULES else self.target
        if dataset.kind == "table":
            # A free text counts as one column here, so that all rows have the same parts.
            settings |= {"text_columns": []} if dataset.text_columns else {}
            first = instance_at(dataset, 0)
            problem = make_problem(self.model, first, None, target, settings)
            settings = runner.with_table_scale(problem, name, settings, "score")
            work = Work.prepared(self.model, first, method, None, target, 0, settings)
            if name == "shap" and work.has_formula(problem)[0]:
                n = max(n, ROWS_BY_FORMULA)
        instances = first_instances(dataset, min(n, instance_count(dataset)))
        return explain_many(
            self.model, instances, name, None, target, progress=progress, **settings
        )
