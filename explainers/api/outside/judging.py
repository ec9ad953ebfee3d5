"""An outside explanation as one of ours, with its reference and its verdict."""

from dataclasses import replace
from typing import Any

import numpy as np

from explainers.api import runner
from explainers.api.outside import questions
from explainers.api.outside.claims import Claim
from explainers.core.arrays import Floats
from explainers.core.diagnostics import Diagnostics, Route, WeightDiagnostics
from explainers.core.errors import InputError
from explainers.core.progress import Progress
from explainers.core.results import Attribution, Explanation, Finding, Outcome, Verdict
from explainers.game.game import Game
from explainers.game.view import ProblemView
from explainers.methods import method_named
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
_ORDERS = 16
# Rounding may excuse a gap of about this share of the largest weight, in standard errors.
_MOST_ROUNDING = 0.01


def own_run(claim: Claim, seed: int, progress: Progress) -> Outcome:
    """Our own answer to the claim's question, with the same settings."""
    problem, given = claim.problem, dict(claim.settings)
    runner.check_settings(method_named(claim.method, problem.masker), given)
    if claim.method == "shap":
        # For shap, this is the size of its own run. Ours is there to be more exact.
        given.pop("n_samples", None)
    own = dict(runner.run(problem, {claim.method: given}, seed, progress))[claim.method]
    if own.failure and not claim.fault:
        raise InputError(own.failure)
    return own


def judged(claim: Claim, own: Outcome, seed: int, progress: Progress) -> Outcome:
    outcome = (_rule if claim.rule else _weights)(claim, own, seed, progress)
    found, reference, verdict = outcome.explanation, outcome.reference, outcome.verdict
    assert found
    assert verdict
    if claim.fault:
        verdict = Verdict(
            "differs", claim.fault, verdict.basis, own_headline="Does not fit the model"
        )
    elif claim.other_question and not (reference and outside.is_equal(found, reference)):
        verdict = outside.other_question(claim.other_question, verdict)
    elif verdict.status == "differs":
        verdict = replace(verdict, sentence=f"{verdict.sentence} {claim.hint}".strip())
    return replace(outcome, verdict=verdict)


def _explanation(claim: Claim, finding: Finding, game: Game[Any], **more: object) -> Explanation:
    given = {name: value for name, value in claim.settings.items() if name != "max_calls"}
    method, values = runner.prepare(claim.problem, claim.method, given | more)
    return runner.to_explanation(claim.problem, method, finding, values, None, game)


def _weights(claim: Claim, own: Outcome, seed: int, progress: Progress) -> Outcome:
    assert own.explanation
    outcome = (_as_lime if claim.method == "lime" else _as_shap)(claim, own, seed, progress)
    found, verdict = outcome.explanation, outcome.verdict
    assert found
    assert verdict
    if outcome.reference:
        whole = own.reference or own.explanation
        verdict = outside.with_rounding(verdict, found, outcome.reference)
        verdict = outside.with_omissions(verdict, found, whole, own.explanation)
    return replace(outcome, verdict=verdict)


def _as_lime(claim: Claim, own: Outcome, seed: int, progress: Progress) -> Outcome:
    """lime fits again on the parts that it keeps, but a bare list may just have been cut short."""
    ours = own.explanation
    assert ours
    assert ours.attribution
    n_samples = ours.provenance.settings["n_samples"]
    as_cut = _against(own, _found(claim, ours, np.array(ours.attribution.errors)), n_samples)
    is_right = as_cut.verdict and as_cut.verdict.status != "differs"
    if len(claim.weights) == len(ours.parts) or (claim.is_bare and is_right):
        return as_cut
    refit = {"selection": "highest", "n_features": len(claim.weights)}
    found = _found(claim, ours, _lime_errors(claim, ours, refit, seed, progress), **refit)
    calls = replace(found.provenance, model_calls=ours.provenance.model_calls, seed=seed)
    refitted = runner.judged(
        claim.problem, replace(found, provenance=calls), claim.settings.get("max_calls"), progress
    )
    return _against(refitted, found, n_samples)


def _as_shap(claim: Claim, own: Outcome, seed: int, progress: Progress) -> Outcome:
    """Values that are not exact are allowed the noise of shap's permutation explainer."""
    ours = own.explanation
    assert ours
    n_samples = int(claim.settings.get("n_samples", questions.USUAL_COALITIONS))
    found = _found(claim, ours, None)
    is_settled = claim.fault or claim.other_question
    if own.reference and not (is_settled or outside.is_equal(found, own.reference)):
        found = _found(claim, ours, _permutation_errors(claim, found, n_samples, seed, progress))
        found = replace(found, details={**found.details, "degrees_of_freedom": _ORDERS - 1})
    return _against(own, found, n_samples)


def _found(claim: Claim, ours: Explanation, errors: Floats | None, **more: object) -> Explanation:
    """The claim's weights on our parts. Without `errors`, they are taken to be exact."""
    size, selected = len(ours.parts), sorted(claim.weights)
    values = np.array([claim.weights.get(part, 0.0) for part in range(size)])
    diagnostics = WeightDiagnostics(
        source=claim.source, labels=list(WeightDiagnostics.of(ours).labels)
    )
    if len(selected) < size:
        diagnostics |= WeightDiagnostics(selected=selected)
    spread = np.zeros(size)
    if errors is not None:
        spread[selected] = np.hypot(errors[selected], _rounding_error(values))
    weights = Attribution(tuple(values.tolist()), tuple(spread.tolist()), claim.intercept)
    finding = Finding(
        ours.parts, "estimated", weights, notes=tuple(claim.notes), diagnostics=diagnostics
    )
    return _explanation(claim, finding, Game(claim.problem), **more)


def _against(ours: Outcome, found: Explanation, n_samples: int) -> Outcome:
    """The outcome of `found`, with the reference that `ours` has."""
    if ours.reference:
        verdict = outside.judge_weights(found, ours.reference, n_samples)
    else:
        reason = ours.no_theory.sentence if ours.no_theory else ""
        verdict = Verdict(
            "unknown",
            f"There is no reference to check it by. {reason} Pass max_calls to allow an estimate.",
        )
    return Outcome(found, ours.reference, ours.no_theory, verdict=verdict)


def _rounding_error(values: Floats) -> float:
    """Pasted weights are often cut to a few decimals, which is no fault of theirs."""
    return float(min(outside.rounding_step(values) / 4, _MOST_ROUNDING * np.abs(values).max()))


def _lime_errors(
    claim: Claim, ours: Explanation, refit: dict[str, Any], seed: int, progress: Progress
) -> Floats:
    """lime gives no errors, but our run with as many samples has the same ones."""
    assert ours.attribution
    errors = np.array(ours.attribution.errors)
    if not errors.any():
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
    size = len(view.parts)
    gains = questions.gains(view.score, [view.random.permutation(size) for _ in range(_ORDERS)])
    n_orders = questions.orders_within(n_coalitions, size)
    return np.asarray(np.std(gains, axis=0, ddof=1) / np.sqrt(n_orders))


def _rule(claim: Claim, own: Outcome, seed: int, progress: Progress) -> Outcome:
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
    return Outcome(
        found, reference, verdict=outside.judge_rule(found, rule.precision, own.explanation)
    )
