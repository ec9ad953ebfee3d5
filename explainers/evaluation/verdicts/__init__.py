"""One computed sentence on how an explanation stands against its theory."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.prose import amount, count, percent, quoted
from explainers.core.results import Explanation, Verdict, rule_noun, unit_of
from explainers.evaluation.verdicts import boxes
from explainers.maskers.tokens import word_key

# The chance of calling a correct run different, were the errors Gaussian. It is kept well under
# 5% because a confident model's errors have heavy tails.
_FALSE_ALARM = 0.005

# A gap this small against the largest weight, or against a probability's range, is no finding.
_NEGLIGIBLE_SHARE = 1e-4
_NEGLIGIBLE_PROBABILITY = 1e-5

_EXACTLY = "Computed exactly, from every combination."
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def judge(found: Explanation, theory: Explanation) -> Verdict:
    return dataclasses.replace(_judge(found, theory), basis=theory.basis)


def _judge(found: Explanation, theory: Explanation) -> Verdict:
    if found.rule and found.rule.box is not None:
        return boxes.judge(found, theory)
    if found.rule and theory.rule:
        return _judge_rule(found, theory)
    weights = _judge_weights(found, theory, "drop" if found.removal else "weight")
    if found.removal and weights.status != "differs":
        return _judge_removal(found, theory, weights)
    return weights


def without_theory(found: Explanation, reason: str) -> Verdict:
    if found.provenance.kind == "exact":
        return Verdict("exact", "Computed exactly, with no sampling.")
    return Verdict("unknown", reason)


def allowed_gaps(found: Explanation, theory: Explanation) -> Floats:
    """How far each weight may lie from theory's: noise across all the words, and rounding."""
    from scipy.special import stdtrit

    assert found.attribution
    assert theory.attribution
    spread = np.maximum(found.attribution.errors, theory.diagnostics.sampling_errors or 0.0)
    negligible = _NEGLIGIBLE_SHARE * float(np.abs(theory.attribution.values).max()) + 1e-10
    if found.provenance.kind != "exact" and found.provenance.settings["scale"] == "probability":
        negligible = max(negligible, _NEGLIGIBLE_PROBABILITY)
    z = -stdtrit(found.diagnostics.degrees_of_freedom or 1e6, _FALSE_ALARM / (2 * len(spread)))
    return np.asarray(z * spread + np.array(theory.attribution.errors) + negligible)


def _judge_weights(found: Explanation, theory: Explanation, unit: str) -> Verdict:
    assert found.attribution
    assert theory.attribution
    ours, theirs = np.array(found.attribution.values), np.array(theory.attribution.values)
    excess = np.abs(ours - theirs) / allowed_gaps(found, theory)
    n_off, worst = int((excess > 1).sum()), int(excess.argmax())
    if n_off:
        others = f", and so are {count(n_off - 1, 'other')}" if n_off > 2 else ""
        return Verdict(
            "differs",
            f"This differs from theory: {quoted([found.parts[worst].label])} is beyond sampling "
            f"error, at {amount(ours[worst])} against {amount(theirs[worst])}{others}.",
        )
    if found.provenance.kind == "exact":
        return Verdict("exact", _EXACTLY)
    return Verdict("agrees", f"All {count(len(ours), unit)} are within sampling error of theory.")


