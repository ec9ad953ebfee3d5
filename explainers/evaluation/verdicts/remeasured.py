"""Verdicts on a rule or a subset that an estimate has measured again."""

import math
from collections.abc import Sequence
from typing import Literal

from explainers.core.bounds import clopper_pearson
from explainers.core.prose import amount, count, percent, quoted
from explainers.core.results import Explanation, Removal, Rule, Verdict, rule_noun
from explainers.evaluation.verdicts.weights import FALSE_ALARM
from explainers.evaluation.verdicts.wording import some_parts

# Two measurements of one drop are seldom so many standard errors apart.
_ERRORS = 3.5


def judge_rule(found: Explanation, estimate: Explanation) -> Verdict:
    rule, again = found.rule, estimate.diagnostics.remeasured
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
    status, shorter = _shorter(found, estimate, rule, estimate.rule, noun)
    return Verdict(status, f"{start}. {shorter}".strip())


def judge_subset(found: Explanation, estimate: Explanation) -> Verdict:
    removal, again = found.removal, estimate.diagnostics.remeasured
    assert removal
    assert again
    assert estimate.removal
    noise = _ERRORS * math.hypot(again["error"], found.diagnostics.drop_error) + 1e-9
    measured = f"On fresh samples the subset's drop is {amount(again['value'])}"
    if removal.parts and abs(again["value"] - removal.drop) > noise:
        return Verdict("differs", f"{measured}, and not the {amount(removal.drop)} that it claims.")
    if removal.met and again["value"] + _ERRORS * again["error"] < estimate.diagnostics.needed:
        return Verdict("close", f"{measured}, which is not enough.")
    status, shorter = _shorter(found, estimate, removal, estimate.removal, "subset")
    return Verdict(status, f"{measured}. {shorter}" if removal.parts else shorter)


def _shorter(
    found: Explanation, estimate: Explanation, ours: Rule | Removal, best: Rule | Removal, noun: str
) -> tuple[Literal["agrees", "close"], str]:
    """What the search for a shorter answer showed, and no more than that."""
    known, length = estimate.diagnostics, len(ours.parts)
    cleared = (known.shortest_possible or 0) - 1
    if best.met and set(best.parts) != set(ours.parts):
        if not best.parts:
            return "close", f"The empty {noun} is enough already."
        better = f"a {'shorter' if ours.met else 'better'} {noun}"
        return "close", f"There is {better}, of {some_parts(found, len(best.parts))}."
    none_up_to = f"No {noun} of up to {some_parts(found, cleared)} is enough"
    if cleared == 1:
        none_up_to = f"No {noun} of {some_parts(found, 1)} is enough"
    if not ours.met:
        if best.met:
            return "close", "That is just at the threshold."
        if cleared < 1:
            return "agrees", f"It found no {noun} that is enough either."
        return "agrees", f"{none_up_to}; larger ones were not all tried."
    if not length:
        return "agrees", ""
    if cleared >= length - 1:
        return "agrees", f"No shorter {noun} is enough."
    if known.undecided:
        return "agrees", _undecided(found, ours.parts, known.undecided[0])
    needed = f"Each of its {some_parts(found, length)} is needed."
    return "agrees", f"{needed} {none_up_to}." if cleared >= 1 else needed


def _undecided(found: Explanation, ours: Sequence[int], other: Sequence[int]) -> str:
    labels = {part: found.parts[part].label for part in (*ours, *other)}
    if found.rule:
        labels |= dict(zip(found.rule.parts, found.rule.conditions, strict=True))
    if set(other) < set(ours):
        spare = quoted(labels[part] for part in ours if part not in other)
        return f"The samples cannot tell whether it needs {spare}."
    return f"The samples cannot tell whether {quoted(labels[p] for p in other)} would be enough."
