"""The answer: what pushed a prediction, what would change it, and what keeps it.

It is written for someone who knows none of the methods. Every figure in it is a measurement.
"""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from explainers.answers.curves import effects_of
from explainers.answers.evidence import Estimate, Evidence, Weights
from explainers.core.arrays import Ints, Masks
from explainers.core.conditions import written
from explainers.core.errors import ExplainError, OutOfCalls
from explainers.core.prose import abridged, amount, count, percent
from explainers.core.reasons import CLEAR, Answer, MainReason, Mention, Sentence
from explainers.core.results import Counterfactual, Explanation
from explainers.core.subsets import every_mask, sizes
from explainers.game.output import Values
from explainers.maskers.sampling import deletion_masks

_MOST_FOR, _MOST_NAMED = 3, 4
# A reason has at least this share of the strongest weight.
_NOTABLE = 0.1
# A part has a stand-in if removing it costs under this share of what it costs without the others.
_STANDS_IN = 0.1
_ROUNDING = 1e-9
_LONGEST_CHANGE = 60
_TRIALS = 400


def opening(evidence: Evidence) -> Answer:
    """The first two sentences, which need only the Shapley values."""
    start, survives = _start(evidence)
    end, weights = evidence.problem.prediction(), _best_weights(evidence)
    parts = _strongest(evidence, weights, start, end) if weights else []
    reasons = [
        MainReason(
            (own := evidence.parts.parts[part]).label,
            float(weights.values[part]),
            own.positions,
            evidence.masker.instance[own.label] if evidence.has_rows else None,
        )
        for part in parts
        if weights
    ]
    with contextlib.suppress(OutOfCalls):
        reasons = _confirmed(evidence, parts, reasons)
    sentences = [_from_start(evidence, start, end, survives=survives)]
    if weights:
        sentences.append(_pushes(evidence, reasons, _way(evidence, start, end)))
    return Answer(tuple(sentences), tuple(reasons), start, end)


def answer(evidence: Evidence) -> Answer:
    first = opening(evidence)
    (change, changing), (rule, keeping) = _change(evidence), _keeping(evidence)
    sentences = (*first.sentences, *filter(None, (changing, keeping)))
    return replace(first, sentences=sentences, change=change, rule=rule.rule if rule else None)


# Where the model starts and ends


def _start(evidence: Evidence) -> tuple[float | None, bool]:
    """The output with nothing known, and whether the prediction is the same there."""
    with contextlib.suppress(OutOfCalls):
        if evidence.has_rows:
            evidence.require(len(evidence.masker.table.values))
            on_reference = Values(*evidence.problem.on_reference(None, evidence.game.report))
            return float(on_reference.probability.mean()), False
        empty = evidence.means(np.zeros((1, evidence.parts.size), dtype=bool))
        survives = not evidence.masker.is_random and evidence.output.holds(empty)[0]
        return float(empty.probability[0]), bool(survives and evidence.output.is_predicted)
    if "shap" in evidence.weighing and evidence.weighing["shap"].scale == evidence.output.scales[0]:
        base = evidence.best("shap").attribution
        return (base.intercept if base else None), False
    return None, False


def _from_start(evidence: Evidence, start: float | None, end: float, *, survives: bool) -> Sentence:
    noun, target, shown = evidence.masker.noun, evidence.output.target, evidence.shown
    gone = f"every {evidence.unit} {'removed' if evidence.unit == 'word' else 'hidden'}"
    says = f"gives “{target}” {shown(end)}"
    if evidence.output.tolerance:
        says = f"predicts {shown(end)} for “{target}”"
    if start is None:
        return Sentence(f"The model {says}.")
    if evidence.has_rows:
        return Sentence(f"The model {says}, against {shown(start)} on average.")
    if survives and not evidence.output.tolerance:
        return Sentence(
            f"The model says “{target}” even with {gone} ({shown(start)}); this {noun} takes it "
            f"to {shown(end)}."
        )
    return Sentence(f"The model {says}, against {shown(start)} with {gone}.")


