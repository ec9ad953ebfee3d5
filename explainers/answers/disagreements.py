"""The disagreements that a reader would notice, each put down to its cause."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from explainers.answers.curves import curve
from explainers.answers.evidence import Evidence, cell
from explainers.answers.rules import about_rules
from explainers.answers.waterfalls import in_own_bin, to_limit, waterfall
from explainers.core.arrays import Floats, Ints
from explainers.core.diagnostics import LimeDiagnostics, WeightDiagnostics
from explainers.core.errors import OutOfCalls
from explainers.core.prose import amount, percent
from explainers.core.reasons import Disagreement, Sentence, Step, Waterfall, Window

_MOST = 2
# Weights are compared as shares of their method's strongest, since that is how bars are read. A
# reader notices another part in first place, opposite signs, a wide gap, or a part of the top
# three that moves by two places.
_OTHER_FIRST, _OPPOSITE, _WIDE, _MOVED = 0.2, 0.1, 0.4, 0.15
_TOP, _PLACES = 3, 2
# A part's own two weights differ if they are this share apart.
_OWN = 0.1
# A second disagreement must be this large beside the first.
_SECOND = 0.25
# Something is the cause of a step if it accounts for this share of it.
_MOSTLY = 0.5
_ON_ROWS = ("sampler", "contrast", "bin", "dependence", "context")
_COMMON = 0.75
_ROUNDING = 1e-9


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
        if min(np.abs(a).max(), np.abs(b).max()) <= _ROUNDING * abs(evidence.prediction):
            continue
        shares_a, shares_b = a / np.abs(a).max(), b / np.abs(b).max()
        gaps, lesser = np.abs(shares_a - shares_b), np.minimum(np.abs(shares_a), np.abs(shares_b))
        is_first = np.maximum(np.abs(shares_a), np.abs(shares_b)) == 1
        shows = (gaps >= _WIDE) | (is_first & (gaps >= _OTHER_FIRST))
        shows |= (a * b < 0) & (lesser >= _OPPOSITE)
        places = np.array([_places(a), _places(b)])
        has_moved = (places.min(axis=0) <= _TOP) & (np.ptp(places, axis=0) >= _PLACES)
        shows |= has_moved & (gaps >= _MOVED)
        sizes = gaps
        if evidence.weighing[first].scale == evidence.weighing[second].scale:
            sizes = np.abs(a - b) / max(np.abs(a).max(), np.abs(b).max())
            # A bar also looks different if only the strongest weight is. That one is then at issue.
            own_gaps = np.sign(shares_a - shares_b) * (a - b)
            is_own = own_gaps >= _OWN * np.maximum(np.abs(a), np.abs(b))
            if (shows & ~is_own).any():
                shows &= is_own
                shows[np.argmax(sizes * is_first)] = True
        found += [Noticed(sizes[p], first, second, p) for p in np.flatnonzero(shows).tolist()]
    return sorted(found, key=lambda each: -each.size)


def _places(weights: Floats) -> Ints:
    """Each part's place by size, from 1. Equal weights share the better place."""
    sizes = np.round(np.abs(weights) / (np.abs(weights).max() or 1.0), 9)
    return np.searchsorted(np.sort(-sizes), -sizes) + 1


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
    leading, *others = sorted(own, key=lambda step: -way * step.amount)
    opening = _what_shows(evidence, first, second, part)
    if not leading.is_clear:
        return Disagreement(Sentence(opening, "No cause stands out from the noise."), steps, None)
    because = _because(evidence, steps, leading, part)
    # On a table, two steps often share the gap. The contrast is the easiest to follow.
    for step in others[:1] if evidence.has_rows else ():
        if step.is_clear and step.amount / leading.amount >= _MOSTLY and step.cause in _ON_ROWS:
            both = [because, _because(evidence, steps, step, part)]
            because = _in_turn(*both[:: -1 if step.cause == "contrast" else 1])
    return Disagreement(
        Sentence(opening, because), steps, None if leading.cause == "other" else leading.cause
    )


