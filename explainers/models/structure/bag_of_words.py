"""A model whose workings we can read: a bag of words, and a classifier on top."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from explainers.core.arrays import Masks
from explainers.maskers.text import TextMasker
from explainers.models.predictions import Predictions
from explainers.models.structure.feature_map import FeatureMap
from explainers.models.structure.heads import FastPath, Head
from explainers.models.structure.vectoriser import Slot, Vectoriser, presence, slots_of


@dataclass(frozen=True, eq=False)
class BagOfWords:
    """Without a `head` that we can run ourselves, `finish` classifies the sparse features.

    `name` is what a sentence calls the classifier.
    """

    vectoriser: Vectoriser
    name: str
    head: Head | None = None
    finish: Callable[[Any], Predictions] | None = None

    def feature_map(self, masker: TextMasker) -> FeatureMap | None:
        """How the view's parts feed the features, if each feature is one word of one part."""
        if self.vectoriser.ngram_range != (1, 1):
            return None
        slots = slots_of(self.vectoriser, masker)
        return None if slots is None else FeatureMap(self.vectoriser, slots, masker.size)

    def fast_path(self, masker: TextMasker) -> FastPath | None:
        """A faster way to the model's very numbers, or None where there is none."""
        if self.head and (feature_map := self.feature_map(masker)):
            return self.head.restrict(feature_map)
        finish = self.finish
        if finish is None or (slots := slots_of(self.vectoriser, masker)) is None:
            return None
        features = SparseFeatures(self.vectoriser, slots)
        return lambda masks: finish(features(masks))


# From masks to a vectoriser's whole sparse output, n-grams included.


@dataclass
class _Prefix:
    """A node of the trie of the vocabulary's n-grams."""

    column: int = -1
    longer: dict[str, "_Prefix"] = field(default_factory=dict)


_tries: "weakref.WeakKeyDictionary[Vectoriser, _Prefix]" = weakref.WeakKeyDictionary()


class SparseFeatures:
    """Walks the surviving tokens of all rows at once through the part of the trie that they reach.

    Deleting a word makes neighbours of the words around it, so an n-gram that is nowhere in the
    instance can still appear in a sample.
    """

    def __init__(self, vectoriser: Vectoriser, slots: list[Slot]) -> None:
        self._vectoriser = vectoriser
        self._slots = slots
        numbers: dict[str, int] = {}
        self._tokens = np.array(
            [numbers.setdefault(token, len(numbers)) for token, _, _ in slots], dtype=np.intp
        )
        self._n_tokens = len(numbers)
        # State 0 is the root. Step i leads to state i + 1, and the codes of the steps ascend.
        states, codes = [_trie(vectoriser)], []
        for state, prefix in enumerate(states):
            for token in sorted(prefix.longer.keys() & numbers.keys(), key=numbers.__getitem__):
                codes.append(state * self._n_tokens + numbers[token])
                states.append(prefix.longer[token])
        self._codes = np.array([*codes, np.iinfo(np.intp).max], dtype=np.intp)
        self._columns = np.array([prefix.column for prefix in states], dtype=np.intp)

    def __call__(self, masks: Masks) -> Any:
        from scipy.sparse import csr_matrix
        from sklearn.preprocessing import normalize

        row_of, slot_of = np.nonzero(presence(self._slots, masks))
        stream = self._tokens[slot_of]
        ends = np.arange(len(stream))
        states = np.zeros(len(stream), dtype=np.intp)
        rows, columns = [], []
        shortest, longest = self._vectoriser.ngram_range
        for length in range(1, longest + 1):
            codes = states * self._n_tokens + stream[ends]
            steps = np.searchsorted(self._codes, codes)
            found = self._codes[steps] == codes
            ends, states = ends[found], steps[found] + 1
            if length >= shortest:
                is_feature = self._columns[states] >= 0
                rows.append(row_of[ends[is_feature]])
                columns.append(self._columns[states[is_feature]])
            goes_on = np.append(row_of, -1)[ends + 1] == row_of[ends]
            ends, states = ends[goes_on] + 1, states[goes_on]
        cells = np.concatenate(rows), np.concatenate(columns)
        shape = len(masks), len(self._vectoriser.vocabulary)
        matrix = csr_matrix((np.ones(len(cells[0])), cells), shape=shape)
        matrix.data = self._vectoriser.weigh(matrix.data, matrix.indices)
        norm = self._vectoriser.norm
        return normalize(matrix, norm=norm, copy=False) if norm else matrix


def _trie(vectoriser: Vectoriser) -> _Prefix:
    if vectoriser not in _tries:
        root = _Prefix()
        for term, column in vectoriser.vocabulary.items():
            prefix = root
            for token in term.split(" "):
                prefix = prefix.longer.setdefault(token, _Prefix())
            prefix.column = column
        _tries[vectoriser] = root
    return _tries[vectoriser]
