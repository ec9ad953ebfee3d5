"""From one method's weight to another's, changing one choice at a time.

Each method has a path of its own towards the Shapley value. A waterfall goes down the first
method's path and back up the second's, so its steps add up to the gap.
"""

import contextlib
from typing import NamedTuple

import numpy as np

from explainers.answers.curves import effects_of
from explainers.answers.evidence import Estimate, Evidence
from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import FredDiagnostics, LimeDiagnostics, WeightDiagnostics
from explainers.core.errors import InputError, OutOfCalls, unknown
from explainers.core.reasons import Cause, Step, Waterfall
from explainers.core.results import Explanation
from explainers.core.subsets import every_mask
from explainers.game.bins import bins_of
from explainers.game.samplers import perturbation_of
from explainers.maskers.sampling import bernoulli_masks, uniforms

_SAMPLES, _ROWS = 2000, 3000
_EXACT_ROW_CALLS = 60_000


class _Path(NamedTuple):
    """The steps from a method's weight to `end`, which only its context parts from SHAP's.

    If `is_whole` is false, the later steps are not known.
    """

    steps: list[Step]
    end: Estimate
    scale: str
    is_whole: bool = True


def waterfall(evidence: Evidence, first: str, second: str, part: int) -> Waterfall:
    for name in {first, second} - evidence.weighing.keys():
        raise InputError(unknown("method with weights named", name, evidence.weighing))
    down, up = (_path(evidence, name, part) for name in (first, second))
    # Two results of one method share the rest of their way.
    is_same = down.steps[1:] == up.steps[1:] and down[1:] == up[1:]
    if is_same or not (down.is_whole and up.is_whole):
        down, up = (to_limit(evidence, name, part) for name in (first, second))
    middle = [] if is_same else _between(evidence, part, down, up)
    steps = [*down.steps, *middle, *(Step(c, -a, e) for c, a, e in reversed(up.steps))]
    by_cause: dict[Cause, Estimate] = {}
    for cause, amount, error in steps:
        by_cause[cause] = by_cause.get(cause, Estimate(0.0)).less(Estimate(-amount, error))
    start = evidence.weighing[first].at(part).value
    merged = tuple(Step(cause, *total) for cause, total in by_cause.items())
    return Waterfall(first, second, evidence.mention(part), start, merged)


def _between(evidence: Evidence, part: int, down: _Path, up: _Path) -> list[Step]:
    whole = up.end.less(down.end)
    if not (down.is_whole and up.is_whole):
        return [Step("other", *whole)]
    if down.scale == up.scale:
        return [Step("context", *whole)]
    try:
        before, after = (_shapley_value(evidence, part, path.scale) for path in (down, up))
    except OutOfCalls:
        return [Step("other", *whole)]
    contexts = [(before, down.end), (up.end, after)]
    steps = [Step("context", *end.less(start)) for end, start in contexts if end != start]
    return [*steps, Step("units", *after.less(before))]


def _shapley_value(evidence: Evidence, part: int, scale: str) -> Estimate:
    is_at_hand = "shap" in evidence.weighing and evidence.weighing["shap"].scale == scale
    found = evidence.best("shap") if is_at_hand else evidence.run("shap", scale=scale)
    return evidence.weights(found).at(part)


def to_limit(evidence: Evidence, name: str, part: int) -> _Path:
    """The first step of any path: to what the method would give without noise. It is not whole."""
    found, outcome = evidence.found[name], evidence.outcomes[name]
    own, reference = evidence.weighing[name], outcome.reference
    if not (reference and reference.attribution):
        return _Path(
            [Step("sampling error", 0.0, own.at(part).error)], own.at(part), own.scale, False
        )
    limit, known = evidence.weights(reference).at(part), LimeDiagnostics.of(reference)
    if known.limit and known.selected is None:
        limit = Estimate(float(evidence.parts.sums(reference, known.limit)[part]), limit.error)
    # The noise of a result that is wrong is no explanation of it.
    is_wrong = outcome.verdict is not None and outcome.verdict.status == "differs"
    is_foreign = found.diagnostics.source or found.method != reference.method
    cause: Cause = "other" if is_wrong and is_foreign else "sampling error"
    listed = WeightDiagnostics.of(found).selected
    if listed is not None and known.selected is None:
        cause = cause if part in evidence.parts.among(found, listed) else "selection"
    step = Step(cause, limit.value - own.at(part).value, limit.error)
    return _Path([step], limit, own.scale, False)


def _path(evidence: Evidence, name: str, part: int) -> _Path:
    found, reference = evidence.found[name], evidence.outcomes[name].reference
    asked = reference if reference and reference.attribution else found
    path = to_limit(evidence, name, part)
    with contextlib.suppress(OutOfCalls):
        match asked.method:
            case "shap" if found.diagnostics.source and evidence.has_rows:
                return _outside_shap(evidence, part, path)
            case "shap":
                return path._replace(is_whole=True)
            case "lime":
                path = _without_selection(evidence, asked, part, path)
                if evidence.has_rows:
                    return _lime_on_rows(evidence, asked, part, path)
                return path._replace(is_whole=True)
            case "fred":
                return _fred(evidence, found, part, path)
    return path


def _outside_shap(evidence: Evidence, part: int, path: _Path) -> _Path:
    """It may have been judged on reference rows of its own, which move its Shapley values."""
    ours = _shapley_value(evidence, part, path.scale)
    return _Path([*path.steps, Step("replacement", *ours.less(path.end))], ours, path.scale)


