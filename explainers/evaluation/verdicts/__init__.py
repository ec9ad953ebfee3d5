"""How an explanation stands against its reference, in computed sentences."""

from explainers.core.prose import count
from explainers.core.results import Explanation, Reason, Verdict
from explainers.evaluation.verdicts import (
    boxes,
    counterfactuals,
    remeasured,
    removals,
    rules,
    selections,
    weights,
)
from explainers.evaluation.verdicts.settled import settled


def judge(found: Explanation, reference: Explanation) -> Verdict:
    is_estimate = reference.basis == "estimate"
    if found.rule:
        on_theory = rules.judge if found.rule.box is None else boxes.judge
        verdict = (remeasured.judge_rule if is_estimate else on_theory)(found, reference)
        return Verdict(verdict.status, verdict.sentence, reference.basis)
    if reference.diagnostics.kept_alone:
        return selections.judge(found, reference)
    if not found.attribution:
        return counterfactuals.judge(found, reference)
    verdict = weights.judge(found, reference)
    status, sentences = verdict.status, [verdict.sentence]
    if status == "agrees" and found.removal:
        subset = (remeasured.judge_subset if is_estimate else removals.judge)(found, reference)
        status, sentences = subset.status, [*sentences, subset.sentence]
    elif status == "agrees":
        sentences += settled(found, reference)
    return Verdict(status, " ".join(sentences), reference.basis)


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
