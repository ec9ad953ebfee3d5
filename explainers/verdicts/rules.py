"""Verdicts on a rule: against theory's shortest rule or widest box, or a new measurement."""

from explainers.core.bounds import clopper_pearson
from explainers.core.diagnostics import BoxDiagnostics, BoxFamily, RuleDiagnostics
from explainers.core.prose import count, percent
from explainers.core.results import Explanation, Verdict, rule_noun
from explainers.verdicts.weights import FALSE_ALARM
from explainers.verdicts.wording import (
    EXACTLY,
    is_among,
    search_for_shorter,
    some_parts,
    word_counts,
)


def judge(found: Explanation, reference: Explanation) -> Verdict:
    assert found.rule
    if reference.basis == "estimate":
        return _against_estimate(found, reference)
    return (_against_shortest if found.rule.box is None else _against_box)(found, reference)


def _against_shortest(found: Explanation, theory: Explanation) -> Verdict:
    assert found.rule
    assert theory.rule
    ours, theirs = found.rule, theory.rule
    noun, shortest = rule_noun(found.method), RuleDiagnostics.of(theory).shortest_possible
    same = is_among(found, ours.parts, [theirs.parts, *RuleDiagnostics.of(theory).ties])
    if shortest is None and theory.provenance.kind != "exact":
        return _judge_against_guess(found, theory, same=same)
    if found.provenance.kind == "exact" and len(ours.parts) == len(theirs.parts):
        return Verdict("exact", EXACTLY)
    if not theirs.met:
        return Verdict(
            "differs" if ours.met else "agrees",
            f"By theory, no {noun} this short gets past {percent(theirs.precision)}.",
        )
    if same:
        return Verdict("agrees", f"This is the {noun} that theory predicts.")
    shortest = len(theirs.parts) if shortest is None else shortest
    if len(ours.parts) < shortest:
        # Only a certificate claims more than that the samples happened to pass.
        is_honest_luck = ours.met and not ours.certified and not RuleDiagnostics.of(found).ending
        start = "By theory," if is_honest_luck else "This differs from theory:"
        return Verdict(
            "close" if is_honest_luck else "differs",
            f"{start} a valid {noun} needs {some_parts(found, shortest)}, so this one is "
            "under the threshold.",
        )
    if not ours.met:
        return Verdict(
            "differs",
            f"This differs from theory: this {noun} misses the threshold, at "
            f"{percent(ours.precision)}, and theory's {some_parts(found, len(theirs.parts))} "
            "reach it.",
        )
    extra = len(ours.parts) - len(theirs.parts)
    if extra <= 0 and shortest < len(ours.parts):
        return Verdict("agrees", f"Its length is within theory's range for the shortest {noun}.")
    if extra <= 0:
        return Verdict(
            "agrees", f"As short as the shortest {noun}, though with other {found.unit}s."
        )
    if not theirs.parts:
        return Verdict("close", f"By theory, the empty {noun} is enough already.")
    return Verdict(
        "close", f"{some_parts(found, extra).capitalize()} longer than the shortest {noun}."
    )


def _judge_against_guess(found: Explanation, theory: Explanation, *, same: bool) -> Verdict:
    """An approximation or a conjecture can be matched, but it cannot prove a run wrong."""
    assert found.rule
    assert theory.rule
    route, noun = theory.diagnostics.route, rule_noun(found.method)
    guess = "conjecture" if route and route.source == "conjecture" else "approximation"
    if same:
        return Verdict("agrees", f"This is the {noun} that the {guess} predicts.")
    ours, theirs = (word_counts(found, rule.parts) for rule in (found.rule, theory.rule))
    sizes = [some_parts(found, words.total()) for words in (ours, theirs, ours & theirs)]
    return Verdict(
        "close",
        f"This {noun} has {sizes[0]} and the {guess}'s has {sizes[1]}; they share {sizes[2]}.",
    )


def _against_estimate(found: Explanation, estimate: Explanation) -> Verdict:
    rule, again = found.rule, RuleDiagnostics.of(estimate).remeasured
    assert rule
    assert again
    assert estimate.rule
    n, noun = again["samples"], rule_noun(found.method)
    lower, upper = clopper_pearson(round(again["value"] * n), n, FALSE_ALARM / 2)
    measured = f"{percent(again['value'])} on {count(n, 'fresh sample')}"
    if upper < rule.precision_interval[0] or lower > rule.precision_interval[1]:
        return Verdict(
            "differs",
            f"This differs from an independent estimate: the {noun} claims a precision of "
            f"{percent(rule.precision)}, and has {measured}.",
        )
    start = f"An independent estimate gives a precision of {measured}"
    if rule.met and upper < found.provenance.settings["threshold"]:
        return Verdict("close", f"{start}, which is under the threshold.")
    status, shorter = search_for_shorter(found, estimate, rule, estimate.rule, noun)
    return Verdict(status, f"{start}. {shorter}".strip())


# Verdicts on a rule for a table, against the proved widest box or a single tree's leaf.

# MAIRE rounds a rule's ends, which may cost a few of its rows and a tenth of its margin.
_ROUNDING_SHARE, _ROUNDING_SLACK = 0.05, 0.1
# MAIRE's search is a heuristic, so a narrower box is no error. It differs from the proof only if
# it lacks this share of the proved box's rows, and at least this many.
_FAR_SHARE, _FAR_ROWS = 0.5, 20


def _against_box(found: Explanation, theory: Explanation) -> Verdict:
    assert found.rule
    family = BoxDiagnostics.of(theory).proved_for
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
    boxes, goal = _described(family), _goal(found)
    if not widest:
        proved = f"A proof shows that no box {boxes} {goal} on the search rows."
        if not ours:
            return Verdict("agrees", f"{proved} Nor does this rule.")
        return Verdict("agrees", f"{proved} This rule does, {_advantage(found, family)}.")
    proved = f"By proof, the widest box {boxes} that {goal} holds {count(widest, 'search row')}."
    if ours > widest:
        return Verdict("agrees", f"{proved} This rule holds {ours:,}, {_advantage(found, family)}.")
    if ours == widest:
        return Verdict("agrees", f"{proved} So does this rule.")
    if ours >= (1 - _ROUNDING_SHARE) * widest:
        return Verdict("agrees", f"{proved} This rule holds nearly as many: {ours:,}.")
    shortfall = f"holds only {ours:,}" if ours else "falls short of that on the search rows"
    if found.provenance.settings["search"] == "published":
        why = "the published search is local, and can stop short"
        return Verdict("close", f"{proved} This rule {shortfall}: {why}.")
    is_far = widest - ours >= max(_FAR_SHARE * widest, _FAR_ROWS)
    return Verdict("differs" if is_far else "close", f"{proved} This rule {shortfall}.")


def precise_rows(explanation: Explanation, slack: float = 0.0) -> int:
    """The search rows in the box, or 0 if it misses the goal by more than `slack` of the margin."""
    counts = BoxDiagnostics.of(explanation).on_search_rows
    assert counts
    margin = counts["needed"] - explanation.provenance.settings["threshold"] * counts["inside"]
    is_precise = counts["same_class"] >= counts["needed"] - slack * margin - 1e-9
    return counts["inside"] if is_precise else 0


def _goal(found: Explanation) -> str:
    """What the proof asks of a box. A wider one may well reach the bare threshold."""
    settings = found.provenance.settings
    precision = f"{percent(settings['threshold'])} precision"
    if settings["search"] == "published" or not settings["margin"]:
        return f"reaches {precision}"
    return f"clears {precision} by a safety margin of {settings['margin']:g} standard errors"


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