# What pushed it


def _best_weights(evidence: Evidence) -> Weights | None:
    """Shapley values, which share out the way from start to end; or else any weights at hand."""
    if "shap" in evidence.weighing:
        return evidence.weights(evidence.best("shap"))
    with contextlib.suppress(ExplainError):
        return evidence.weights(evidence.run("shap"))
    return next((evidence.weights(evidence.best(name)) for name in evidence.weighing), None)


def _strongest(evidence: Evidence, weights: Weights, start: float | None, end: float) -> list[int]:
    """Up to three that push the way that the output went, and one that pushes back."""
    sizes = np.abs(weights.values)
    least = np.maximum(CLEAR * weights.errors, max(_NOTABLE * sizes.max(), _ROUNDING * abs(end)))
    order = [
        part for part in np.argsort(-sizes, kind="stable").tolist() if sizes[part] > least[part]
    ]
    way = _way(evidence, start, end)
    along = [part for part in order if way * weights.values[part] > 0][:_MOST_FOR]
    back = [part for part in order if way * weights.values[part] < 0]
    return [part for part in order if part in along or part in back[: 1 if along else _MOST_FOR]]


def _way(evidence: Evidence, start: float | None, end: float) -> int:
    """A predicted class wants reasons for it, and any other output those for where it went."""
    is_predicted_class = evidence.output.is_predicted and not evidence.output.tolerance
    return 1 if is_predicted_class or start is None or end >= start else -1


def _confirmed(
    evidence: Evidence, parts: Sequence[int], reasons: Sequence[MainReason]
) -> list[MainReason]:
    """Those that move the output their way as they are removed, or would but for a stand-in."""
    if not parts:
        return []
    scale = "score" if "score" in evidence.output.scales else "margin"
    whole = getattr(evidence.problem.original, scale)[0]
    rounding = _ROUNDING * max(1.0, abs(whole))
    values = evidence.means(_without(evidence, [[part] for part in parts]))
    signs = dict(zip(parts, np.sign([reason.weight for reason in reasons]), strict=True))
    confirmed = []
    for at, (part, reason) in enumerate(zip(parts, reasons, strict=True)):
        effect, stand_ins = signs[part] * (whole - getattr(values, scale)[at]), list[int]()
        allies = [other for other in parts if other != part and signs[other] == signs[part]]
        if allies and abs(effect) < _STANDS_IN * abs(reason.weight):
            sets = [*([ally] for ally in allies), allies]
            masks = _without(evidence, [*sets, *([*each, part] for each in sets)])
            with_it, without = getattr(evidence.means(masks), scale).reshape(2, -1)
            matters = _STANDS_IN * signs[part] * (with_it - without) > max(abs(effect), rounding)
            stand_ins = sets[int(matters.argmax())] if matters.any() else []
        is_idle = abs(effect) <= rounding
        if (
            effect > rounding
            or stand_ins
            or (is_idle and _counts_elsewhere(evidence, part, reason))
        ):
            labels = evidence.parts.labels(stand_ins)
            confirmed.append(
                replace(reason, without=float(values.probability[at]), stand_ins=labels)
            )
    return confirmed


def _counts_elsewhere(evidence: Evidence, part: int, reason: MainReason) -> bool:
    """Whether it moves the output its way in new trials, which keep fewer of the other parts."""
    n = evidence.affordable(_TRIALS, 2)
    masks = deletion_masks(evidence.seed, "confirming", n, evidence.parts.size)
    effect = Estimate.mean_of(effects_of(evidence, part, masks).probability)
    return bool(np.sign(reason.weight) * effect.value > CLEAR * effect.error)


def _without(evidence: Evidence, sets: Sequence[Sequence[int]]) -> Masks:
    masks = np.ones((len(sets), evidence.parts.size), dtype=bool)
    for mask, parts in zip(masks, sets, strict=True):
        mask[list(parts)] = False
    return masks


