"""A part's effect against the share of the others that is kept, and why it changes.

SHAP, LIME and FRED all read this one curve, each through a window of its own. Where it is flat,
they must agree.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from explainers.answers.evidence import Estimate, Evidence
from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.prose import amount
from explainers.core.reasons import CLEAR, Curve, Mention, Sentence, Shape, Window
from explainers.core.subsets import every_mask
from explainers.game.output import Values
from explainers.game.samplers import lime_sampler
from explainers.maskers.base import Masker
from explainers.maskers.sampling import uniforms
from explainers.methods.lime.masks import kernel

_MOST_POINTS, _WINDOW_POINTS = 11, 41
_SAMPLES_PER_POINT = 200
# A curve is flat if it varies by under this share of its largest effect.
_FLAT = 0.2
# Without its partner, or with it, a part's curve must vary by under this share of what it did.
_EXPLAINED = 0.35
_ROUNDING = 1e-9
# The log-odds of a probability that is exactly 0 or 1 are this large, and mean nothing.
_INFINITE_LOG_ODDS = 30


class _Contexts(NamedTuple):
    """Sets of other parts, the point of the curve that each is for, and what the part adds."""

    masks: Masks
    points: Ints
    kept: Floats
    effects: Values
    is_exact: bool

    def by_point(self, effects: Floats, among: Masks | None = None) -> tuple[Floats, Floats]:
        """The mean and its standard error, at each point that has any of these sets."""
        points = self.points if among is None else self.points[among]
        effects = effects if among is None else effects[among]
        n = np.bincount(points)
        means = np.bincount(points, effects) / n.clip(1)
        squares = np.bincount(points, (effects - means[points]) ** 2)
        errors = np.sqrt(squares / (n * (n - 1)).clip(1)) * (not self.is_exact)
        return means[n > 0], errors[n > 0]


def curve(evidence: Evidence, part: int, scale: str | None = None) -> Curve:
    """By default, on the scale of the comparison's Shapley values."""
    shap = evidence.weighing.get("shap")
    scale = scale or (shap.scale if shap else evidence.output.scales[0])
    contexts = _contexts(evidence, part)
    effects, errors = contexts.by_point(contexts.effects.on(scale))
    shape, sentence, partner = _shape(evidence, part, contexts, scale)
    settings = {name: found.provenance.settings for name, found in evidence.found.items()}
    return Curve(
        evidence.mention(part),
        scale,
        tuple(contexts.kept.tolist()),
        tuple(effects.tolist()),
        tuple(errors.tolist()),
        windows(evidence, settings),
        shape,
        sentence,
        partner,
    )


def _contexts(evidence: Evidence, part: int) -> _Contexts:
    d = evidence.parts.size
    if (values := evidence.on_every_mask) is not None:
        masks, table = every_mask(d), np.array(values)
        without = np.flatnonzero(~masks[:, part])
        effects = Values(*(table[:, without | 1 << part] - table[:, without]))
        kept = np.arange(d) / max(d - 1, 1)
        return _Contexts(masks[without], masks[without].sum(axis=1), kept, effects, True)
    sizes = np.unique(np.linspace(0, d - 1, _MOST_POINTS).round().astype(np.intp))
    points = np.arange(len(sizes)).repeat(evidence.affordable(_SAMPLES_PER_POINT, 2 * len(sizes)))
    numbers = uniforms(evidence.seed, "contexts", len(points), d)
    numbers[:, part] = 2
    masks = numbers < np.sort(numbers)[np.arange(len(points)), sizes[points], None]
    effects = effects_of(evidence, part, masks)
    return _Contexts(masks, points, sizes / max(d - 1, 1), effects, False)


def effects_of(evidence: Evidence, part: int, masks: Masks, masker: Masker | None = None) -> Values:
    """What the part adds to each of these sets of other parts. `masker` hides single positions."""
    is_own = np.arange(evidence.parts.size) == part
    columns = slice(None) if masker is None else evidence.parts.of_position
    with_it, without = (
        evidence.sampled(some[:, columns], "effects", masker)
        for some in (masks | is_own, masks & ~is_own)
    )
    return Values(*np.subtract(with_it, without))


def _variation(means: Floats, errors: Floats) -> float:
    """How far a curve's values lie apart, beyond their errors."""
    return max(0.0, float((means - CLEAR * errors).max() - (means + CLEAR * errors).min()))


def _is_flat(means: Floats, errors: Floats) -> bool:
    return _variation(means, errors) <= max(_FLAT * np.abs(means).max(), _ROUNDING)


