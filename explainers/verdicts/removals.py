"""Verdicts on FRED's drops, and on its subset against theory's smallest or a new measurement."""

import math
from dataclasses import replace

from explainers.core.diagnostics import FredDiagnostics
from explainers.core.prose import amount
from explainers.core.results import Explanation, Verdict
from explainers.verdicts import weights
from explainers.verdicts.wording import as_theory_or_tied, search_for_shorter, some_parts

# Two measurements of one drop are seldom so many standard errors apart.
_ERRORS = 3.5


def judge(found: Explanation, reference: Explanation) -> Verdict:
    """The drops are judged first. If they agree, the subset decides."""
    drops = weights.compare(found, reference)
    if drops.status != "agrees":
        return drops
    is_estimate = reference.basis == "estimate"
    subset = (_against_estimate if is_estimate else _against_smallest)(found, reference)
    return replace(subset, detail=f"{drops.detail} {subset.detail}".strip())


def _against_smallest(found: Explanation, theory: Explanation) -> Verdict:
    assert found.removal
    assert theory.removal
    ours, theirs = found.removal, theory.removal
    if not ours.met and not theirs.met:
        return Verdict("agrees", "Theory too finds no subset that is enough.")
    if ours.met and theirs.met and (same := as_theory_or_tied(found, theory, "subset")):
        return Verdict("agrees", same)
    noise = 3 * FredDiagnostics.of(found).drop_error
    best = FredDiagnostics.of(theory).best_drops
    if ours.met and theirs.met and len(ours.parts) == len(theirs.parts):
        if theirs.drop - ours.drop <= noise:
            return Verdict("agrees", "This subset is as small and as strong as theory's.")
        return Verdict("close", "This subset is as small as theory's, but weaker.")
    shorter = min(len(removal.parts) for removal in (ours, theirs) if removal.met)
    if shorter <= len(best) and abs(best[shorter - 1] - FredDiagnostics.of(theory).needed) <= noise:
        edge = f"Hiding {some_parts(found, shorter)} is right on the edge of being enough"
        return Verdict("close", f"{edge}, so the sizes differ.")
    if not ours.met:
        return Verdict(
            "differs", f"Theory finds that hiding {some_parts(found, shorter)} is enough."
        )
    if not theirs.met or len(ours.parts) < len(theirs.parts):
        return Verdict("differs", "Theory finds that no subset this small is enough.")
    extra = some_parts(found, len(ours.parts) - len(theirs.parts))
    return Verdict("close", f"This subset has {extra} more than it needs.")


def _against_estimate(found: Explanation, estimate: Explanation) -> Verdict:
    removal, again = found.removal, FredDiagnostics.of(estimate).remeasured
    assert removal
    assert again
    assert estimate.removal
    noise = _ERRORS * math.hypot(again["error"], FredDiagnostics.of(found).drop_error) + 1e-9
    measured = f"Measured again, hiding it lowers the output by {amount(again['value'])}"
    if removal.parts and abs(again["value"] - removal.drop) > noise:
        return Verdict("differs", f"{measured}, and not the {amount(removal.drop)} that it claims.")
    if (
        removal.met
        and again["value"] + _ERRORS * again["error"] < FredDiagnostics.of(estimate).needed
    ):
        return Verdict("close", f"{measured}, which is not enough.")
    verdict = search_for_shorter(found, estimate, removal, estimate.removal, "subset")
    return replace(verdict, detail=f"{measured}." if removal.parts else "")
