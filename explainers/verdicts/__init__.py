"""How an explanation stands against its reference, in computed sentences.

Each family of methods has a module with a `judge`, which a `Method` names as its own.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from explainers.core.diagnostics import WeightDiagnostics
from explainers.core.prose import amount, count, percent
from explainers.core.results import Explanation, Reason, Verdict
from explainers.verdicts.rules import if_measured_well
from explainers.verdicts.wording import unconfirmed

# Takes an explanation and its reference. The runner adds the reference's basis to the verdict.
Judge: TypeAlias = Callable[[Explanation, Explanation], Verdict]


def without_reference(found: Explanation, reason: Reason) -> Verdict:
    if found.provenance.kind == "exact":
        return Verdict("exact", "Nothing was sampled.")
    if reason.estimate_calls:
        return Verdict(
            "unknown",
            "The model is slow, and a check would take about "
            f"{count(reason.estimate_calls, 'model call')}.",
        )
    return Verdict("unknown", reason.sentence)


# Sundararajan, Taly and Yan (2017) advise more steps until the sum is within 5%.
_COMPLETE, _FAR = 0.05, 0.25


def on_own_terms(found: Explanation) -> Verdict:
    """For a method without references: its rule's precision, or the total that it claims."""
    if found.rule:
        precision = f"On fresh samples, its precision is {percent(found.rule.precision)}"
        if not found.rule.met:
            under = f"{precision}, which is under 95%."
            return Verdict("close", under, "estimate", own_headline="Not precise enough")
        verdict = Verdict("agrees", f"{precision}.", own_headline="Holds when measured")
        if len(found.rule.parts) == len(found.parts) > 1:
            verdict = unconfirmed(f"It holds every {found.unit}, which is enough for any model.")
        return replace(if_measured_well(found, verdict), basis="estimate")
    assert found.attribution
    if (total := WeightDiagnostics.of(found).total) is None:
        return Verdict("unknown", "There is no reference for this method. Its scores test it.")
    if not any(found.attribution.values) and not total:
        return unconfirmed("Every weight is zero, so their sum shows nothing.")
    added = sum(found.attribution.values)
    gap = abs(added - total) / max(abs(total), 0.01 * max(map(abs, found.attribution.values)), 1e-9)
    sums = f"The weights add up to {amount(added)}"
    if gap <= _COMPLETE:
        return Verdict("agrees", f"{sums}, and the output changes by {amount(total)}.")
    sentence = f"{sums}, but the output changes by {amount(total)}. Try more steps."
    return Verdict("close" if gap <= _FAR else "differs", sentence)