def _shape(
    evidence: Evidence, part: int, contexts: _Contexts, scale: str
) -> tuple[Shape, Sentence, Mention | None]:
    named, unit = evidence.mention(part), evidence.unit
    effects = contexts.effects.on(scale)
    means, errors = contexts.by_point(effects)
    if _is_flat(means, errors):
        about = f"adds about {amount(float(means.mean()), signed=True)}"
        about = about if np.abs(means).max() > _ROUNDING else "adds nothing"
        return "flat", Sentence(named, f" {about}, however many other {unit}s are kept."), None
    is_fading = abs(means[-1]) < np.abs(means).max() * (1 - _FLAT)
    if _saturates(evidence, contexts, scale):
        when = f"most other {unit}s are kept" if is_fading else f"few other {unit}s are kept"
        said = f" adds less when {when}, because the model is then nearly sure either way."
        return "saturation", Sentence(named, said), None
    if found := _partner(contexts, effects, part, _variation(means, errors)):
        partner = evidence.mention(found[0])
        return "partner", _about_partner(named, partner, *found[1:]), partner
    way = "less" if is_fading else "more"
    said = f" counts {way} as more other {unit}s are kept, and no single one is the cause."
    return "spread", Sentence(named, said), None


def _saturates(evidence: Evidence, contexts: _Contexts, scale: str) -> bool:
    """Whether the curve is flat on the log-odds, so that only the probability's ends bend it."""
    if evidence.output.is_score(scale):
        return False
    log_odds = contexts.effects.margin
    is_finite = np.abs(log_odds).max() < _INFINITE_LOG_ODDS
    return bool(is_finite) and _is_flat(*contexts.by_point(log_odds))


def _partner(
    contexts: _Contexts, effects: Floats, part: int, variation: float
) -> tuple[int, float, float] | None:
    """The one other part that carries the slope, and the mean effect with it and without it."""
    masks, points = contexts.masks, contexts.points
    residuals = effects - contexts.by_point(effects)[0][points]
    # Every point counts alike, though an enumeration has far more sets in the middle.
    evidence_for = np.abs((residuals / np.bincount(points)[points]) @ masks)
    evidence_for[part] = -1
    other = int(evidence_for.argmax())
    if masks[:, other].all() or not masks[:, other].any():
        return None
    beside, apart = (
        contexts.by_point(effects, masks[:, other] == is_kept) for is_kept in (True, False)
    )
    if max(np.ptp(beside[0]), np.ptp(apart[0])) > _EXPLAINED * variation + _noise(beside, apart):
        return None
    with_it, without = (Estimate(float(m.mean()), float(e.mean())) for m, e in (beside, apart))
    gap = with_it.less(without)
    is_enough = abs(gap.value) > max((1 - _EXPLAINED) * variation, CLEAR * gap.error)
    return (other, with_it.value, without.value) if is_enough else None


def _noise(*curves: tuple[Floats, Floats]) -> float:
    return CLEAR * max(float(np.median(errors)) for _, errors in curves)


def _about_partner(part: Mention, partner: Mention, with_it: float, without: float) -> Sentence:
    if abs(without) < _FLAT * abs(with_it):
        return Sentence(part, " counts only together with ", partner, ".")
    if abs(with_it) < _FLAT * abs(without):
        return Sentence(part, " counts only when ", partner, " is gone.")
    beside, apart = amount(with_it, signed=True), amount(without, signed=True)
    return Sentence(part, f" adds {beside} with ", partner, f", and {apart} without.")


def windows(evidence: Evidence, settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Window]:
    """How each of these methods weighs the curve, given its settings."""
    from scipy.stats import binom

    d, found = evidence.parts.size, {}
    others = np.unique(np.linspace(0, d - 1, _WINDOW_POINTS).round())
    if "lime" in settings and not evidence.has_rows and d > 1:
        # LIME compares sets of one size with the part and without it, so its sizes count the part.
        sizes = np.unique(others.clip(1)).astype(np.intp)
        nearness = kernel(np.arange(d) < sizes[:, None], float(settings["lime"]["bandwidth"]))
        chances = lime_sampler(evidence.masker).size_probabilities(d)[sizes]
        found["lime"] = _window(sizes / d, chances * nearness * sizes * (d - sizes))
    if "fred" in settings:
        chances = binom.pmf(others, d - 1, 1 - settings["fred"]["perturb_probability"])
        found["fred"] = _window(others / max(d - 1, 1), chances)
    if "shap" in settings:
        found["shap"] = _window(others / max(d - 1, 1), np.ones(len(others)))
    return found


def _window(shares: Floats, weights: Floats) -> Window:
    # At a tiny bandwidth every weight underflows, and only the largest size counts.
    weights = weights if weights.any() else (shares == shares.max()) * 1.0
    return Window(tuple(shares.tolist()), tuple((weights / weights.sum()).tolist()))
