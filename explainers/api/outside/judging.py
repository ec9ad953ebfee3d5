"""An outside explanation as one of ours, with its reference and its verdict."""

from dataclasses import replace
from typing import Any

import numpy as np

from explainers.api import runner
from explainers.api.outside.claims import Claim
from explainers.core.arrays import Floats
from explainers.core.diagnostics import Diagnostics, Route, WeightDiagnostics
from explainers.core.progress import Progress
from explainers.core.results import Attribution, Explanation, Finding, Outcome, Verdict
from explainers.game.game import Game
from explainers.game.view import ProblemView
from explainers.methods.anchors.masks import measure_anchor
from explainers.methods.maire.masks import measure_rule
from explainers.methods.rules.table import anchors_finding, maire_finding, on_perturbed_rows
from explainers.verdicts import outside

_MEASURED = Route(
    "Measured afresh",
    "estimate",
    "The rule's precision on samples of our own, which its search never saw.",
    r"\mathrm{Pre}(A) = P(f(x) = f(\xi) \mid A)",
)
# shap's permutation explainer spends this many coalitions, unless it is told otherwise.
_USUAL_COALITIONS = 500
_ORDERS = 16


def judged(claim: Claim, own: Outcome, seed: int, progress: Progress) -> Outcome:
    """`own` is our own run with the same settings."""
    outcome = _rule(claim, seed, progress) if claim.rule else _weights(claim, own, seed, progress)
    assert outcome.verdict
    if claim.fault:
        return replace(outcome, verdict=Verdict("differs", claim.fault, outcome.verdict.basis))
    if claim.other_question and outcome.explanation and outcome.reference:
        verdict = outside.other_question(
            claim.other_question, outcome.explanation, outcome.reference
        )
        return replace(outcome, verdict=verdict)
    return outcome


def _explanation(claim: Claim, finding: Finding, game: Game[Any], **more: object) -> Explanation:
    given = {name: value for name, value in claim.settings.items() if name != "max_calls"}
    method, values = runner.prepare(claim.problem, claim.method, given | more)
    return runner.to_explanation(claim.problem, method, finding, values, None, game)


def _weights(claim: Claim, own: Outcome, seed: int, progress: Progress) -> Outcome:
    problem, ours = claim.problem, own.explanation
    assert ours
    size, selected = problem.masker.size, sorted(claim.weights)
    is_partial = len(selected) < size
    values = tuple(claim.weights.get(part, 0.0) for part in range(size))
    diagnostics = WeightDiagnostics(
        source=claim.source, labels=list(WeightDiagnostics.of(ours).labels)
    )
    if is_partial:
        diagnostics |= WeightDiagnostics(selected=selected)
    # lime fits again on the parts that it keeps.
    refit = (
        {"selection": "highest", "n_features": len(selected)}
        if is_partial and claim.method == "lime"
        else {}
    )

    def with_errors(errors: Floats) -> Explanation:
        kept = tuple((errors * np.isin(np.arange(size), selected)).tolist())
        weights = Attribution(values, kept, claim.intercept)
        finding = Finding(
            ours.parts, "estimated", weights, notes=tuple(claim.notes), diagnostics=diagnostics
        )
        return _explanation(claim, finding, Game(problem), **refit)

    if claim.method == "lime":
        found = with_errors(_lime_errors(claim, ours, refit, seed, progress))
        calls = replace(found.provenance, model_calls=ours.provenance.model_calls, seed=seed)
        outcome = runner.judged(
            problem, replace(found, provenance=calls), claim.settings.get("max_calls"), progress
        )
        n_samples = found.provenance.settings["n_samples"]
    else:
        found, outcome = with_errors(np.zeros(size)), own
        n_samples = int(claim.settings.get("n_samples", _USUAL_COALITIONS))
        is_settled = claim.fault or claim.other_question or not own.reference
        if not (is_settled or (own.reference and outside.is_equal(found, own.reference))):
            diagnostics |= WeightDiagnostics(degrees_of_freedom=_ORDERS - 1)
            found = with_errors(_permutation_errors(claim, found, n_samples, seed, progress))
    if outcome.reference:
        verdict = outside.judge_weights(found, outcome.reference, n_samples)
    else:
        reason = outcome.no_theory.sentence if outcome.no_theory else ""
        verdict = Verdict(
            "unknown",
            f"There is no reference to check it by. {reason} Pass max_calls to allow an estimate.",
        )
    return Outcome(found, outcome.reference, outcome.no_theory, verdict=verdict)


def _lime_errors(
    claim: Claim, ours: Explanation, refit: dict[str, Any], seed: int, progress: Progress
) -> Floats:
    """lime gives no errors, but our run with as many samples has the same ones."""
    assert ours.attribution
    errors = np.array(ours.attribution.errors)
    if not refit or not errors.any():
        return errors
    settings = {**ours.provenance.settings, **refit}
    fewer = runner.explain(claim.problem, "lime", settings, seed, progress).attribution
    assert fewer
    is_kept = (np.array(fewer.errors) > 0) & (errors > 0)
    growth = np.median(np.array(fewer.errors)[is_kept] / errors[is_kept]) if is_kept.any() else 1
    return np.asarray(np.maximum(fewer.errors, growth * errors))


def _permutation_errors(
    claim: Claim, found: Explanation, n_coalitions: int, seed: int, progress: Progress
) -> Floats:
    """The errors of a mean over random orders and their reverses, with so many coalitions."""
    view = ProblemView(Game(claim.problem, progress), found.provenance.settings["scale"], seed)
    size, gains = len(view.parts), []
    for _ in range(_ORDERS):
        ranks = view.random.permutation(size)
        masks = ranks < np.arange(size + 1)[:, None]
        forwards, backwards = np.diff(view.score(np.vstack([masks, ~masks])).reshape(2, -1))
        gains.append((forwards - backwards)[ranks] / 2)
    n_orders = max(1, n_coalitions // (2 * size + 1))
    return np.asarray(np.std(gains, axis=0, ddof=1) / np.sqrt(n_orders))


def _rule(claim: Claim, seed: int, progress: Progress) -> Outcome:
    problem, rule = claim.problem, claim.rule
    assert rule
    game, own_seed = Game(problem, progress), problem.own_seed(seed)
    given = {name: value for name, value in claim.settings.items() if name != "max_calls"}
    method, values = runner.prepare(problem, claim.method, given)
    threshold, n = values["threshold"], values["n_samples"]
    if rule.box is None:
        measure = measure_anchor if claim.method == "anchors" else measure_rule
        finding = measure(game, method.settings(**values), own_seed, rule.positions)
    elif claim.method == "maire":
        finding = maire_finding(game, rule.box, threshold, own_seed, n)
    else:
        certificate = on_perturbed_rows(game, rule.box, own_seed, "measurement", n)
        finding = anchors_finding(game, rule.box, certificate, threshold, n)
    assert finding.rule
    measured = replace(finding.rule, conditions=tuple(rule.conditions or finding.rule.conditions))
    finding = replace(finding, rule=measured)
    found = _explanation(
        claim, finding.with_more(Diagnostics(source=claim.source), *claim.notes), game
    )
    reference = _explanation(
        claim, replace(finding, notes=(), diagnostics=Diagnostics(route=_MEASURED)), game
    )
    return Outcome(found, reference, verdict=outside.judge_rule(found, rule.precision))
