"""Theory for tables: linear scores and single trees, behind steps that treat columns one by one."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.capabilities import Capability
from explainers.core.diagnostics import Diagnostics, Route
from explainers.core.errors import NoTheory
from explainers.core.results import Attribution, Finding
from explainers.game.bins import bins_of
from explainers.game.problem import Problem
from explainers.maskers.table import MISSING, Row, TableMasker
from explainers.models.adapters import EstimatorModel
from explainers.models.structure.pipelines import (
    LINEAR,
    coefficients_of,
    own_name,
    treats_columns_apart,
)
from explainers.theory.base import Options, Reference, Request
from explainers.theory.lime import rows

_MOST_PROBES = 200
_ASSUMES = "The score is a sum of one term for each column."
LIME_LIMIT = Route(
    "Linear score",
    "derived",
    f"{_ASSUMES} Columns are drawn independently, so the bandwidth plays no part.",
    r"\beta_j = E[g_j \mid \text{the row's bin}] - E[g_j \mid \text{another bin}]",
    "Garreau and von Luxburg (2020), “Explaining the Explainer”",
)
SHAPLEY = Route(
    "Linear score", "published", _ASSUMES, r"\phi_j = g_j(x_j) - E[g_j]", "Lundberg and Lee (2017)"
)


class Scaled(Protocol):
    scale: str


def shapley_values(request: Request[TableMasker], settings: Scaled, options: Options) -> Finding:
    row = request.problem.masker.row
    terms = _terms(request.problem, settings.scale)
    values = [-float(term(row.table.values[:, j]).mean()) for j, term in enumerate(terms)]
    base = request.problem.prediction("score") - sum(values)
    attribution = Attribution(tuple(values), (0.0,) * row.size, base)
    return Finding(row.parts, "exact", attribution, diagnostics=Diagnostics(route=SHAPLEY))


def lime_limit(request: Request[TableMasker], settings: rows.Settings, options: Options) -> Finding:
    if settings.selection != "none":
        raise NoTheory("No theory covers LIME with feature selection. Turn it off to compare.")
    problem, row = request.problem, request.problem.masker.row
    inside, outside = np.zeros((2, row.size))
    for j, term in enumerate(_terms(problem, settings.scale)):
        bins = bins_of(row, j, settings.bins)
        means, others = term(bins.expected_values()), bins.shares.copy()
        others[bins.own] = 0
        inside[j] = means[bins.own]
        outside[j] = others @ means / others.sum() if others.any() else inside[j]
    intercept = problem.prediction("score") + outside.sum()
    limit = Attribution(tuple((inside - outside).tolist()), (0.0,) * row.size, float(intercept))
    return rows.finding_of(request, settings, limit, "exact", LIME_LIMIT)


def _terms(problem: Problem[TableMasker], scale: str) -> list[Callable[[Floats], Floats]]:
    """For each column, what a value adds to the score in place of the instance's own."""
    model, row = _readable(problem, LINEAR, "its score is not linear"), problem.masker.row
    if not problem.output.is_score(scale):
        raise NoTheory(
            "No theory covers this model, because its probability is not linear; "
            "its score has one.",
            score_has_theory=True,
        )
    weights = coefficients_of(model.steps[-1])
    own = (
        weights[problem.output.index]
        if len(weights) > 1
        else weights[0] * (2 * problem.output.index - 1)
    )
    probes = [_probes(row, j) for j in range(row.size)]
    varied = np.vstack([row.values, *(row.varying(j, codes) for j, codes in enumerate(probes))])
    scores = np.asarray(model.features(row.frame(varied)) @ own, dtype=float)
    effects = np.split(scores[1:] - scores[0], np.cumsum([len(codes) for codes in probes[:-1]]))
    return [_interpolation(codes, effect) for codes, effect in zip(probes, effects, strict=True)]


def _probes(row: Row, j: int) -> Floats:
    """The values that fix a term: all of them, or a spread of a number's, as it is linear."""
    codes = np.union1d(row.table.values[:, j], row.values[[j]])
    if row.columns[j].kind != "number" or len(codes) <= _MOST_PROBES:
        return codes
    return np.union1d(codes[:: len(codes) // _MOST_PROBES], codes[-2:])


def _interpolation(codes: Floats, effects: Floats) -> Callable[[Floats], Floats]:
    known = codes != MISSING

    def term(values: Floats) -> Floats:
        between = np.interp(values, codes[known], effects[known]) if known.any() else 0.0
        return np.where(values == MISSING, effects[-1], between)

    return term


def _readable(
    problem: Problem[TableMasker], classifiers: set[str], otherwise: str
) -> EstimatorModel:
    model = problem.model
    if not isinstance(model, EstimatorModel):
        why = model.opaque_reason
    elif own_name(model.steps[-1]) not in classifiers:
        why = otherwise
    elif not all(map(treats_columns_apart, model.steps[:-1])):
        why = "a step of its pipeline may mix columns, or bend them"
    else:
        return model
    raise NoTheory(f"No theory covers this model, because {why}.")


REFERENCES = [
    Reference("lime", Capability.ROWS, lime_limit),
    Reference("shap", Capability.ROWS, shapley_values),
]
