"""The reference texts: what coverage is counted on, and where replacement words come from."""

import copy
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from explainers.core.arrays import Masks
from explainers.maskers.tokens import EMOTICON, WORD, word_key

_OPEN_ENDED = re.compile(r"\w")


class Corpus:
    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._apart: frozenset[str] = frozenset()
        self._holding = lru_cache(maxsize=2048)(self._find)

    def coverage(self, words: Iterable[str]) -> float:
        """The share of the texts that contain all these words."""
        keys = {word: word_key(word) for word in words}
        holding = [
            self._holding(word, True) if key in self._apart else self._holding(key, False)
            for word, key in keys.items()
        ]
        return float(np.logical_and.reduce(holding).mean()) if holding else 1.0

    def telling_apart(self, spellings: Iterable[str]) -> "Corpus":
        """A view in which these words count only as they are spelled."""
        view = copy.copy(self)
        view._apart = frozenset(map(word_key, spellings))
        return view

    @cached_property
    def _folded(self) -> list[str]:
        return [word_key(text) for text in self.texts]

    def _find(self, key: str, as_spelled: bool) -> Masks:
        texts = self.texts if as_spelled else self._folded
        if EMOTICON.fullmatch(key):
            return np.array([key in t and key in EMOTICON.findall(t) for t in texts])
        # Searching for one word is far cheaper than cutting a large corpus into words.
        quoted = re.escape(key)
        joins_letters = len(WORD.findall(f"a{key}a")) < 3
        if joins_letters and _OPEN_ENDED.match(key):
            quoted = rf"{quoted}(?<![^\W_]{quoted})(?<![^\W_]['_]{quoted})(?!['_]?[^\W_])"
        search = re.compile(quoted).search
        return np.array([key in text and search(text) is not None for text in texts])
