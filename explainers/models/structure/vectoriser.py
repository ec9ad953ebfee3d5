"""Going from masks straight to word counts and TF-IDF, with no strings in between."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from weakref import WeakKeyDictionary

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.maskers.sampling import bernoulli_masks
from explainers.maskers.text import RARE_MASK, Text, TextMasker

_WORD_CHARACTER = re.compile(r"\w")


@dataclass(frozen=True, eq=False)
class Vectoriser:
    """How a model turns a text into features.

    `tokens` gives a string's tokens before they are joined into n-grams. With `splits_at_words`,
    it is known to read each run of ASCII letters without regard to the other runs.
    """

    tokens: Callable[[str], list[str]]
    vocabulary: Mapping[str, int]
    splits_at_words: bool
    ngram_range: tuple[int, int] = (1, 1)
    idf: Floats | None = None
    binary: bool = False
    sublinear: bool = False
    norm: str | None = None

    @property
    def is_additive(self) -> bool:
        """Whether every copy of a word adds the same amount, before any normalisation."""
        return not (self.binary or self.sublinear)

    @cached_property
    def mask_token(self) -> str:
        """A word that is in no feature, so that writing it means "absent"."""
        known = {word for term in self.vocabulary for word in term.split(" ")}
        candidates = chain(["UNK"], (RARE_MASK + "X" * extra for extra in count()))
        return next(word for word in candidates if known.isdisjoint(self.tokens(word)))

    def skips_marks(self, string: str) -> bool:
        """Whether the string's punctuation is sure to be in no token. This is quick."""
        if not self.splits_at_words or "_" in string:
            return False
        # Stripping accents may turn a symbol into letters, or drop it and so join two words.
        others = () if string.isascii() else {c for c in set(string) if not c.isascii()}
        apart = self.tokens("qq qq") if others else []
        return all(c.isalnum() or self.tokens(f"qq{c}qq") == apart for c in others)

    def weigh(self, counts: Floats, columns: Ints) -> Floats:
        """Counts as features before normalisation. `columns` broadcasts against `counts`."""
        if self.binary:
            counts = np.minimum(counts, 1.0)
        elif self.sublinear:
            counts = np.minimum(counts, 1.0) + np.log(np.maximum(counts, 1.0))
        return counts if self.idf is None else counts * self.idf[columns]


# A token, its part, and whether it is there when that part is intact or when it is not.
# A token outside every part has the part -1.
Slot = tuple[str, int, bool]

_read: "WeakKeyDictionary[Text, tuple[Vectoriser, dict[str, list[str]] | None]]" = (
    WeakKeyDictionary()
)


def slots_of(vectoriser: Vectoriser, masker: TextMasker) -> list[Slot] | None:
    """The tokens of every text that the view can make, or None if masks do not decide them."""
    if masker.is_random:
        return None
    text = masker.text
    read = _tokens_by_piece(vectoriser, text)
    if read is None:
        return None
    stand_in = vectoriser.tokens(masker.filler)
    # Only n-grams can tell a mask token from a deletion.
    filler = stand_in if vectoriser.ngram_range[1] > 1 else []
    slots = [(token, -1, True) for token in read[text.gaps[0]]]
    for word, part, gap in zip(text.tokens, masker.part_of.tolist(), text.gaps[1:], strict=True):
        for token in read[word]:
            slots.append((token, part, True))
        for token in filler:
            slots.append((token, part, False))
        for token in read[gap]:
            slots.append((token, -1, True))
    if vectoriser.splits_at_words and _is_plain(masker):
        return slots
    masks = _probes(len(text.tokens), masker)
    unseen = set(stand_in) - set(filler)
    for row, string in zip(presence(slots, masks).tolist(), masker.render(masks), strict=True):
        expected = [token for (token, _, _), there in zip(slots, row, strict=True) if there]
        if [t for t in vectoriser.tokens(string) if t not in unseen] != [
            t for t in expected if t not in unseen
        ]:
            return None
    return slots


def presence(slots: list[Slot], masks: Masks) -> Masks:
    """Which slots each mask leaves in the text."""
    parts = np.array([part for _, part, _ in slots], dtype=np.intp)
    when_intact = np.array([intact for _, _, intact in slots], dtype=bool)
    return np.asarray((masks[:, parts] == when_intact) | (parts < 0))


def _tokens_by_piece(vectoriser: Vectoriser, text: Text) -> dict[str, list[str]] | None:
    """The tokens of each word and gap, if they add up to the text's. Its views share them."""
    known = _read.get(text)
    if known is None or known[0] is not vectoriser:
        read = {piece: vectoriser.tokens(piece) for piece in {*text.tokens, *text.gaps}}
        pieces = chain(text.gaps[:1], *zip(text.tokens, text.gaps[1:], strict=True))
        adds_up = vectoriser.tokens(text.string) == [t for piece in pieces for t in read[piece]]
        known = _read[text] = vectoriser, read if adds_up else None
    return known[1]


def _is_plain(masker: TextMasker) -> bool:
    """Whether no perturbation can fuse the neighbours of a part into one token."""
    text = masker.text
    return (
        text.string.isascii()
        and {"", "'"}.isdisjoint(text.gaps[1:-1])
        and not _WORD_CHARACTER.search("".join(text.gaps))
    )


def _probes(n_positions: int, masker: TextMasker) -> Masks:
    """Masks that put every three neighbouring parts through all eight states, and a few more."""
    cycles = (np.arange(8)[:, None] >> (np.arange(masker.size) % 3) & 1).astype(bool)
    return np.concatenate([cycles, bernoulli_masks(n_positions, "probes", 8, masker.size)])