def _in_turn(one: str, other: str) -> Sentence:
    start, *rest = Sentence(other).pieces
    assert isinstance(start, str)
    start = start if start.startswith("LIME") else start[0].lower() + start[1:]
    return Sentence(one, " Besides, ", start, *rest)


def _what_shows(evidence: Evidence, first: str, second: str, part: int) -> Sentence:
    """The difference as a reader of the two cards sees it: in sign, in place or in length."""
    a, b = (evidence.weighing[name].values for name in (first, second))
    one, other, named = evidence.title(first), evidence.title(second), evidence.mention(part)
    here, there = (amount(each[part], signed=True) for each in (a, b))
    shares = [each[part] / (np.abs(each).max() or 1.0) for each in (a, b)]
    places = [int(_places(each)[part]) for each in (a, b)]
    if shares[0] * shares[1] < 0 and min(map(abs, shares)) >= _OPPOSITE:
        ways = ("raises", "lowers") if shares[0] > 0 else ("lowers", "raises")
        said = f" {ways[0]} the output ({here}), and {other} that it {ways[1]} it ({there}). "
        return Sentence(f"{one} finds that ", named, said)
    # The cause is that of the gap in weight, so ranks are told only if they go the same way.
    goes_with_weight = (places[1] - places[0]) * (abs(a[part]) - abs(b[part])) > 0
    if goes_with_weight and min(map(abs, shares)) > _ROUNDING:
        theirs = f"{other} ranks it {_ordinal(places[1])}"
        said = f" {_ordinal(places[0])} ({here}), and {theirs} ({there}). "
        return Sentence(f"{one} ranks ", named, said)
    return Sentence(f"{one} gives ", named, f" a weight of {here}, and {other} {there}. ")


def _ordinal(place: int) -> str:
    words = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
    if place <= len(words):
        return words[place - 1]
    suffix = "th" if 10 < place % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{suffix}"


def _because(evidence: Evidence, steps: Waterfall, leading: Step, part: int) -> str:
    names = steps.first, steps.second
    one, other = map(evidence.title, names)
    scales = [evidence.weighing[name].scale.replace("score", "raw score") for name in names]
    match leading.cause:
        case "sampling error":
            return _noise(evidence, names, leading, part)
        case "selection":
            selected = {name: WeightDiagnostics.of(evidence.found[name]).selected for name in names}
            fewer = min(names, key=lambda name: len(selected[name] or evidence.parts.parts))
            return f"That is because {evidence.title(fewer)} keeps only a few {evidence.unit}s."
        case "units" if scales[0] != scales[1]:
            return f"That is because {one} explains the {scales[0]}, and {other} the {scales[1]}."
        case "units" if (copies := len(steps.part.positions)) > 1:
            return f"FRED hides its {copies} copies one at a time, and not all together."
        case "units":
            return f"FRED measures from the whole {evidence.masker.noun}, which shifts every drop."
        case "replacement" if evidence.has_rows:
            return "They compare this row with different reference rows."
        case "replacement":
            return (
                f"FRED puts something else in a hidden {evidence.unit}'s place, and the model "
                "treats that differently from a deletion."
            )
        case "context":
            return _context(evidence, steps, leading, part)
        case "other":
            return _unknown(evidence, names)
    return _on_rows(evidence, names, leading, part)


def _noise(evidence: Evidence, names: tuple[str, str], leading: Step, part: int) -> str:
    """Which of the two is further from its own limit, and whether LIME's ridge put it there."""
    ways = dict(zip(names, (1, -1), strict=True))
    offs = {name: ways[name] * to_limit(evidence, name, part).steps[0].amount for name in names}
    name = max(names, key=lambda name: offs[name] / leading.amount)
    reference, title = evidence.outcomes[name].reference, evidence.title(name)
    if reference and (biases := LimeDiagnostics.of(reference).ridge_bias):
        pull = -ways[name] * evidence.parts.sums(reference, biases)[part]
        if pull / offs[name] >= _MOSTLY:
            return (
                f"That is mostly the ridge penalty in {title}, which pulls weights towards zero. "
                "More samples weaken it."
            )
    return f"That is mostly noise in {title}, which needs more samples."


