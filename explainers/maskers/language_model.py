"""Replacing words by a masked language model's proposals, as anchor-exp does."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.results import Part
from explainers.maskers.sampling import position_draws
from explainers.maskers.text import Text, WordMasker

# A text as the pieces between its gaps.
Gapped: TypeAlias = list[str]

_KEPT_IF_NEVER_PROPOSED = 0.01


class Proposals(NamedTuple):
    """A row for each gap: the indices of the best words, and their probabilities."""

    words: Ints
    chances: Floats


class Proposer(Protocol):
    words: list[str]

    def propose(self, texts: Sequence[Gapped], *, first_only: bool) -> list[Proposals]: ...


class LanguageModelMasker(WordMasker):
    """Gaps are filled from left to right, each given the fills before it; or all `at_once`.

    A free word is kept as often as the language model would write it there, but with probability
    at most 1 - `perturb_probability`.
    """

    batch_size = 64

    def __init__(self, text: Text, proposer: Proposer, *, at_once: bool) -> None:
        self.text, self.size = text, len(text.tokens)
        self._proposer, self._at_once = proposer, at_once
        self._filled: dict[tuple[bytes, int], list[str]] = {}
        tokens: list[str | None] = list(text.tokens)
        alone = [self._gapped([*tokens[:i], None, *tokens[i + 1 :]]) for i in range(self.size)]
        proposals = proposer.propose(alone, first_only=True)
        self._own_probabilities = np.array(list(map(self._probability_of, text.tokens, proposals)))

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.text.positions

    @property
    def is_random(self) -> bool:
        return True

    def keep_probability(self, perturb_probability: float) -> Floats:
        return self._own_probabilities.clip(max=1 - perturb_probability)

    def render(self, masks: Masks, draws: Bits | None = None) -> list[str]:
        return [self._gapped(tokens)[0] for tokens in self._tokens(masks, draws)]

    def intact(self, masks: Masks, draws: Bits | None) -> Masks:
        return np.asarray(np.array(self._tokens(masks, draws), dtype=object) == self.text.tokens)

    def _probability_of(self, token: str, proposals: Proposals) -> float:
        words = [self._proposer.words[number] for number in proposals.words[0]]
        if token not in words:
            return _KEPT_IF_NEVER_PROPOSED
        return float(proposals.chances[0, words.index(token)])

    def _tokens(self, masks: Masks, draws: Bits | None) -> list[list[str]]:
        assert draws is not None
        keys = list(zip((mask.tobytes() for mask in masks), draws.tolist(), strict=True))
        new = [row for row, key in enumerate(keys) if key not in self._filled]
        if new:
            self._filled.update(
                zip((keys[row] for row in new), self._fill(masks[new], draws[new]), strict=True)
            )
        return [self._filled[key] for key in keys]

    def _fill(self, masks: Masks, draws: Bits) -> list[list[str]]:
        rows = np.where(masks, np.array(self.text.tokens, dtype=object), np.array(None)).tolist()
        uniforms = position_draws(draws, self.size) / 2.0**64
        while unfinished := [row for row, tokens in enumerate(rows) if None in tokens]:
            texts = [self._gapped(rows[row]) for row in unfinished]
            proposals = self._proposer.propose(texts, first_only=not self._at_once)
            for row, (words, chances) in zip(unfinished, proposals, strict=True):
                gaps = [position for position, token in enumerate(rows[row]) if token is None]
                for gap, numbers, total in zip(gaps, words, chances.cumsum(axis=1), strict=False):
                    pick = total.searchsorted(total[-1] * uniforms[row, gap])
                    rows[row][gap] = self._proposer.words[numbers[pick]]
        return list(rows)

    def _gapped(self, tokens: Sequence[str | None]) -> Gapped:
        text = self.text
        pieces = [text.gaps[0]]
        for position, token in enumerate(tokens):
            # A new word must not fuse with a neighbour that had no space before.
            is_new = token != text.tokens[position]
            if is_new and position > 0 and not text.gaps[position]:
                pieces[-1] += " "
            after = text.gaps[position + 1] or (" " if is_new and position + 1 < self.size else "")
            if token is None:
                pieces.append(after)
            else:
                pieces[-1] += token + after
        return pieces
