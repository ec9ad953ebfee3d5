"""Verdicts on a rule for a table, against theory."""

from explainers.core.prose import percent
from explainers.core.results import Explanation, Verdict


def judge(found: Explanation, theory: Explanation) -> Verdict:
    """A tree's leaf is a perfect rule, but wider ones may exist: it is the rule to beat."""
    assert found.rule
    assert theory.rule
    ours, leaf = found.rule.coverage, theory.rule.coverage
    if not found.rule.met:
        return Verdict("close", "This rule misses the threshold, which the tree's own leaf meets.")
    if ours == leaf:
        return Verdict("agrees", "This rule covers as much as the tree's own leaf.")
    comparison = f"it covers {percent(ours)} against {percent(leaf)}."
    if ours > leaf:
        return Verdict("agrees", f"This rule beats the tree's own leaf: {comparison}")
    return Verdict("close", f"This rule is narrower than the tree's own leaf: {comparison}")