def _unknown(evidence: Evidence, names: tuple[str, str]) -> str:
    for name in names:
        outcome, title = evidence.outcomes[name], evidence.title(name)
        if outcome.verdict and outcome.verdict.status == "differs":
            return f"The result of {title} is not what its method should have found."
        if evidence.found[name].method not in ("lime", "shap", "fred"):
            return f"{title} asks a question of its own."
    return "Telling the causes apart needs more model calls."


def _on_rows(evidence: Evidence, names: tuple[str, str], leading: Step, column: int) -> str:
    lime = next(evidence.found[name] for name in names if evidence.found[name].method != "shap")
    match leading.cause:
        case "contrast":
            is_inside, masker = in_own_bin(evidence, lime, column), evidence.masker
            is_same = masker.table.values[is_inside, column] == masker.row.values[column]
            alike = f"the same value ({cell(evidence.columns[column][1])})"
            if not is_same.all():
                labels = WeightDiagnostics.of(lime).labels
                alike = f"{labels[column]} too" if labels else "a value in the same range"
            share = float(is_inside.mean())
            if share < _COMMON:
                return (
                    "LIME compares this value only with different ones. SHAP compares it with all "
                    f"rows, of which {percent(share)} have {alike}, and so gives it less."
                )
            return (
                "LIME asks what another value would change, and SHAP how this value sets the row "
                f"apart. It hardly does: {percent(share)} of rows have {alike}."
            )
        case "bin":
            return (
                "LIME speaks of a whole range of values, and SHAP of this very value, which the "
                "model treats differently from the rest of that range."
            )
        case "dependence":
            return "In the data it goes together with other columns, which LIME's samples ignore."
    return "LIME makes up the rows that it tries, and in those the column has another effect."


def _context(evidence: Evidence, steps: Waterfall, leading: Step, part: int) -> str:
    names, unit = (steps.first, steps.second), evidence.unit
    try:
        found = curve(evidence, part, evidence.weighing[steps.first].scale)
    except OutOfCalls:
        found = None
    if evidence.has_rows:
        leaves = "SHAP takes those values into account, and LIME does not."
        if found and found.shape == "saturation" and not evidence.output.tolerance:
            sure = "How much it can add depends on how sure this row's other values make the model."
            return f"{sure} {leaves}"
        mostly = Sentence(", above all ", found.partner) if found and found.partner else ""
        return Sentence("Its effect depends on this row's other values", mostly, f". {leaves}")
    if not (found and found.windows.keys() >= set(names)):
        return f"They try it beside different numbers of other {unit}s."
    methods = [evidence.found[name].method for name in names]
    windows = [found.windows[name] for name in names]
    read = [np.interp(each.shares, found.kept, found.effects) @ each.weights for each in windows]
    if (read[1] - read[0]) / leading.amount < _MOSTLY and "lime" in methods:
        return (
            f"LIME fits a straight line to a model that is not straight in the other {unit}s, "
            "and that shifts all its weights, this one too."
        )
    here, there = (_looks(method, each) for method, each in zip(methods, windows, strict=True))
    one, other = map(evidence.title, names)
    # The curve's sentence starts with the part, which has just been named.
    shape = Sentence("It", *found.sentence.pieces[1:])
    return Sentence(shape, f" {one} tries it with {here}, and {other} with {there}.")


def _looks(method: str, window: Window) -> str:
    if method == "shap":
        return "anything from none to all of them"
    return f"about {window.centre:.0%} of them"
