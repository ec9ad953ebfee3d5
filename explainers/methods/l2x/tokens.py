"""Words and cells as numbers, so that one selector serves texts and tables. 0 is "unknown"."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.maskers.table import MISSING, Table
from explainers.maskers.tokens import EMOTICON, WORD, word_key

PADDING = -1

_MOST_WORDS = 10_000
_WORDS_PER_TEXT = 150
_BINS = 12


def of_texts(texts: Sequence[str]) -> tuple[Ints, dict[str, int]]:
    """A padded row of each text's distinct words, and the vocabulary."""
    found = (EMOTICON.findall(text) + WORD.findall(text) for text in map(word_key, texts))
    bags = [list(dict.fromkeys(words))[:_WORDS_PER_TEXT] for words in found]
    common = Counter(word for bag in bags for word in bag).most_common(_MOST_WORDS)
    vocabulary = {word: number for number, (word, n) in enumerate(common, start=1) if n > 1}
    rows = np.full((len(bags), max(1, *map(len, bags))), PADDING)
    for row, bag in zip(rows, bags, strict=True):
        row[: len(bag) or 1] = [vocabulary.get(word, 0) for word in bag] or 0
    return rows, vocabulary


def of_rows(table: Table, rows: Floats) -> tuple[Ints, int]:
    """A number for each cell, naming its column and its level or quantile; and how many exist."""
    numbers, first = np.empty(rows.shape, dtype=np.intp), 1
    for j, column in enumerate(table.columns):
        present = table.present(j)
        cuts = np.arange(len(column.levels), dtype=float)
        if column.kind == "number" and len(present):
            cuts = np.unique(np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower"))
        cells = rows[:, j]
        numbers[:, j] = first + np.where(cells == MISSING, len(cuts) + 1, cuts.searchsorted(cells))
        first += len(cuts) + 2
    return numbers, first
