"""How an explanation stands against its reference, in computed sentences.

Each family of methods has a module with a `judge`, which a `Method` names as its own.
"""

from collections.abc import Callable
from typing import TypeAlias

from explainers.core.diagnostics import WeightDiagnostics
from explainers.core.prose import amount, count, percent
from explainers.core.results import Explanation, Reason, Verdict

# Takes an explanation and its reference. The runner adds the reference's basis to the verdict.
Judge: TypeAlias = Callable[[Explanation, Explanation], Verdict]


def without_reference(found: Explanation, reason: Reason) -> Verdict:
    if found.provenance.kind == "exact":
        return Verdict("exact", "Computed exactly, with no sampling.")
    if reason.estimate_calls:
        return Verdict(
            "unknown",
            "Not checked yet, because the model is slow. An independent estimate would take about "
            f"{count(reason.estimate_calls, 'model call')}.",
        )
    return Verdict("unknown", reason.sentence)


# Sundararajan, Taly and Yan (2017) advise more steps until the sum is within 5%.
_COMPLETE, _FAR = 0.05, 0.25


def on_own_terms(found: Explanation) -> Verdict:
    """For a method without references: its rule's precision, or the total that it claims."""
    if found.rule:
        precision = f"On fresh samples, the rule's precision is {percent(found.rule.precision)}"
        if found.rule.met:
            return Verdict("agrees", f"{precision}.", "estimate")
        return Verdict("close", f"{precision}, which is under 95%.", "estimate")
    assert found.attribution
    if (total := WeightDiagnostics.of(found).total) is None:
        return Verdict("unknown", "There is no reference for this method. Its scores test it.")
    added = sum(found.attribution.values)
    gap = abs(added - total) / max(abs(total), 0.01 * max(map(abs, found.attribution.values)), 1e-9)
    sums = f"the weights add up to {amount(added)}, and the output changes by {amount(total)}"
    if gap <= _COMPLETE:
        return Verdict("agrees", f"Completeness holds: {sums}.")
    return Verdict(
        "close" if gap <= _FAR else "differs", f"Completeness fails: {sums}. Try more steps."
    )
