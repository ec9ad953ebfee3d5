"""The disagreements that a reader would notice, each put down to its cause."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from explainers.answers.curves import curve
from explainers.answers.evidence import Estimate, Evidence
from explainers.answers.waterfalls import in_own_bin, waterfall
from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import WeightDiagnostics
from explainers.core.errors import OutOfCalls
from explainers.core.prose import amount, percent
from explainers.core.reasons import CLEAR, Disagreement, Mention, Sentence, Step, Waterfall
from explainers.core.results import Explanation
from explainers.game.bins import bins_of
from explainers.game.samplers import perturbation_of
from explainers.maskers.boxes import Box, interval_of, perturb_unseen_rows
from explainers.maskers.sampling import bernoulli_masks, row_draws

_MOST = 2
# Weights are compared as shares of their method's strongest, since that is how bars are read.
# A reader notices another part in first place, opposite signs, or a wide gap.
_OTHER_FIRST, _OPPOSITE, _WIDE = 0.2, 0.1, 0.4
# A second disagreement must be this large beside the first.
_SECOND = 0.25
_WEAK, _STRONG = 0.15, 0.5
_IMPLIED = 0.9
_TRIALS = 2000


class Noticed(NamedTuple):
    size: float
    first: str
    second: str
    part: int


def noticed(evidence: Evidence) -> list[Noticed]:
    """Every difference between two methods' weights that shows in their bars, largest first."""
    found = []
    for first, second in combinations(evidence.weighing, 2):
        a, b = (
            evidence.weighing[name].values * _factor(evidence, name) for name in (first, second)
        )
        if not (a.any() and b.any()):
            continue
        shares_a, shares_b = a / np.abs(a).max(), b / np.abs(b).max()
        gaps, lesser = np.abs(shares_a - shares_b), np.minimum(np.abs(shares_a), np.abs(shares_b))
        is_first = np.maximum(np.abs(shares_a), np.abs(shares_b)) == 1
        shows = (gaps >= _WIDE) | (is_first & (gaps >= _OTHER_FIRST))
        shows |= (a * b < 0) & (lesser >= _OPPOSITE)
        # A part's share also moves when only the strongest weight does, so the weights decide.
        same_scale = evidence.weighing[first].scale == evidence.weighing[second].scale
        sizes = np.abs(a - b) / max(np.abs(a).max(), np.abs(b).max()) if same_scale else gaps
        found += [Noticed(sizes[p], first, second, p) for p in np.flatnonzero(shows).tolist()]
    return sorted(found, key=lambda each: -each.size)


def _factor(evidence: Evidence, name: str) -> float:
    """FRED's drops are all smaller by one factor, which no reader of its card would notice."""
    found = evidence.found[name]
    share_hidden = found.provenance.settings.get("perturb_probability") if found.removal else None
    return 1 / (1 - share_hidden) if share_hidden else 1.0


def disagreements(evidence: Evidence) -> tuple[Disagreement, ...]:
    by_part: dict[int, Noticed] = {}
    for each in (every := noticed(evidence)):
        if each.size >= _SECOND * every[0].size:
            by_part.setdefault(each.part, each)
    return tuple(explained(evidence, *each[1:]) for each in list(by_part.values())[:_MOST])


def in_sentences(evidence: Evidence, found: Sequence[Disagreement]) -> tuple[Sentence, ...]:
    sentences = [each.sentence for each in found]
    if not found and len(evidence.weighing) > 1:
        named = Sentence.listing(map(evidence.title, evidence.weighing))
        unit = evidence.unit
        sentences = [Sentence(named, f" agree on which {unit}s matter most, and which way.")]
    return (*sentences, *about_rules(evidence))


def with_sentences(evidence: Evidence) -> tuple[tuple[Disagreement, ...], tuple[Sentence, ...]]:
    found = disagreements(evidence)
    return found, in_sentences(evidence, found)


def explained(evidence: Evidence, first: str, second: str, part: int) -> Disagreement:
    steps = waterfall(evidence, first, second, part)
    weights = [evidence.weighing[name].at(part).value for name in (first, second)]
    # The factor that all of FRED's drops share is not what set this part apart.
    shared = weights[0] * (_factor(evidence, first) - 1) - weights[1] * (
        _factor(evidence, second) - 1
    )
    own = [s._replace(amount=s.amount - shared) if s.cause == "units" else s for s in steps.steps]
    way = np.sign(sum(step.amount for step in own))
    leading = max(own, key=lambda step: way * step.amount)
    opening = Sentence(
        f"{evidence.title(first)} gives ",
        steps.part,
        f" {amount(weights[0], signed=True)}, and {evidence.title(second)} ",
        f"{amount(weights[1], signed=True)}. ",
    )
    if not leading.is_clear:
        return Disagreement(Sentence(opening, "No cause stands out from the noise."), steps, None)
    because = _because(evidence, steps, leading, part)
    return Disagreement(
        Sentence(opening, because), steps, None if leading.cause == "other" else leading.cause
    )