def _pushes(evidence: Evidence, reasons: Sequence[MainReason], way: int) -> Sentence:
    if not reasons:
        return Sentence(f"No single {evidence.unit} clearly pushes it either way.")
    along = [reason for reason in reasons if way * reason.weight > 0] or list(reasons)
    back, is_up = [reason for reason in reasons if reason not in along], along[0].weight > 0

    def named(labels: Iterable[str], *, with_value: bool = True) -> Sentence:
        parts = map(evidence.part_named, labels)
        return Sentence.listing(evidence.mention(part, with_value=with_value) for part in parts)

    verbs = ("counts for it", "counts against it")
    if evidence.output.tolerance:
        verbs = ("raises it", "lowers it")
    leading, opposing = verbs if is_up else verbs[::-1]
    pieces = [f"What {leading} most is ", named(reason.label for reason in along)]
    replaceable = [reason for reason in along if reason.stand_ins]
    if len(along) > 1 and all(len(reason.stand_ins) == len(along) - 1 for reason in along):
        pieces.append(", which stand in for each other")
    elif replaceable:
        first = replaceable[0]
        others, own = (named(each, with_value=False) for each in (first.stand_ins, [first.label]))
        pieces += [", of which ", others, " can stand in for ", own]
    if back:
        pieces += ["; ", named([back[0].label]), f" {opposing}"]
    doubt = " (not confirmed on the model)" if reasons[0].without is None else ""
    return Sentence(*pieces, f"{doubt}.")


# What would change it


def _change(evidence: Evidence) -> tuple[Counterfactual | None, Sentence | None]:
    change = _changed_row(evidence) if evidence.has_rows else _removal(evidence)
    if change is None:
        return None, None
    if evidence.output.tolerance:
        result = f"the prediction would be {amount(change.prediction)}"
    else:
        result = f"the model would say “{change.label}”"
    if evidence.has_rows:
        changes = (
            Mention(f"{evidence.parts.parts[part].label} were {abridged(written(new))}", (part,))
            for part, new in zip(change.parts, change.replacements, strict=True)
        )
        return change, Sentence("If ", Sentence.listing(changes), f", {result}.")
    named = Sentence.listing(map(evidence.mention, change.parts[:_MOST_NAMED]))
    if len(change.parts) > _MOST_NAMED:
        first = Sentence.listing(map(evidence.mention, change.parts[:2]))
        named = Sentence(count(len(change.parts), evidence.unit), ", starting with ", first)
    return change, Sentence("Without ", named, f", {result}.")


def _changed_row(evidence: Evidence) -> Counterfactual | None:
    """A counterfactual has been confirmed on the model by the method that found it."""
    outcome = evidence.outcomes.get("counterfactual")
    results = [outcome.explanation, outcome.reference] if outcome else []
    if not outcome:
        with contextlib.suppress(ExplainError):
            results = [evidence.run("counterfactual", n_counterfactuals=1)]
    changes = (change for each in results if each for change in each.counterfactuals)
    return min(changes, key=lambda change: len(change.parts), default=None)


def _removal(evidence: Evidence) -> Counterfactual | None:
    """The fewest parts that were found to change the prediction as they go."""
    if evidence.masker.is_random:
        return None
    try:
        mask = _fewest(evidence)
        if mask is None:
            return None
        evidence.require(1)
    except OutOfCalls:
        return _by_a_method(evidence)
    values = evidence.game.confirm(mask[None], evidence.masker)
    if not evidence.output.flips(values)[0]:
        return None
    weights, gone = _best_weights(evidence), np.flatnonzero(~mask)
    parts = gone[np.argsort(-np.abs(weights.values[gone]), kind="stable")] if weights else gone
    return Counterfactual(
        evidence.masker.stored_sample(mask[None]),
        float(values.probability[0]),
        evidence.output.label(values.predicted[0]),
        tuple(parts.tolist()),
        (None,) * len(parts),
    )


