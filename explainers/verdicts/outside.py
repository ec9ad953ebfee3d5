"""Verdicts on explanations from elsewhere."""

import math
from dataclasses import replace

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.diagnostics import WeightDiagnostics
from explainers.core.prose import interval, percent
from explainers.core.results import Explanation, Verdict, rule_noun
from explainers.verdicts import weights
from explainers.verdicts.weights import ERRORS_TO_SETTLE, STRONGEST
from explainers.verdicts.wording import spelled

_MOST_SAMPLES = 10**7


def judge_weights(found: Explanation, reference: Explanation, n_samples: int) -> Verdict:
    assert found.attribution
    reference = _on_same_parts(found, reference)
    verdict = weights.compare(found, reference)
    if verdict.status == "differs":
        sentence = f"{verdict.sentence} In all, it is {percent(distance(found, reference))} off."
        return Verdict("differs", sentence, reference.basis)
    name = weights.NAMES[str(reference.basis)]
    if not any(found.attribution.errors):
        return Verdict("agrees", f"The weights equal those of {name}.", reference.basis)
    start = f"The weights are within the noise of {n_samples:,} samples of {name}"
    return Verdict("agrees", start + _on_ranks(found, reference, n_samples), reference.basis)


def is_equal(found: Explanation, reference: Explanation) -> bool:
    is_exact = reference.basis != "estimate"
    return is_exact and weights.compare(found, _on_same_parts(found, reference)).status != "differs"


def other_question(why: str, found: Explanation, reference: Explanation) -> Verdict:
    gap = percent(distance(found, reference))
    sentence = f"{why}: a different question. They lie {gap} from the Shapley values."
    return Verdict("close", sentence, reference.basis)


def distance(found: Explanation, reference: Explanation) -> float:
    """As a share of the length of the reference's weights."""
    assert found.attribution
    assert reference.attribution
    ours, theirs = np.array([found.attribution.values, reference.attribution.values])
    return float(
        np.linalg.norm(ours - theirs) / (np.linalg.norm(theirs) or np.linalg.norm(ours) or 1)
    )


def judge_rule(found: Explanation, claimed: float | None) -> Verdict:
    """The rule of `found` holds our own measurement."""
    assert found.rule
    (lower, upper), threshold = (
        found.rule.precision_interval,
        found.provenance.settings["threshold"],
    )
    claim = "" if claimed is None else f" claims {percent(claimed)}, and"
    known = "exactly" if lower == upper else interval(lower, upper)
    start = f"This {rule_noun(found.method)}{claim} holds {percent(found.rule.precision)} ({known})"
    goal = f"its threshold of {percent(threshold)}"
    if upper < threshold:
        return Verdict("differs", f"{start}: it is under {goal}.", "estimate")
    if not found.rule.met:
        return Verdict("close", f"{start}: it is probably under {goal}.", "estimate")
    verb = "meets" if lower >= threshold else "probably meets"
    return Verdict("agrees", f"{start}: it {verb} {goal}.", "estimate")


def _on_same_parts(found: Explanation, reference: Explanation) -> Explanation:
    """The reference, without the parts that the explanation leaves out."""
    assert reference.attribution
    if (selected := WeightDiagnostics.of(found).selected) is None:
        return reference
    values = tuple(
        v if part in selected else 0.0 for part, v in enumerate(reference.attribution.values)
    )
    return replace(reference, attribution=replace(reference.attribution, values=values))


def _on_ranks(found: Explanation, reference: Explanation, n_samples: int) -> str:
    """Which of the strongest ranks another run could change, and the samples that would stop it."""
    assert found.attribution
    assert reference.attribution
    sizes, errors = np.abs(reference.attribution.values), np.array(found.attribution.errors)
    order = np.argsort(-sizes, kind="stable")[: min(STRONGEST + 1, np.count_nonzero(errors))]
    gaps, noise = -np.diff(sizes[order]), _gaps_needed(errors[order])
    if not len(unsettled := np.flatnonzero(gaps < noise)):
        top = min(STRONGEST, len(order))
        return f", and the order of the {spelled(top)} strongest is settled." if top > 1 else "."
    first, last = unsettled[0] + 1, unsettled[-1] + 2
    ranks = f"ranks {first} {'and' if last == first + 1 else 'to'} {last} are not settled"
    needed = n_samples * float(np.max(noise[unsettled] / np.maximum(gaps[unsettled], 1e-100))) ** 2
    own_errors = np.array(reference.attribution.errors)[order]
    is_unknown = (gaps < _gaps_needed(own_errors))[unsettled].any()
    if needed > _MOST_SAMPLES or is_unknown:
        return f", but {ranks}: some of those weights are nearly tied."
    step = 10 ** math.floor(math.log10(needed))
    return f", but {ranks}; about {math.ceil(needed / step) * step:,} samples would settle them."


def _gaps_needed(errors: Floats) -> Floats:
    """How far apart each two neighbouring weights must be for their order to be settled."""
    return np.asarray(ERRORS_TO_SETTLE * np.hypot(errors[1:], errors[:-1]))
