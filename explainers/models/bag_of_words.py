"""Going from masks straight to word counts and TF-IDF, with no strings in between."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.inputs.masks import coin_masks
from explainers.inputs.text import TextView
from explainers.models.base import RARE_MASK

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

    def weigh(self, counts: Floats, columns: Ints) -> Floats:
        """Counts as features before normalisation. `columns` broadcasts against `counts`."""
        if self.binary:
            counts = np.minimum(counts, 1.0)
        elif self.sublinear:
            counts = np.minimum(counts, 1.0) + np.log(np.maximum(counts, 1.0))
        return counts if self.idf is None else counts * self.idf[columns]

    def normalise(self, features: Floats) -> Floats:
        """Scale each column to length 1, in place. A column of zeros stays as it is."""
        if self.norm is not None:
            if self.norm == "l2":
                lengths = np.sqrt(np.einsum("ij,ij->j", features, features))
            else:
                lengths = features.sum(axis=0)
            features /= np.where(lengths > 0, lengths, 1.0)
        return features


class Slot(NamedTuple):
    """A token that is there when its part is intact, or when it is not; or always, if part < 0."""

    token: str
    part: int
    when_intact: bool = True


def slots_of(vectoriser: Vectoriser, view: TextView) -> list[Slot] | None:
    """The tokens of every text that the view can make, or None if masks do not decide them."""
    if view.is_random:
        return None
    text = view.text
    read = {piece: vectoriser.tokens(piece) for piece in {*text.tokens, *text.gaps, view.filler}}
    # Only n-grams can tell a mask token from a deletion.
    filler = read[view.filler] if vectoriser.ngram_range[1] > 1 else []
    slots = [Slot(token, -1) for token in read[text.gaps[0]]]
    for word, part, gap in zip(text.tokens, view.part_of.tolist(), text.gaps[1:], strict=True):
        for token in read[word]:
            slots.append(Slot(token, part))
        for token in filler:
            slots.append(Slot(token, part, when_intact=False))
        for token in read[gap]:
            slots.append(Slot(token, -1))
    if vectoriser.tokens(text.string) != [slot.token for slot in slots if slot.when_intact]:
        return None
    if vectoriser.splits_at_words and _is_plain(view):
        return slots
    masks = _probes(len(text.tokens), view)
    unseen = set(read[view.filler]) - set(filler)
    for row, string in zip(presence(slots, masks).tolist(), view.render(masks), strict=True):
        expected = [s.token for s, there in zip(slots, row, strict=True) if there]
        if [t for t in vectoriser.tokens(string) if t not in unseen] != [
            t for t in expected if t not in unseen
        ]:
            return None
    return slots


def presence(slots: list[Slot], masks: Masks) -> Masks:
    """Which slots each mask leaves in the text."""
    parts = np.array([slot.part for slot in slots], dtype=np.intp)
    when_intact = np.array([slot.when_intact for slot in slots], dtype=bool)
    return np.asarray((masks[:, parts] == when_intact) | (parts < 0))


def _is_plain(view: TextView) -> bool:
    """Whether no perturbation can fuse the neighbours of a part into one token."""
    text = view.text
    return (
        text.string.isascii()
        and {"", "'"}.isdisjoint(text.gaps[1:-1])
        and not _WORD_CHARACTER.search("".join(text.gaps))
    )


def _probes(n_positions: int, view: TextView) -> Masks:
    """Masks that put every three neighbouring parts through all eight states, and a few more."""
    cycles = (np.arange(8)[:, None] >> (np.arange(view.size) % 3) & 1).astype(bool)
    return np.concatenate([cycles, coin_masks(n_positions, "probes", 8, view.size)])


class Layout:
    """Which of the model's features each part feeds, for a vectoriser of single words.

    `columns` are the features that the text holds. `counts` (features by parts) and `fixed` add
    up to their counts; `fixed` is what lies outside every part.
    """

    def __init__(self, vectoriser: Vectoriser, slots: list[Slot], n_parts: int) -> None:
        from scipy.sparse import csr_array

        self.vectoriser = vectoriser
        feeders: dict[int, dict[int, int]] = {}
        for slot in slots:
            column = vectoriser.vocabulary.get(slot.token)
            if column is not None:
                parts = feeders.setdefault(column, {})
                parts[slot.part] = parts.get(slot.part, 0) + 1
        self.columns: Ints = np.array(list(feeders), dtype=np.intp)
        self.fixed: Floats = np.array([parts.pop(-1, 0) for parts in feeders.values()], float)
        rows = feeders.values()
        self.counts: Any = csr_array(
            (
                np.array([number for parts in rows for number in parts.values()], dtype=float),
                np.array([part for parts in rows for part in parts], dtype=np.int32),
                np.array([0, *(len(parts) for parts in rows)]).cumsum(dtype=np.int32),
            ),
            shape=(len(feeders), n_parts),
        )

    def features(self, masks: Masks) -> Floats:
        """The features of `columns`, one column of the result for each mask."""
        counts = self.counts @ np.ascontiguousarray(masks.T).astype(float)
        if self.fixed.any():
            counts += self.fixed[:, None]
        return self.vectoriser.normalise(self.vectoriser.weigh(counts, self.columns[:, None]))

    def linear_map(self, weights: Floats) -> tuple[Floats, Floats]:
        """For additive counts, `weights @ features` before normalisation as a map of the masks.

        `weights` has a column for each of `columns`. Returns the slopes and the offset.
        """
        per_copy = weights * self.vectoriser.weigh(np.ones(len(self.columns)), self.columns)
        return per_copy @ self.counts, per_copy @ self.fixed
