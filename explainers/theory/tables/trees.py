"""Formulas for tree ensembles: a forest's probability, or a boosted model's score."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.diagnostics import Route
from explainers.core.results import Attribution
from explainers.game.bins import Bins
from explainers.maskers.table import TableMasker
from explainers.models.adapters import EstimatorModel
from explainers.models.structure.ensembles.nodes import Nodes
from explainers.models.structure.ensembles.tree import Ensemble
from explainers.models.structure.pipelines import Unreadable
from explainers.theory.base import Request
from explainers.theory.tables.cells import find_cells
from explainers.theory.tables.formula import Answer, OnlyForScore, constant_gap
from explainers.theory.tables.pipeline import ColumnwisePipeline
from explainers.theory.tables.tree_lime import TreeLime
from explainers.theory.tables.tree_shapley import TreeShapley, check_size

T = TypeVar("T")

_MOST_NODES = 3_000_000
_ASSUMES = "The output is a sum over leaves, and each feature comes from one column."
SHAPLEY = Route(
    "Sum over leaves",
    "published",
    f"{_ASSUMES} For a leaf and a reference row, A holds the columns on which that row misses the "
    "leaf, and B those on which the instance does. The mean is over all the reference rows.",
    r"\phi_j = E \sum_{l:\, A \cap B = \emptyset} v_l \frac{|A|!\,|B|!}{(|A| + |B|)!}"
    r" \left(\frac{1_{j \in A}}{|A|} - \frac{1_{j \in B}}{|B|}\right)",
    "Lundberg et al. (2020), “From local explanations to global understanding with explainable AI "
    "for trees”",
)
LIME_LIMIT = Route(
    "Sum over leaves",
    "published",
    f"{_ASSUMES} A column meets a leaf's conditions with probability a in the row's bin and b in "
    "the others, and q is the probability of the row's bin under the kernel.",
    r"\beta_j = \sum_l v_l (a_{lj} - b_{lj}) \prod_{k \ne j} (q_k a_{lk} + (1 - q_k) b_{lk})",
    "Garreau and von Luxburg (2020), “Looking Deeper into Tabular LIME”",
)


class LeafSum:
    """The explained output as a constant plus a sum over leaves, checked against the model."""

    def __init__(
        self, request: Request[TableMasker], model: EstimatorModel, ensemble: Ensemble, scale: str
    ) -> None:
        output, index = request.problem.output, request.problem.output.index
        self._group = index if len(ensemble.groups) > 1 else 0
        trees = ensemble.groups[self._group]
        if sum(len(tree.left) for tree in trees) > _MOST_NODES:
            raise Unreadable(f"its trees have more than {_MOST_NODES:,} nodes")
        self._pipeline = pipeline = ColumnwisePipeline(request, model, ensemble.to_numbers)
        self._nodes = nodes = self._once("nodes", lambda: Nodes(trees, pipeline.map.columns))
        if nodes.values.shape[1] > 1:
            self._values = nodes.values[:, index]
        else:
            # A binary model's one score is for its second class.
            is_negated = len(ensemble.groups) == 1 and ensemble.is_boosted and index == 0
            self._values = -nodes.values[:, 0] if is_negated else nodes.values[:, 0]
        rows, features = pipeline.trial()
        self._constant, self._error = constant_gap(
            request.game.evaluate_rows(rows).on("score" if ensemble.is_boosted else scale),
            nodes.total(nodes.splits.encode(features), self._values),
            "its leaves do not add up to its output",
        )
        self._is_sum = output.is_score(scale) or not ensemble.is_boosted

    def shapley_values(self) -> Answer:
        prepared = self._shapley()
        values = prepared.values(self._nodes.splits.encode(self._pipeline.own), self._values)[0]
        mean = self._constant + float(prepared.reach @ self._values)
        errors = (2 * self._error,) * len(values)
        return Answer(Attribution(tuple(values.tolist()), errors, mean), "exact", SHAPLEY)

    def shapley_values_of(self, rows: Floats) -> Floats:
        codes = self._nodes.splits.encode(self._pipeline.features(rows))
        return self._shapley().values(codes, self._values)

    def lime_limit(self, bins: list[Bins], shares: Floats) -> Answer:
        nodes, pipeline = self._nodes, self._pipeline
        self._require_sum()
        prepared = self._once("lime", lambda: TreeLime(nodes, find_cells(pipeline, nodes)))
        own = nodes.splits.encode(pipeline.own)[:, 0]
        found = prepared.limit(bins, shares, own, self._values)
        errors = tuple(error + 2 * self._error for error in found.errors)
        limit = Attribution(found.values, errors, found.intercept + self._constant)
        return Answer(limit, "exact", LIME_LIMIT)

    def _shapley(self) -> TreeShapley:
        pipeline, rows = self._pipeline, self._pipeline.row.table.values
        check_size(self._nodes, len(rows))
        self._require_sum()

        def prepare() -> TreeShapley:
            batches = (pipeline.features(rows[some]) for some in pipeline.map.batches(len(rows)))
            codes = np.hstack(list(map(self._nodes.splits.encode, batches)))
            return TreeShapley(self._nodes, codes, pipeline.row.size)

        return self._once("shapley", prepare)

    def _require_sum(self) -> None:
        """This follows the other checks, so that the score is offered only if it passed them."""
        if not self._is_sum:
            raise OnlyForScore("a boosted model's probability is not a sum over its leaves")

    def _once(self, name: str, work: Callable[[], T]) -> T:
        return self._pipeline.preparation.once((name, self._group), work)