def _judge_removal(found: Explanation, theory: Explanation, drops: Verdict) -> Verdict:
    assert found.removal
    assert theory.removal
    ours, theirs = found.removal, theory.removal
    start = drops.sentence.removesuffix(".")
    if drops.status == "exact":
        return drops
    if not ours.met and not theirs.met:
        return Verdict("agrees", f"{start}, and theory too finds no subset that is enough.")
    if ours.met and theirs.met and _is_among(found, ours.parts, theory.diagnostics.ties):
        return Verdict("agrees", f"{start}, and the subset is the one that it predicts.")
    noise = 3 * found.diagnostics.drop_error
    best = theory.diagnostics.best_drops
    if ours.met and theirs.met and len(ours.parts) == len(theirs.parts):
        if theirs.drop - ours.drop <= noise:
            return Verdict("agrees", f"{start}, and the subset is as good as the one it predicts.")
        return Verdict(
            "close", f"{start}; the subset is as small as can be, but not the strongest."
        )
    shorter = min(len(removal.parts) for removal in (ours, theirs) if removal.met)
    if shorter <= len(best) and abs(best[shorter - 1] - theory.diagnostics.needed) <= noise:
        return Verdict(
            "close",
            f"{start}; the subsets differ in size because the drop of {_some(found, shorter)} lies "
            "right at the threshold.",
        )
    if not ours.met:
        return Verdict(
            "differs", f"This differs from theory, which finds {_some(found, shorter)} enough."
        )
    if not theirs.met or len(ours.parts) < len(theirs.parts):
        return Verdict("differs", "This differs from theory: no subset this small is truly enough.")
    extra = len(ours.parts) - len(theirs.parts)
    return Verdict(
        "close", f"{start}; the subset is {_some(found, extra)} longer than the smallest."
    )


def _judge_rule(found: Explanation, theory: Explanation) -> Verdict:
    assert found.rule
    assert theory.rule
    ours, theirs = found.rule, theory.rule
    noun, shortest = rule_noun(found.method), theory.diagnostics.shortest_possible
    same = _is_among(found, ours.parts, [theirs.parts, *theory.diagnostics.ties])
    if shortest is None and theory.provenance.kind != "exact":
        return _judge_against_guess(found, theory, same=same)
    if found.provenance.kind == "exact" and len(ours.parts) == len(theirs.parts):
        return Verdict("exact", _EXACTLY)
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
        is_honest_luck = ours.met and not ours.certified and not found.diagnostics.ending
        start = "By theory," if is_honest_luck else "This differs from theory:"
        return Verdict(
            "close" if is_honest_luck else "differs",
            f"{start} a valid {noun} needs {_some(found, shortest)}, so this one is under the "
            "threshold.",
        )
    if not ours.met:
        return Verdict(
            "differs",
            f"This differs from theory: this {noun} misses the threshold, at "
            f"{percent(ours.precision)}, and theory's {_some(found, len(theirs.parts))} reach it.",
        )
    extra = len(ours.parts) - len(theirs.parts)
    if extra <= 0 and shortest < len(ours.parts):
        return Verdict("agrees", f"Its length is within theory's range for the shortest {noun}.")
    if extra <= 0:
        return Verdict(
            "agrees", f"As short as the shortest {noun}, though with other {unit_of(found)}s."
        )
    if not theirs.parts:
        return Verdict("close", f"By theory, the empty {noun} is enough already.")
    return Verdict("close", f"{_some(found, extra).capitalize()} longer than the shortest {noun}.")


def _judge_against_guess(found: Explanation, theory: Explanation, *, same: bool) -> Verdict:
    """An approximation or a conjecture can be matched, but it cannot prove a run wrong."""
    assert found.rule
    assert theory.rule
    route, noun = theory.diagnostics.route, rule_noun(found.method)
    guess = "conjecture" if route and route.source == "conjecture" else "approximation"
    if same:
        return Verdict("agrees", f"This is the {noun} that the {guess} predicts.")
    ours, theirs = (_keys(found, rule.parts) for rule in (found.rule, theory.rule))
    return Verdict(
        "close",
        f"This {noun} has {_some(found, ours.total())} and the {guess}'s has "
        f"{_some(found, theirs.total())}; they share {_some(found, (ours & theirs).total())}.",
    )


def _is_among(found: Explanation, parts: Sequence[int], sets: Sequence[Sequence[int]]) -> bool:
    """Copies of a word count as the same word."""
    return any(_keys(found, parts) == _keys(found, other) for other in sets)


def _keys(found: Explanation, parts: Sequence[int]) -> Counter[str]:
    return Counter(word_key(found.parts[part].label) for part in parts)


def _some(found: Explanation, number: int) -> str:
    written = _NUMBERS[number] if number < len(_NUMBERS) else str(number)
    return f"{written} {unit_of(found)}{'' if number == 1 else 's'}"
