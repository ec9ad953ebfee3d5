"""Phrases and comparisons that several kinds of verdict share."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from explainers.core.diagnostics import SubsetDiagnostics
from explainers.core.prose import quoted
from explainers.core.results import Explanation, Removal, Rule
from explainers.maskers.tokens import word_key

EXACTLY = "Computed exactly, from every combination."
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def spelled(number: int) -> str:
    return _NUMBERS[number] if number < len(_NUMBERS) else f"{number:,}"


def some_parts(found: Explanation, number: int) -> str:
    """Such as "two words"."""
    unit = "condition" if found.rule and found.rule.box is not None else found.unit
    return f"{spelled(number)} {unit}{'' if number == 1 else 's'}"


def is_among(found: Explanation, parts: Sequence[int], sets: Sequence[Sequence[int]]) -> bool:
    """Copies of a word count as the same word."""
    return any(word_counts(found, parts) == word_counts(found, other) for other in sets)


def word_counts(found: Explanation, parts: Sequence[int]) -> Counter[str]:
    return Counter(word_key(found.parts[part].label) for part in parts)


# What an estimate's search for a shorter rule or subset showed.


def search_for_shorter(
    found: Explanation, estimate: Explanation, ours: Rule | Removal, best: Rule | Removal, noun: str
) -> tuple[Literal["agrees", "close"], str]:
    """What the search for a shorter answer showed, and no more than that."""
    known, length = SubsetDiagnostics.of(estimate), len(ours.parts)
    cleared = (known.shortest_possible or 0) - 1
    if best.met and set(best.parts) != set(ours.parts):
        if not best.parts:
            return "close", f"The empty {noun} is enough already."
        better = f"a {'shorter' if ours.met else 'better'} {noun}"
        return "close", f"There is {better}, of {some_parts(found, len(best.parts))}."
    none_up_to = f"No {noun} of up to {some_parts(found, cleared)} is enough"
    if cleared == 1:
        none_up_to = f"No {noun} of {some_parts(found, 1)} is enough"
    if not ours.met:
        if best.met:
            return "close", "That is just at the threshold."
        if cleared < 1:
            return "agrees", f"It found no {noun} that is enough either."
        return "agrees", f"{none_up_to}; larger ones were not all tried."
    if not length:
        return "agrees", ""
    if cleared >= length - 1:
        return "agrees", f"No shorter {noun} is enough."
    if known.undecided:
        return "agrees", _undecided(found, ours.parts, known.undecided[0])
    needed = f"Each of its {some_parts(found, length)} is needed."
    return "agrees", f"{needed} {none_up_to}." if cleared >= 1 else needed


def _undecided(found: Explanation, ours: Sequence[int], other: Sequence[int]) -> str:
    labels = {part: found.parts[part].label for part in (*ours, *other)}
    if found.rule:
        labels |= dict(zip(found.rule.parts, found.rule.conditions, strict=True))
    if set(other) < set(ours):
        spare = quoted(labels[part] for part in ours if part not in other)
        return f"The samples cannot tell whether it needs {spare}."
    return f"The samples cannot tell whether {quoted(labels[p] for p in other)} would be enough."