def _fewest(evidence: Evidence) -> Masks | None:
    d, output = evidence.parts.size, evidence.output
    if (values := evidence.on_every_mask) is not None:
        return _shortest(evidence, every_mask(d), values, d - sizes(d))
    if (weights := _best_weights(evidence)) is None:
        return None
    candidates = []
    for way in (1, -1) if output.tolerance else (1 if output.is_predicted else -1,):
        order = np.argsort(-way * weights.values, kind="stable")[:_LONGEST_CHANGE].tolist()
        order = [part for part in order if way * weights.values[part] > 0]
        candidates += [order[:n] for n in range(1, len(order) + 1)] + [[part] for part in order]
    mask = None
    # Each round leaves out one part that the change turns out not to need.
    while candidates:
        masks = _without(evidence, candidates)
        found = _shortest(evidence, masks, evidence.means(masks), (~masks).sum(axis=1))
        if found is None:
            break
        mask, gone = found, np.flatnonzero(~found).tolist()
        candidates = [[part for part in gone if part != spared] for spared in gone if gone[1:]]
    return mask


def _shortest(evidence: Evidence, masks: Masks, values: Values, n_gone: Ints) -> Masks | None:
    """Of the shortest changes, the one that moves the output furthest."""
    moved = np.abs(values.probability - evidence.problem.prediction())
    flips = np.flatnonzero(evidence.output.flips(values))
    if not len(flips):
        return None
    best: Masks = masks[flips[np.lexsort((-moved[flips], n_gone[flips]))[0]]]
    return best


def _by_a_method(evidence: Evidence) -> Counterfactual | None:
    """One that a method found and confirmed by hiding parts, and not by putting others there."""
    changes = [
        replace(change, parts=tuple(evidence.parts.among(found, change.parts)))
        for found in evidence.found.values()
        for change in found.counterfactuals
        if not any(change.replacements) and evidence.parts.is_whole(found, change.parts)
    ]
    return min(changes, key=lambda change: len(change.parts), default=None)


# What keeps it


def _keeping(evidence: Evidence) -> tuple[Explanation | None, Sentence | None]:
    """The rule that was measured on real rows, if there is one, and else the shortest."""
    sound = [
        found
        for found in evidence.found.values()
        if found.rule and found.rule.met and len(found.rule.parts) <= _MOST_NAMED + 1
        if not found.diagnostics.source
    ]
    if not sound:
        return None, None
    found = min(sound, key=lambda each: (not _is_on_real_rows(evidence, each), _length(each)))
    assert found.rule
    same = f"stays “{evidence.output.target}”"
    if tolerance := evidence.output.tolerance:
        same = f"stays within {tolerance:,.10g} of this"
    often = percent(found.rule.precision)
    if evidence.has_rows:
        where = "such rows" if _is_on_real_rows(evidence, found) else "trials with other values"
        conditions = map(Mention, found.rule.conditions, ((part,) for part in found.rule.parts))
        if not found.rule.parts:
            return found, Sentence(f"It {same} in {often} of all rows.")
        held = Sentence.listing(conditions)
        return found, Sentence("As long as ", held, f", it {same} in {often} of {where}.")
    unit, parts = evidence.unit, evidence.parts.among(found, found.rule.parts)
    if not parts:
        return found, Sentence(f"It {same} in {often} of trials that hide {unit}s at random.")
    held = Sentence.listing(map(evidence.mention, parts))
    trials = f"trials that hide other {unit}s at random"
    return found, Sentence("With ", held, f" kept, it {same} in {often} of {trials}.")


def _is_on_real_rows(evidence: Evidence, found: Explanation) -> bool:
    return evidence.has_rows and found.method == "maire"


def _length(found: Explanation) -> tuple[bool, int]:
    assert found.rule
    return not found.rule.certified, len(found.rule.parts)
