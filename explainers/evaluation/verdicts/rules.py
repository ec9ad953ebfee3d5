"""Verdicts on a rule of words or superpixels, against theory's shortest rule."""

from explainers.core.prose import percent
from explainers.core.results import Explanation, Verdict, rule_noun, unit_of
from explainers.evaluation.verdicts.wording import EXACTLY, is_among, some_parts, word_counts


def judge(found: Explanation, theory: Explanation) -> Verdict:
    assert found.rule
    assert theory.rule
    ours, theirs = found.rule, theory.rule
    noun, shortest = rule_noun(found.method), theory.diagnostics.shortest_possible
    same = is_among(found, ours.parts, [theirs.parts, *theory.diagnostics.ties])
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
        is_honest_luck = ours.met and not ours.certified and not found.diagnostics.ending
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
            "agrees", f"As short as the shortest {noun}, though with other {unit_of(found)}s."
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
