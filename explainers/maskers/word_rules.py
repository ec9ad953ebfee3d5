"""A set of words, as a rule that a person can read."""

from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.diagnostics import Diagnostics, RuleDiagnostics
from explainers.core.errors import InputError
from explainers.core.results import Part, Rule
from explainers.maskers.corpus import Corpus
from explainers.maskers.text import Text
from explainers.maskers.tokens import mark_spans, word_key, word_spans


def word_rule(
    parts: Sequence[Part],
    corpus: Corpus | None,
    anchor: Sequence[int],
    precision: float,
    interval: tuple[float, float],
    threshold: float,
    keep: float | Floats,
) -> Rule:
    """Without a corpus, coverage is the probability that a sample keeps the whole anchor."""
    words = tuple(parts[part].label for part in anchor)
    kept = float(np.broadcast_to(keep, len(parts))[list(anchor)].prod())
    coverage = corpus.coverage(words) if corpus else kept
    met, certified = precision >= threshold, interval[0] >= threshold
    return Rule(tuple(anchor), words, precision, interval, coverage, met, certified)


def corpus_diagnostics(corpus: Corpus | None) -> Diagnostics:
    return RuleDiagnostics(corpus_size=len(corpus.texts) if corpus else None)


def positions_named(text: Text, typed: str) -> list[int]:
    """The positions of the typed words. A word typed twice names its first two copies."""
    positions: list[int] = []
    words = word_spans(typed)
    # A comma between typed words only separates them, and a mark that is no part names nothing.
    marks = [
        (start, end)
        for start, end in mark_spans(typed, words)
        if typed[start:end] in text.tokens
        and (typed[start] not in ",;" or not typed[start - 1 : start].strip())
    ]
    for start, end in sorted(words + marks):
        word = typed[start:end]
        key = word_key(word)
        copies = [position for position, other in enumerate(text.keys) if other == key]
        if word in (text.tokens[position] for position in copies):
            part = text.word_of[text.tokens.index(word)]
            copies = [position for position in copies if text.word_of[position] == part]
        free = [position for position in copies if position not in positions]
        if not free:
            problem = f"occurs only {len(copies)} time(s)" if copies else "does not occur"
            raise InputError(f"“{word}” {problem} in this text.")
        positions.append(free[0])
    return positions
