"""Verdicts on a method that has no reference."""

from explainers.core.prose import amount, percent
from explainers.core.results import Explanation, Verdict

# Sundararajan, Taly and Yan (2017) advise more steps until the sum is within 5%.
_COMPLETE, _FAR = 0.05, 0.25


def of_plugin(found: Explanation) -> Verdict:
    if found.rule:
        precision = f"On fresh samples, the rule's precision is {percent(found.rule.precision)}"
        if found.rule.met:
            return Verdict("agrees", f"{precision}.", "estimate")
        return Verdict("close", f"{precision}, which is under 95%.", "estimate")
    assert found.attribution
    if (total := found.diagnostics.total) is None:
        return Verdict("unknown", "There is no reference for this method. Its scores test it.")
    added = sum(found.attribution.values)
    gap = abs(added - total) / max(abs(total), 0.01 * max(map(abs, found.attribution.values)), 1e-9)
    sums = f"the weights add up to {amount(added)}, and the output changes by {amount(total)}"
    if gap <= _COMPLETE:
        return Verdict("agrees", f"Completeness holds: {sums}.")
    return Verdict(
        "close" if gap <= _FAR else "differs", f"Completeness fails: {sums}. Try more steps."
    )
