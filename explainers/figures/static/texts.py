"""A text with its words marked: by weight, as a rule, or as changed by a counterfactual."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from explainers.core.results import Counterfactual, Explanation, Part
from explainers.figures.chart import AGAINST, FOR, hue
from explainers.figures.static.sheet import INK, Run

_WHOLE_UP_TO = 4000
_CHANGES_WHOLE_UP_TO = 320
_MOST_MARKS_IF_LONG = 40
_MOST_COPIES_IF_LONG = 5
_CONTEXT = 45
_DOTTED_FROM = 0.15

Marks = Mapping[int, Sequence[Run]]


def by_weight(text: str, found: Explanation) -> list[Run]:
    assert found.attribution
    values, chosen = found.attribution.values, found.removal.parts if found.removal else ()
    largest = max(map(abs, values)) or 1.0
    parts = sorted(range(len(values)), key=lambda part: (part not in chosen, -abs(values[part])))
    marks = {}
    for part in parts[: _MOST_MARKS_IF_LONG if len(text) > _WHOLE_UP_TO else None]:
        strength = abs(values[part]) / largest
        is_dotted = values[part] < 0 and strength > _DOTTED_FROM
        fill, frame = (hue(values[part]), 0.62 * strength), INK if part in chosen else None
        marks[part] = [Run("", fill, frame, "dotted" if is_dotted else None)]
    return _marked(text, found.parts, marks, _WHOLE_UP_TO)


def by_rule(text: str, found: Explanation) -> list[Run]:
    assert found.rule
    marks = {part: [Run("", (FOR, 0.26), FOR)] for part in found.rule.parts}
    return _marked(text, found.parts, marks, _WHOLE_UP_TO)


def changed(text: str, found: Explanation, counterfactual: Counterfactual) -> list[Run]:
    marks = {
        part: [Run("", (AGAINST, 0.24), line="through"), *[Run(f" {word}")] * bool(word)]
        for part, word in zip(counterfactual.parts, counterfactual.replacements, strict=True)
    }
    return _marked(text, found.parts, marks, _CHANGES_WHOLE_UP_TO)


def _marked(text: str, parts: Sequence[Part], marks: Marks, whole_up_to: int) -> list[Run]:
    """A mark's first run takes the word as it is written. A long text keeps only their context."""
    is_long = len(text) > whole_up_to
    copies = _MOST_COPIES_IF_LONG if is_long else None
    spans = sorted((span, part) for part in marks for span in parts[part].spans[:copies])
    runs, done = [], 0
    for (start, end), part in spans[
        : _MOST_COPIES_IF_LONG * _MOST_MARKS_IF_LONG if is_long else None
    ]:
        first, *more = marks[part]
        runs += [_gap(text[done:start], is_long), replace(first, text=text[start:end]), *more]
        done = end
    return [*runs, _gap(text[done:], is_long)]


def _gap(between: str, is_long: bool) -> Run:
    if is_long and len(between) > 3 * _CONTEXT:
        start, end = between[:_CONTEXT].rpartition(" ")[0], between[-_CONTEXT:].partition(" ")[2]
        between = f"{start} … {end}"
    return Run(between)
