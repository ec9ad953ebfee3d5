"""Verdicts on a rule for a table, against the proved widest box or a single tree's leaf."""

from explainers.core.diagnostics import BoxFamily
from explainers.core.prose import count, percent
from explainers.core.results import Explanation, Verdict

# MAIRE rounds a rule's ends, which may cost a few of its rows and a tenth of its margin.
_ROUNDING_SHARE, _ROUNDING_SLACK = 0.05, 0.1
# MAIRE's search is a heuristic, so a narrower box is no error. It differs from the proof only if
# it lacks this share of the proved box's rows, and at least this many.
_FAR_SHARE, _FAR_ROWS = 0.5, 20


def judge(found: Explanation, theory: Explanation) -> Verdict:
    assert found.rule
    family = theory.diagnostics.proved_for
    if family is None:
        return _against_leaf(found, theory)
    verdict = _against_proof(found, theory, family)
    status, sentences = verdict.status, [verdict.sentence]
    if family["cut_short"]:
        sentences.append("The proof reached its work limit before it could cover more conditions.")
    if status == "agrees" and precise_rows(found, _ROUNDING_SLACK) and not found.rule.met:
        status = "close"
        sentences.append("The unseen rows do not confirm this rule's precision.")
    return Verdict(status, " ".join(sentences))


def _against_proof(found: Explanation, theory: Explanation, family: BoxFamily) -> Verdict:
    """Boxes are compared on the search rows, since both searches maximise their number."""
    ours, widest = precise_rows(found, _ROUNDING_SLACK), precise_rows(theory)
    boxes = _described(family)
    if not widest:
        proved = f"A proof shows that no box {boxes} is precise enough on the search rows."
        if not ours:
            return Verdict("agrees", f"{proved} Nor is this rule.")
        return Verdict("agrees", f"{proved} This rule is, {_advantage(found, family)}.")
    proved = f"By proof, the widest precise box {boxes} holds {count(widest, 'search row')}."
    if ours > widest:
        return Verdict("agrees", f"{proved} This rule holds {ours:,}, {_advantage(found, family)}.")
    if ours == widest:
        return Verdict("agrees", f"{proved} So does this rule.")
    if ours >= (1 - _ROUNDING_SHARE) * widest:
        return Verdict("agrees", f"{proved} This rule holds nearly as many: {ours:,}.")
    shortfall = f"holds only {ours:,}" if ours else "is not precise enough on the search rows"
    if found.provenance.settings["search"] == "published":
        why = "the published search is local, and can stop short"
        return Verdict("close", f"{proved} This rule {shortfall}: {why}.")
    is_far = widest - ours >= max(_FAR_SHARE * widest, _FAR_ROWS)
    return Verdict("differs" if is_far else "close", f"{proved} This rule {shortfall}.")


def precise_rows(explanation: Explanation, slack: float = 0.0) -> int:
    """The search rows in the box, or 0 if it misses the goal by more than `slack` of the margin."""
    counts = explanation.diagnostics.on_search_rows
    assert counts
    margin = counts["needed"] - explanation.provenance.settings["threshold"] * counts["inside"]
    is_precise = counts["same_class"] >= counts["needed"] - slack * margin - 1e-9
    return counts["inside"] if is_precise else 0


def _described(family: BoxFamily) -> str:
    conditions = f"with at most {count(family['conditions'], 'condition')}"
    if family["bins"] is None:
        return f"{conditions} and any cuts"
    return f"{conditions} on a grid of {family['bins']:,} bins per column"


def _advantage(found: Explanation, family: BoxFamily) -> str:
    """Why a rule can beat the proved box."""
    assert found.rule
    if len(found.rule.parts) > family["conditions"]:
        return "because it has more conditions"
    if family["bins"] is None:
        return "because rounding its ends used a little of the margin"
    return "because its cuts can be finer than the grid's"


def _against_leaf(found: Explanation, theory: Explanation) -> Verdict:
    """A tree's leaf is perfectly precise, but wider rules may exist: it is the rule to beat."""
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
