"""Verdicts on a rule: against theory's shortest rule or widest box, or a new measurement."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from explainers.core.bounds import clopper_pearson
from explainers.core.diagnostics import BoxDiagnostics, BoxFamily, RuleDiagnostics
from explainers.core.prose import at_least, count, percent
from explainers.core.results import Explanation, Verdict, rule_noun
from explainers.verdicts.weights import FALSE_ALARM
from explainers.verdicts.wording import (
    EXACTLY,
    as_theory_or_tied,
    is_among,
    needing_more,
    nothing_needed,
    search_for_shorter,
    some_parts,
    unconfirmed,
    word_counts,
)

# A rule is known well enough to use if its precision is surely no further under the threshold.
_SLACK = 0.05
_USUAL_THRESHOLD = 0.95


def judge(found: Explanation, reference: Explanation) -> Verdict:
    assert found.rule
    if reference.basis == "estimate":
        return _against_estimate(found, reference)
    if found.rule.box is None:
        return _against_shortest(found, reference)
    return if_measured_well(found, _against_box(found, reference))


def threshold_of(found: Explanation) -> float:
    return threshold_in(found.provenance.settings)


def threshold_in(settings: Mapping[str, Any]) -> float:
    """A plug-in has no such setting, and its rule is measured as an anchor."""
    threshold: float = settings.get("threshold", _USUAL_THRESHOLD)
    return threshold


def if_measured_well(found: Explanation, verdict: Verdict, also_known: float = 0.0) -> Verdict:
    """A rule that passed on too few samples loses its tick. `also_known` is a lower bound."""
    rule = found.rule
    assert rule
    lower = max(rule.precision_interval[0], also_known)
    if verdict.status != "agrees" or not rule.met or lower >= threshold_of(found) - _SLACK:
        return verdict
    doubt = f"Its precision may be as low as {at_least(lower)}."
    if rule.box is not None:
        # On a table, the rows that fall under the rule limit what samples can show.
        rough = unconfirmed(f"{doubt} It was tested on too few rows.")
    elif RuleDiagnostics.of(found).independent_samples:
        rough = unconfirmed(f"{doubt} There are too few different inputs to test it on.")
    else:
        times = ((rule.precision - lower) / (_SLACK / 2)) ** 2
        # A search may stop before it has used all the samples that it is allowed.
        allowed = found.provenance.settings.get("n_samples")
        used = RuleDiagnostics.of(found).samples
        rough = needing_more(doubt, allowed, times * used / allowed if used and allowed else times)
    return replace(rough, detail=verdict.detail)


def _against_shortest(found: Explanation, theory: Explanation) -> Verdict:
    assert found.rule
    assert theory.rule
    ours, theirs, noun = found.rule, theory.rule, rule_noun(found.method)
    shortest = RuleDiagnostics.of(theory).shortest_possible
    if shortest is None and theory.provenance.kind != "exact":
        return if_measured_well(found, _against_guess(found, theory))
    same = as_theory_or_tied(found, theory, noun)
    if found.provenance.kind == "exact" and len(ours.parts) == len(theirs.parts):
        is_tied = theirs.met and not is_among(found, ours.parts, [theirs.parts])
        return Verdict("exact", f"{EXACTLY} Theory's {noun} is as short." if is_tied else EXACTLY)
    if not theirs.met:
        return Verdict(
            "differs" if ours.met else "agrees",
            f"Theory finds that no {noun} this short gets past {percent(theirs.precision)}.",
        )
    if same:
        return Verdict("agrees", same if ours.parts else nothing_needed(found))
    return if_measured_well(found, _by_length(found, theory, shortest))


def _by_length(found: Explanation, theory: Explanation, shortest: int | None) -> Verdict:
    """For a rule with other parts than theory's."""
    assert found.rule
    assert theory.rule
    ours, theirs, noun = found.rule, theory.rule, rule_noun(found.method)
    shortest = len(theirs.parts) if shortest is None else shortest
    target = f"{threshold_of(found) * 100:g}% precision"
    if len(ours.parts) < shortest:
        # Only a certificate claims more than that the samples happened to pass.
        is_honest_luck = ours.met and not ours.certified and not RuleDiagnostics.of(found).ending
        return Verdict(
            "close" if is_honest_luck else "differs",
            f"It is too short: theory finds that {target} takes {some_parts(found, shortest)}.",
        )
    if not ours.met:
        reached = f"which theory reaches with {some_parts(found, len(theirs.parts))}"
        return Verdict("differs", f"It misses {target}, {reached}.")
    extra = len(ours.parts) - len(theirs.parts)
    if extra <= 0 and shortest < len(ours.parts):
        return Verdict("agrees", f"Theory cannot be sure of a shorter {noun}.")
    if extra <= 0:
        return Verdict("agrees", f"It is as short as theory's {noun}, with other {found.unit}s.")
    if not theirs.parts:
        return Verdict("close", f"Theory finds that no {found.unit} is needed at all.")
    return Verdict("close", f"It has {some_parts(found, extra)} more than it needs.")


