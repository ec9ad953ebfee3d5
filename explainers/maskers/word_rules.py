"""A set of words, as a rule that a person can read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.diagnostics import Diagnostics, RuleDiagnostics
from explainers.core.errors import InputError
from explainers.core.results import Part, Rule
from explainers.maskers.corpus import Corpus
from explainers.maskers.text import Text
from explainers.maskers.tokens import word_key, word_spans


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
    positions = []
    used: Counter[str] = Counter()
    for start, end in word_spans(typed):
        key = word_key(typed[start:end])
        copies = [position for position, other in enumerate(text.keys) if other == key]
        if used[key] >= len(copies):
            problem = f"occurs only {len(copies)} time(s)" if copies else "does not occur"
            raise InputError(f"“{typed[start:end]}” {problem} in this text.")
        positions.append(copies[used[key]])
        used[key] += 1
    return positions