def _because(evidence: Evidence, steps: Waterfall, leading: Step, part: int) -> str:
    names = steps.first, steps.second
    match leading.cause:
        case "sampling error":
            noisier = max(names, key=lambda name: evidence.weighing[name].errors[part])
            return f"That is mostly noise in {evidence.title(noisier)}, which needs more samples."
        case "selection":
            return f"LIME was asked to keep only a few {evidence.unit}s."
        case "units" if len({evidence.weighing[name].scale for name in names}) > 1:
            return "One explains the probability, and the other the raw score."
        case "units" if (copies := len(steps.part.positions)) > 1:
            return f"FRED hides its {copies} copies one at a time, and not all together."
        case "units":
            return f"FRED measures from the whole {evidence.masker.noun}, which shifts every drop."
        case "replacement":
            return "FRED puts another token in its place, which the model tells from a deletion."
        case "context":
            return _context(evidence, steps, leading, part)
        case "other":
            return _unknown(evidence, names)
    return _on_rows(evidence, names, leading, part)


def _unknown(evidence: Evidence, names: tuple[str, str]) -> str:
    for name in names:
        outcome, title = evidence.outcomes[name], evidence.title(name)
        if outcome.verdict and outcome.verdict.status == "differs":
            return f"{title} is not what its method should have found."
        if evidence.found[name].method not in ("lime", "shap", "fred"):
            return f"{title} asks a question of its own."
    return "Telling the causes apart needs more model calls."


def _on_rows(evidence: Evidence, names: tuple[str, str], leading: Step, column: int) -> str:
    lime = next(evidence.found[name] for name in names if evidence.found[name].method != "shap")
    share = float(in_own_bin(evidence, lime, column).mean())
    match leading.cause:
        case "contrast":
            labels = WeightDiagnostics.of(lime).labels
            alike = f"{labels[column]} holds for" if labels else "its value is that of"
            return (
                "LIME asks what another value would change, and SHAP how far this value sets the "
                f"row apart: {alike} {percent(share)} of rows."
            )
        case "bin":
            return (
                "LIME speaks of a whole range of values, and SHAP of this very value, which the "
                "model treats differently from the rest of that range."
            )
        case "dependence":
            return "In the data it goes together with other columns, which LIME's samples ignore."
    return "LIME makes up the rows that it tries, and the model treats them unlike real ones."


def _context(evidence: Evidence, steps: Waterfall, leading: Step, part: int) -> str:
    try:
        found = curve(evidence, part, evidence.weighing[steps.first].scale)
    except OutOfCalls:
        return f"They try it beside different numbers of other {evidence.unit}s."
    if evidence.has_rows:
        mostly = Sentence(", above all ", found.partner) if found.partner else ""
        return Sentence(
            "Its effect depends on this row's other values", mostly, ", which LIME leaves out."
        )
    methods = [evidence.found[name].method for name in (steps.first, steps.second)]
    windows = [found.windows.get(name) for name in methods]
    read = [
        np.interp(each.shares, found.kept, found.effects) @ each.weights for each in windows if each
    ]
    is_by_window = len(read) == 2 and (read[1] - read[0]) / leading.amount >= 0.5
    if not is_by_window and "lime" in methods:
        return (
            f"LIME's line cannot follow how the other {evidence.unit}s interact, and that "
            "shifts all its weights, this one too."
        )
    looks = [
        (
            evidence.title(name),
            "every share alike" if name == "shap" else f"about {w.centre:.0%} kept",
        )
        for name, w in zip(methods, windows, strict=True)
        if w
    ]
    if len(looks) < 2:
        return found.sentence
    (one, here), (other, there) = looks
    return Sentence(found.sentence, f" {one} looks at {here}, and {other} at {there}.")


# Rules against weights


def about_rules(evidence: Evidence) -> tuple[Sentence, ...]:
    """Why a rule holds a part of little weight, and why one lacks a strong part."""
    if not evidence.weighing:
        return ()
    name = "shap" if "shap" in evidence.weighing else next(iter(evidence.weighing))
    values = evidence.weights(evidence.best(name)).values
    shares = values / (np.abs(values).max() or 1.0)
    # A regressor's rule keeps a number in place, whichever way its parts push.
    shares = np.abs(shares) if evidence.output.tolerance else shares
    rules = [
        each
        for each in evidence.found.values()
        if each.rule and each.rule.met and each.rule.parts and not each.diagnostics.source
    ]
    said: list[Sentence | None] = []
    with contextlib.suppress(OutOfCalls):
        for about in (_weak_conditions, _missing_parts):
            sentences = (each for found in rules for each in about(evidence, found, shares))
            said.append(next(sentences, None))
    return tuple(filter(None, said))