def _against_guess(found: Explanation, theory: Explanation) -> Verdict:
    """An approximation or a conjecture can be matched, but it cannot prove a run wrong."""
    assert found.rule
    assert theory.rule
    route, noun = theory.diagnostics.route, rule_noun(found.method)
    guess = "a conjecture" if route and route.source == "conjecture" else "an approximation"
    if not found.rule.met:
        return unconfirmed(f"No {noun} was found that is enough, but there may be one.")
    if is_among(found, found.rule.parts, [theory.rule.parts]):
        sentence = f"{guess.capitalize()} predicts the same {noun}."
    elif is_among(found, found.rule.parts, RuleDiagnostics.of(theory).ties):
        sentence = f"It ties with the {noun} that {guess} predicts."
    else:
        ours, theirs = (word_counts(found, rule.parts) for rule in (found.rule, theory.rule))
        size, shared = (some_parts(found, words.total()) for words in (theirs, ours & theirs))
        sentence = f"{guess.capitalize()} predicts {size}, and this {noun} shares {shared}."
        return Verdict("close", sentence, own_headline=f"Close to {guess}")
    sentence = sentence if found.rule.parts else nothing_needed(found)
    return Verdict("agrees", sentence, own_headline=f"Matches {guess}")


def _against_estimate(found: Explanation, estimate: Explanation) -> Verdict:
    rule, again = found.rule, RuleDiagnostics.of(estimate).remeasured
    assert rule
    assert again
    assert estimate.rule
    n, noun = again["samples"], rule_noun(found.method)
    kept = round(again["value"] * n)
    lower, upper = clopper_pearson(kept, n, FALSE_ALARM / 2)
    measured = f"An independent estimate gives a precision of {percent(again['value'])}"
    detail = f"{measured}, on {count(n, 'fresh sample')}."
    if upper < rule.precision_interval[0] or lower > rule.precision_interval[1]:
        verdict = Verdict("differs", f"{measured}, not the {percent(rule.precision)} it claims.")
    elif rule.met and upper < threshold_of(found):
        verdict = Verdict("close", f"{measured}, which is not enough.")
    else:
        verdict = search_for_shorter(found, estimate, rule, estimate.rule, noun)
    # The estimate's own interval allows for samples that come from few rows or inputs.
    known = min(clopper_pearson(kept, n, 0.025)[0], estimate.rule.precision_interval[0])
    return if_measured_well(found, replace(verdict, detail=detail), known)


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
    if family["cut_short"]:
        limit = "The proof reached its work limit before it could cover more conditions."
        verdict = replace(verdict, detail=f"{verdict.detail} {limit}")
    if verdict.status == "agrees" and precise_rows(found, _ROUNDING_SLACK) and not found.rule.met:
        sentence = "It fits the rows that it was found on, but is not precise enough on others."
        return replace(verdict, status="close", sentence=sentence)
    return verdict


def _against_proof(found: Explanation, theory: Explanation, family: BoxFamily) -> Verdict:
    """Boxes are compared on the search rows, since both searches maximise their number."""
    assert found.rule
    ours, widest = precise_rows(found, _ROUNDING_SLACK), precise_rows(theory)
    boxes, goal = _described(family), _goal(found)
    if not widest:
        proved = f"A proof shows that no box {boxes} {goal} on the search rows."
        if not ours:
            sentence = "A full search finds no rule that is safely precise either."
            return Verdict("agrees", sentence, detail=f"{proved} Nor does this rule.")
        sentence = "It is precise, where a full search of simpler rules found none."
        beaten = f"This rule does, {_advantage(found, family)}."
        return Verdict("agrees", sentence, detail=f"{proved} {beaten}")
    proved = f"By proof, the widest box {boxes} that {goal} holds {count(widest, 'search row')}."
    held = f"{proved} This rule holds {ours:,}"
    best = "the widest safe rule that a full search found"
    if ours > widest:
        detail = f"{held}, {_advantage(found, family)}."
        return Verdict("agrees", f"It is even wider than {best}.", detail=detail)
    if ours == widest:
        sentence = f"It is as wide as {best}." if found.rule.parts else nothing_needed(found)
        return Verdict("agrees", sentence, detail=f"{held}.")
    if ours >= (1 - _ROUNDING_SHARE) * widest:
        within = math.ceil(100 * (widest - ours) / widest)
        return Verdict("agrees", f"It is within {within}% of {best}.", detail=f"{held}.")
    sentence, detail = f"It covers only {ours / widest:.0%} as many rows as {best}.", f"{held}."
    if not ours:
        sentence = "It is not safely precise, though a full search found a rule that is."
        detail = f"{proved} This rule falls short of that on the search rows."
    if found.provenance.settings["search"] == "published":
        why = "The published search is local, and can stop short."
        return Verdict("close", sentence, detail=f"{detail} {why}")
    is_far = widest - ours >= max(_FAR_SHARE * widest, _FAR_ROWS)
    return Verdict("differs" if is_far else "close", sentence, detail=detail)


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
        return Verdict("close", "It is not precise enough, though the tree's own leaf is.")
    if ours == leaf:
        return Verdict("agrees", "This rule covers as much as the tree's own leaf.")
    comparison = f"it covers {percent(ours)} against {percent(leaf)}."
    if ours > leaf:
        return Verdict("agrees", f"This rule beats the tree's own leaf: {comparison}")
    return Verdict("close", f"This rule is narrower than the tree's own leaf: {comparison}")
