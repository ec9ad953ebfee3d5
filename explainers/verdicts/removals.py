"""Verdicts on FRED's drops, and on its subset against theory's smallest or a new measurement."""

import math

from explainers.core.diagnostics import FredDiagnostics
from explainers.core.prose import amount
from explainers.core.results import Explanation, Verdict
from explainers.verdicts import weights
from explainers.verdicts.wording import is_among, search_for_shorter, some_parts

# Two measurements of one drop are seldom so many standard errors apart.
_ERRORS = 3.5


def judge(found: Explanation, reference: Explanation) -> Verdict:
    """The drops are judged first. If they agree, the subset decides."""
    drops = weights.compare(found, reference)
    if drops.status != "agrees":
        return drops
    is_estimate = reference.basis == "estimate"
    subset = (_against_estimate if is_estimate else _against_smallest)(found, reference)
    return Verdict(subset.status, f"{drops.sentence} {subset.sentence}")


def _against_smallest(found: Explanation, theory: Explanation) -> Verdict:
    assert found.removal
    assert theory.removal
    ours, theirs = found.removal, theory.removal
    if not ours.met and not theirs.met:
        return Verdict("agrees", "Theory too finds no subset that is enough.")
    if ours.met and theirs.met and is_among(found, ours.parts, FredDiagnostics.of(theory).ties):
        return Verdict("agrees", "The subset is the one that it predicts.")
    noise = 3 * FredDiagnostics.of(found).drop_error
    best = FredDiagnostics.of(theory).best_drops
    if ours.met and theirs.met and len(ours.parts) == len(theirs.parts):
        if theirs.drop - ours.drop <= noise:
            return Verdict("agrees", "The subset is as good as the one that it predicts.")
        return Verdict("close", "The subset is as small as can be, but not the strongest.")
    shorter = min(len(removal.parts) for removal in (ours, theirs) if removal.met)
    if shorter <= len(best) and abs(best[shorter - 1] - FredDiagnostics.of(theory).needed) <= noise:
        return Verdict(
            "close",
            f"The subsets differ in size because the drop of {some_parts(found, shorter)} lies "
            "right at the threshold.",
        )
    if not ours.met:
        return Verdict(
            "differs",
            f"The subset differs from theory, which finds {some_parts(found, shorter)} enough.",
        )
    if not theirs.met or len(ours.parts) < len(theirs.parts):
        return Verdict("differs", "The subset differs from theory: none this small is enough.")
    extra = some_parts(found, len(ours.parts) - len(theirs.parts))
    return Verdict("close", f"The subset has {extra} more than the smallest.")


def _against_estimate(found: Explanation, estimate: Explanation) -> Verdict:
    removal, again = found.removal, FredDiagnostics.of(estimate).remeasured
    assert removal
    assert again
    assert estimate.removal
    noise = _ERRORS * math.hypot(again["error"], FredDiagnostics.of(found).drop_error) + 1e-9
    measured = f"On fresh samples the subset's drop is {amount(again['value'])}"
    if removal.parts and abs(again["value"] - removal.drop) > noise:
        return Verdict("differs", f"{measured}, and not the {amount(removal.drop)} that it claims.")
    if (
        removal.met
        and again["value"] + _ERRORS * again["error"] < FredDiagnostics.of(estimate).needed
    ):
        return Verdict("close", f"{measured}, which is not enough.")
    status, shorter = search_for_shorter(found, estimate, removal, estimate.removal, "subset")
    return Verdict(status, f"{measured}. {shorter}" if removal.parts else shorter)