def _without_selection(evidence: Evidence, lime: Explanation, part: int, path: _Path) -> _Path:
    settings = lime.provenance.settings
    if settings.get("selection", "none") == "none":
        return path
    given = vars(evidence.settings_of(lime))
    end = evidence.weights(evidence.run("lime", **given | {"selection": "none"})).at(part)
    return path._replace(steps=[*path.steps, Step("selection", *end.less(path.end))], end=end)


def _fred(evidence: Evidence, fred: Explanation, part: int, path: _Path) -> _Path:
    """A drop is q times what one copy adds beside a mask. It becomes what all add, if deleted."""
    own = evidence.settings_of(fred)
    masker, keep = perturbation_of(evidence.masker, "fred", own).masker, 1 - own.perturb_probability
    replacement, beside_masks, chances = Estimate(0.0), None, None
    if masker is not evidence.masker:
        masks, chances = _contexts(evidence, part, keep, is_random=masker.is_random)
        beside_masks = effects_of(evidence, part, masks, masker).on(path.scale)
        deleted = effects_of(evidence, part, masks).on(path.scale)
        replacement = _mean(deleted - beside_masks, chances)
    if beside_masks is not None and masker.size > evidence.parts.size:
        masked = _mean(beside_masks, chances)
        units = Step("units", *masked.less(path.end))
    else:
        # No word has copies, so only the factor q and the baseline change the units.
        drops = FredDiagnostics.of(evidence.best(fred.method))
        offset = drops.baseline - drops.sample_mean if own.baseline == "original" else 0.0
        masked = Estimate((path.end.value - offset) / keep, path.end.error / keep)
        units = Step("units", masked.value - path.end.value, masked.error - path.end.error)
    end = masked.less(Estimate(-replacement.value, replacement.error))
    return _Path([*path.steps, units, Step("replacement", *replacement)], end, path.scale)


def _contexts(
    evidence: Evidence, part: int, keep: float, *, is_random: bool
) -> tuple[Masks, Floats | None]:
    """Sets that keep each other part with this probability, with their chances unless sampled."""
    d = evidence.parts.size
    if is_random or evidence.on_every_mask is None:
        n = evidence.affordable(_SAMPLES, 4)
        return bernoulli_masks(evidence.seed, "drops", n, d, keep), None
    masks = every_mask(d)
    masks = masks[~masks[:, part]]
    return masks, keep ** masks.sum(axis=1) * (1 - keep) ** (d - 1 - masks.sum(axis=1))


def _mean(effects: Floats, chances: Floats | None) -> Estimate:
    return Estimate.mean_of(effects) if chances is None else Estimate(float(effects @ chances))


def in_own_bin(evidence: Evidence, lime: Explanation, column: int) -> Masks:
    """Which reference rows lie in the bin that LIME's weight is about."""
    cutting = lime.provenance.settings.get("bins", "quartiles")
    interval = bins_of(evidence.masker.row, column, cutting).interval
    return interval.holds(evidence.masker.table.values[:, column])


def _lime_on_rows(evidence: Evidence, lime: Explanation, column: int, path: _Path) -> _Path:
    """With m(v) the mean output over the reference rows, as the column is set to v in each."""
    rows, own = evidence.masker.table.values, evidence.masker.row.values[column]
    is_inside = in_own_bin(evidence, lime, column)
    share = float(is_inside.mean())
    # A bin that holds no row has the instance's value alone, and one that holds all has no other.
    inside = rows[is_inside, column] if share else np.array([own])
    outside = rows[~is_inside, column] if share < 1 else inside

    def outputs(some: Floats, values: Floats | None) -> Floats:
        changed = some.copy()
        changed[:, column] = some[:, column] if values is None else values
        return evidence.game.evaluate_rows(changed).on(path.scale)

    def exact_means(values: Floats) -> Floats:
        distinct, counts = np.unique(values, return_counts=True)
        table = outputs(np.tile(rows, (len(distinct), 1)), distinct.repeat(len(rows)))
        return np.asarray(counts @ table.reshape(len(distinct), -1) / len(values))

    calls = len(rows) * (len(np.unique(rows[:, column])) + 2)
    if is_exact := calls <= min(_EXACT_ROW_CALLS, evidence.calls_left / 2):
        some, in_bin, elsewhere = rows, exact_means(inside), exact_means(outside)
    else:
        n = evidence.affordable(_ROWS, 4)
        # Evenly spread ranks leave little noise from the column's own values.
        ranks = (np.arange(n) + uniforms(evidence.seed, "ranks", n, 1)[:, 0]) / n
        some = rows[np.argsort(rows[:, column], kind="stable")[(ranks * len(rows)).astype(np.intp)]]
        ranks = ranks[uniforms(evidence.seed, "pairing", n, 1)[:, 0].argsort()]
        in_bin, elsewhere = (
            outputs(some, np.sort(each)[(ranks * len(each)).astype(np.intp)])
            for each in (inside, outside)
        )
    at_own, as_they_are = outputs(some, np.full(len(some), own)), outputs(some, None)

    def mean(samples: Floats) -> Estimate:
        found = Estimate.mean_of(samples)
        return Estimate(found.value) if is_exact else found

    steps = [
        Step("sampler", *mean(in_bin - elsewhere).less(path.end)),
        Step("contrast", *mean(-share * (in_bin - elsewhere))),
        Step("bin", *mean(at_own - in_bin)),
        Step("dependence", *mean(share * in_bin + (1 - share) * elsewhere - as_they_are)),
    ]
    return _Path([*path.steps, *steps], mean(at_own - as_they_are), path.scale)