def _weak_conditions(evidence: Evidence, found: Explanation, shares: Floats) -> Iterator[Sentence]:
    assert found.rule
    for at, own in enumerate(found.rule.parts):
        (part,) = evidence.parts.among(found, [own])
        if shares[part] >= _WEAK or np.abs(shares).max() == 0:
            continue
        whole, shorter = _precision(evidence, found), _precision(evidence, found, without=own)
        if not whole or not shorter:
            continue
        named = evidence.mention(part)
        named = Mention(found.rule.conditions[at], named.positions) if evidence.has_rows else named
        weight = "counts against the prediction" if shares[part] <= -_WEAK else "has little weight"
        if percent(shorter.value) != percent(whole.value) and shorter.value < whole.value:
            yield Sentence(
                f"{evidence.title(found.method)} keeps ",
                named,
                f" though it {weight}: without it, the rule holds in {percent(shorter.value)} of "
                f"cases, not {percent(whole.value)}.",
            )


def _missing_parts(evidence: Evidence, found: Explanation, shares: Floats) -> Iterator[Sentence]:
    assert found.rule
    held = evidence.parts.among(found, found.rule.parts)
    for part in np.argsort(-shares, kind="stable")[: max(1, len(held))].tolist():
        if shares[part] < _STRONG or part in held:
            continue
        opening = Sentence(f"{evidence.title(found.method)} leaves out ", evidence.mention(part))
        if evidence.has_rows:
            rows = _cases(evidence, found, None)
            is_alike = _alike(evidence, part, rows)
            if len(rows) and is_alike.mean() >= _IMPLIED:
                alike = (
                    f"{percent(float(is_alike.mean()))} of the rule's rows are alike in it anyway"
                )
                yield Sentence(opening, f" despite its weight: {alike}.")
                continue
        if precision := _precision(evidence, found, lacking=part):
            without = "with other values of it" if evidence.has_rows else "without it"
            is_needless = precision.value + CLEAR * precision.error >= _IMPLIED
            yield Sentence(
                opening,
                f" despite its weight: {'even ' if is_needless else ''}{without}, the rule "
                f"{'' if is_needless else 'still '}holds in {percent(precision.value)} of cases.",
            )


def _precision(
    evidence: Evidence, found: Explanation, without: int | None = None, lacking: int | None = None
) -> Estimate | None:
    """A rule's precision by its method's own measure, or None if there are too few cases.

    `without` is one of the result's parts to leave out of the rule. With `lacking`, one of the
    problem's parts, only the cases count that lack it.
    """
    assert found.rule
    if evidence.has_rows:
        rows = _cases(evidence, found, without)
        rows = rows if lacking is None else rows[~_alike(evidence, lacking, rows)]
        evidence.require(len(rows))
        holds = evidence.output.holds(evidence.game.evaluate_rows(rows)) if len(rows) > 1 else None
        return None if holds is None else Estimate.mean_of(holds * 1.0)
    masker, keep = perturbation_of(evidence.masker, found.method, evidence.settings_of(found))
    n = evidence.affordable(_TRIALS, 3)
    masks = bernoulli_masks(evidence.seed, "rules", n, masker.size, keep)
    masks[:, [part for part in found.rule.parts if part != without]] = True
    if lacking is not None:
        masks[:, list(evidence.parts.parts[lacking].positions)] = False
    return Estimate.mean_of(evidence.output.holds(evidence.sampled(masks, "rules", masker)) * 1.0)


def _cases(evidence: Evidence, found: Explanation, without: int | None) -> Floats:
    """The rows that a rule is measured on: unseen ones for MAIRE, perturbed ones for Anchors."""
    assert found.rule
    row, unseen = evidence.masker.row, evidence.masker.table.unseen
    conditions = zip(found.rule.parts, found.rule.box or (), strict=True)
    box = Box(tuple(interval_of(row, j, each) for j, each in conditions if j != without))
    if found.method == "maire":
        return np.asarray(unseen[box.holds(unseen.T)])
    draws = row_draws(evidence.seed, "rules", evidence.affordable(_TRIALS, 3))
    return perturb_unseen_rows(row, box, draws).rows


def _alike(evidence: Evidence, column: int, rows: Floats) -> Masks:
    """Which rows have the instance's category, or a number in its quartile."""
    return bins_of(evidence.masker.row, column, "quartiles").interval.holds(rows[:, column])
