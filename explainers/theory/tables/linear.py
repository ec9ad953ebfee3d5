"""Formulas for a linear score, and for the probability of a binary logistic model."""

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.diagnostics import Route
from explainers.core.results import Attribution
from explainers.game.bins import Bins
from explainers.maskers.table import TableMasker
from explainers.models.adapters import EstimatorModel
from explainers.models.structure.ensembles.tree import dense
from explainers.models.structure.pipelines import coefficients_of
from explainers.theory.base import Request
from explainers.theory.tables import logistic
from explainers.theory.tables.formula import Answer, OnlyForScore, constant_gap, distinct_rows
from explainers.theory.tables.pipeline import ColumnwisePipeline
from explainers.theory.tables.quadrature import term_distributions

# How far the log-odds may climb within one panel of the quadrature.
_STEEPEST = 2.0
_SAME_PROBABILITY = 1e-6
_NOT_LOGISTIC = "its probability is not the logistic function of one score"

_ASSUMES = "The score is a sum of one term for each column."
LIME_LIMIT = Route(
    "Linear score",
    "derived",
    f"{_ASSUMES} Columns are sampled independently, so the bandwidth plays no part.",
    r"\beta_j = E[g_j \mid \text{the row's bin}] - E[g_j \mid \text{another bin}]",
    "Garreau and von Luxburg (2020), “Explaining the Explainer”",
)
SHAPLEY = Route(
    "Linear score", "published", _ASSUMES, r"\phi_j = g_j(x_j) - E[g_j]", "Lundberg and Lee (2017)"
)
_LOGISTIC = f"{_ASSUMES} The probability is its logistic function, written as a sum of sines."
LOGISTIC_LIME_LIMIT = Route(
    "Logistic probability",
    "derived",
    f"{_LOGISTIC} A term's characteristic function is a in the row's bin and b in the others, and "
    "q is the probability of the row's bin under the kernel.",
    r"\beta_j = \int_0^\infty \mathrm{Im}\Big[(a_j - b_j) \prod_{k \ne j}"
    r" (q_k a_k + (1 - q_k) b_k)\Big] \frac{d\omega}{\sinh \pi\omega}",
)
LOGISTIC_SHAPLEY = Route(
    "Logistic probability",
    "derived",
    f"{_LOGISTIC} The instance's score is s, and a reference row's value in column k adds δ to it. "
    "The mean is over all the reference rows.",
    r"\phi_j = E \int_0^1 \int_0^\infty \mathrm{Im}\Big[e^{i\omega s} (1 - e^{i\omega\delta_j})"
    r" \prod_{k \ne j} (1 - t + t e^{i\omega\delta_k})\Big] \frac{d\omega\,dt}{\sinh \pi\omega}",
)


class LinearScore:
    """The explained class's score as a sum of one term for each column, checked against the model.

    Each term is zero at the instance's own value.
    """

    def __init__(self, request: Request[TableMasker], model: EstimatorModel, scale: str) -> None:
        from scipy.sparse import csr_array
        from scipy.special import expit

        output, weights = request.problem.output, coefficients_of(model.steps[-1])
        self._is_score, self._index = output.is_score(scale), output.index
        own = weights[output.index] if len(weights) > 1 else weights[0] * (2 * output.index - 1)
        self._pipeline = pipeline = ColumnwisePipeline(request, model, dense)
        cells = own.astype(float), (pipeline.map.columns, np.arange(len(own)))
        self._to_terms = csr_array(cells, (pipeline.row.size, len(own)))
        self._own = self._to_terms @ pipeline.own.T
        rows, features = pipeline.trial()
        real = request.game.evaluate_rows(rows)
        self._score, self._error = constant_gap(
            real.score, self._terms(features).sum(axis=0), "its score is not linear"
        )
        gap = np.abs(expit(real.score) - real.probability).max()
        if not self._is_score and (len(weights) > 1 or gap > _SAME_PROBABILITY):
            raise OnlyForScore(_NOT_LOGISTIC)

    def shapley_values(self) -> Answer:
        pipeline, rows = self._pipeline, self._pipeline.row.table.values

        def reference_terms() -> Floats:
            batches = pipeline.map.batches(len(rows))
            return np.hstack([self._to_terms @ pipeline.features(rows[b]).T for b in batches])

        terms = pipeline.preparation.once(("terms", self._index), reference_terms) - self._own
        if not self._is_score:
            firsts, shares = distinct_rows(pipeline.request.problem.masker)
            found = logistic.shapley_values(terms.T[firsts], shares, self._score)
            return self._answer(found, LOGISTIC_SHAPLEY)
        means = terms.mean(axis=1)
        found = Attribution(
            tuple((-means).tolist()), (0.0,) * len(means), self._score + means.sum()
        )
        return self._answer(found, SHAPLEY)

    def shapley_values_of(self, rows: Floats) -> Floats:
        if not self._is_score:
            raise OnlyForScore("a probability takes an integral for each row")
        own = self.shapley_values().attribution.values
        return np.asarray(self._terms(self._pipeline.features(rows)).T + own)

    def lime_limit(self, bins: list[Bins], shares: Floats) -> Answer:
        def evaluate(values: list[Floats]) -> list[Floats]:
            found = self._pipeline.by_column(values, self._terms, np.arange(len(values)))
            return [terms[0] for terms in found]

        terms = term_distributions(bins, evaluate, np.inf if self._is_score else _STEEPEST)
        if not self._is_score:
            found = logistic.lime_limit(terms, shares, self._score)
            return self._answer(found, LOGISTIC_LIME_LIMIT)
        inside, outside = np.array([term.masses @ term.values for term in terms]).T
        errors = tuple(term.error for term in terms)
        found = Attribution(tuple((inside - outside).tolist()), errors, self._score + outside.sum())
        return self._answer(found, LIME_LIMIT)

    def _terms(self, features: Floats) -> Floats:
        """A row for each column of the table, and a column for each row of features."""
        return np.asarray(self._to_terms @ features.T - self._own)

    def _answer(self, found: Attribution, route: Route) -> Answer:
        errors = tuple(error + 2 * self._error for error in found.errors)
        return Answer(Attribution(found.values, errors, float(found.intercept)), "exact", route)
