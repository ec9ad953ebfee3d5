"""Theory for tables: linear scores and single trees, behind steps that treat columns one by one."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.conditions import Condition, all_hold
from explainers.core.diagnostics import Diagnostics, Route
from explainers.core.errors import NoTheory
from explainers.core.results import Attribution, Finding, Rule
from explainers.game.bins import bins_of
from explainers.game.problem import Problem
from explainers.maskers.boxes import simplest_between
from explainers.maskers.table import MISSING, Row, TableMasker
from explainers.models.adapters import EstimatorModel
from explainers.models.structure.pipelines import (
    LINEAR,
    TREES,
    coefficients_of,
    own_name,
    treats_columns_apart,
)
from explainers.theory.base import Options, Request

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
LEAF = Route(
    "The tree's own leaf",
    "derived",
    "Every row in the instance's leaf gets its class. So this rule is perfectly precise, and a "
    "search should cover at least as much.",
    r"\mathrm{Pre}(\text{leaf}) = 1",
)


class Scaled(Protocol):
    scale: str


class LimeSettings(Scaled, Protocol):
    n_samples: int
    ridge: float
    selection: str
    bins: str
    bandwidth: float


def shapley_values(request: Request[TableMasker], settings: Scaled, options: Options) -> Finding:
    row = request.problem.masker.row
    terms = _terms(request.problem, settings.scale)
    values = [-float(term(row.table.values[:, j]).mean()) for j, term in enumerate(terms)]
    base = request.problem.prediction("score") - sum(values)
    attribution = Attribution(tuple(values), (0.0,) * row.size, base)
    return Finding(row.parts, "exact", attribution, diagnostics=Diagnostics(route=SHAPLEY))


def lime_limit(request: Request[TableMasker], settings: LimeSettings, options: Options) -> Finding:
    if settings.selection != "none":
        raise NoTheory("No theory covers LIME with feature selection. Turn it off to compare.")
    problem, row = request.problem, request.problem.masker.row
    inside, outside, shares = np.zeros((3, row.size))
    for j, term in enumerate(_terms(problem, settings.scale)):
        bins = bins_of(row, j, settings.bins)
        means, others = term(bins.expected_values()), bins.shares.copy()
        shares[j], others[bins.own] = others[bins.own], 0
        inside[j] = means[bins.own]
        outside[j] = others @ means / others.sum() if others.any() else inside[j]
    whole = problem.prediction("score")
    limit: Floats = np.append(inside - outside, whole + outside.sum())
    solution = limit
    diagnostics = Diagnostics(route=LIME_LIMIT, limit=limit[:-1].tolist())
    if is_finite := "n_samples" in request.given:
        solution = _with_ridge(limit, shares, whole, settings)
        diagnostics |= Diagnostics(limit_kind="exact", ridge_bias=(solution - limit)[:-1].tolist())
    attribution = Attribution(tuple(solution[:-1].tolist()), (0.0,) * row.size, float(solution[-1]))
    return Finding(
        row.parts, "approximate" if is_finite else "exact", attribution, diagnostics=diagnostics
    )


def leaf_rule(request: Request[TableMasker], settings: object, options: Options) -> Finding:
    row = request.problem.masker.row
    model = _readable(request.problem, TREES, "it is not a single decision tree")

    def leaves(rows: Floats) -> Any:
        return model.steps[-1].apply(model.features(row.frame(rows)))

    own = leaves(row.values[None])[0]
    found = {}
    for j in range(row.size):
        codes = np.union1d(row.table.values[:, j], row.values[[j]])
        stays = leaves(_varying(row, j, codes)) == own
        if not stays.all():
            found[j] = _condition(row, j, codes, stays)
    box = tuple(found.values())
    coverage = float(all_hold(box, row.frame(row.table.unseen)).mean())
    rule = Rule(tuple(found), tuple(map(str, box)), 1.0, (1.0, 1.0), coverage, True, True, box)
    diagnostics = Diagnostics(route=LEAF, unseen_rows=len(row.table.unseen), is_floor=True)
    return Finding(row.parts, "exact", rule=rule, diagnostics=diagnostics)


def _condition(row: Row, j: int, codes: Floats, stays: Any) -> Condition:
    """The values that stay in the leaf. A tree's cut is placed between the same two data values."""
    column, missing = row.columns[j], bool(stays[codes == MISSING].any())
    codes, stays = codes[codes != MISSING], stays[codes != MISSING]
    kept = np.flatnonzero(stays)
    if column.kind != "number" or not len(kept):
        labels = (column.label(float(code)) for code in codes[kept])
        return Condition(
            column.name, values=tuple(v for v in labels if v is not None), missing=missing
        )
    low, high = (
        simplest_between(*codes[at : at + 2].tolist()) if 0 <= at < len(codes) - 1 else None
        for at in (kept[0] - 1, kept[-1])
    )
    return Condition(column.name, low, high, missing=missing)


def _with_ridge(limit: Floats, shares: Floats, whole: float, settings: LimeSettings) -> Floats:
    """The mean fit over runs: the kernel tilts each column's coin, and keeps them independent."""
    fade = np.exp(-0.5 / (settings.bandwidth**2 * len(shares)))
    totals = shares + (1 - shares) * fade
    tilted = np.append(shares / totals, 1)
    moments = np.outer(tilted, tilted) + np.diag(tilted * (1 - tilted))
    moments *= (settings.n_samples - 1) * totals.prod()
    penalty = np.diag(np.append(np.full(len(shares), settings.ridge), 0))
    return np.asarray(np.linalg.lstsq(moments + 1 + penalty, moments @ limit + whole)[0])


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
    rows = np.vstack([row.values, *(_varying(row, j, codes) for j, codes in enumerate(probes))])
    scores = np.asarray(model.features(row.frame(rows)) @ own, dtype=float)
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


def _varying(row: Row, j: int, codes: Floats) -> Floats:
    rows = np.tile(row.values, (len(codes), 1))
    rows[:, j] = codes
    return rows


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
