"""Phrases and comparisons that several kinds of verdict share."""

from collections import Counter
from collections.abc import Sequence

from explainers.core.results import Explanation, unit_of
from explainers.maskers.tokens import word_key

EXACTLY = "Computed exactly, from every combination."
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def spelled(number: int) -> str:
    return _NUMBERS[number] if number < len(_NUMBERS) else f"{number:,}"


def some_parts(found: Explanation, number: int) -> str:
    """Such as "two words"."""
    unit = "condition" if found.rule and found.rule.box is not None else unit_of(found)
    return f"{spelled(number)} {unit}{'' if number == 1 else 's'}"


def is_among(found: Explanation, parts: Sequence[int], sets: Sequence[Sequence[int]]) -> bool:
    """Copies of a word count as the same word."""
    return any(word_counts(found, parts) == word_counts(found, other) for other in sets)


def word_counts(found: Explanation, parts: Sequence[int]) -> Counter[str]:
    return Counter(word_key(found.parts[part].label) for part in parts)
