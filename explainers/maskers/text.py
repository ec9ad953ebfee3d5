"""A text as parts, and the texts that masks make of it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from explainers.core import limits
from explainers.core.arrays import Bits, Ints, Masks
from explainers.core.capabilities import Capability
from explainers.core.errors import InputError
from explainers.core.results import Part
from explainers.maskers.base import Masker
from explainers.maskers.corpus import Corpus
from explainers.maskers.sampling import position_draws
from explainers.maskers.tokens import UNSPACED, word_key, word_spans

Pools = Sequence[Sequence[str]]
Span = tuple[int, int]

# "UNK" is in some vocabularies, so a model whose vocabulary we cannot see gets a rarer word.
RARE_MASK = "UNKWORD"
_BATCH_TEXTS = 5000
_BATCH_CHARACTERS = 8_000_000

# Texts are joined from prebuilt runs of tokens. A long run has 256 versions, which are worth
# building only for many masks.
_SHORT_RUN, _LONG_RUN, _MANY_ROWS = 4, 8, 1000
_PLACES = np.array([128, 64, 32, 16, 8, 4, 2, 1], dtype=np.uint8)


class NoWords(InputError):
    """A text has no parts. Among several fields, such a text just stays as it is."""


def check_length(string: str) -> None:
    if len(string) > limits.MAX_CHARACTERS:
        raise InputError(
            f"The text has {len(string):,} characters; the limit is {limits.MAX_CHARACTERS:,}."
        )


class Text:
    """An instance, cut into token positions and the gaps around them.

    The tokens are its words, unless their `spans` are given. Those with one key are one part,
    except that each of the `spellings` is a part by itself. `marks` are the spans of more tokens,
    which hold no word.
    """

    def __init__(
        self,
        string: str,
        spans: Sequence[Span] | None = None,
        keys: Sequence[str] | None = None,
        *,
        marks: Collection[Span] = (),
        spellings: Collection[str] = (),
    ) -> None:
        check_length(string)
        self.string = string
        self.spans = word_spans(string) if spans is None else list(spans)
        if len(self.spans) > limits.MAX_WORDS:
            raise InputError(
                f"The text has {len(self.spans):,} words; the limit is {limits.MAX_WORDS:,}."
            )
        self.marks = frozenset(marks)
        if marks:
            self.spans = sorted({*self.spans, *marks})
        if not self.spans:
            raise NoWords("There are no words to explain in this text.")
        # What tells two ways of cutting one text apart, in the keys of caches.
        self.cutting = "" if spans is None and not marks else f" {self.spans} {keys}"
        self.tokens = [string[start:end] for start, end in self.spans]
        ends = [0, *(end for _, end in self.spans)]
        starts = [*(start for start, _ in self.spans), len(string)]
        self.gaps = [string[end:start] for end, start in zip(ends, starts, strict=True)]
        self.keys = list(keys or map(word_key, self.tokens))
        self.spellings = sorted(set(spellings).intersection(self.tokens)) if spellings else []
        self._groups: Sequence[object] = self.keys
        if self.spellings:
            self.cutting += f" {self.spellings}"
            self._groups = [
                (key, token if token in spellings else None)
                for key, token in zip(self.keys, self.tokens, strict=True)
            ]
        numbers: dict[object, int] = {}
        self.word_of: Ints = np.array([numbers.setdefault(g, len(numbers)) for g in self._groups])

    @cached_property
    def positions(self) -> tuple[Part, ...]:
        """One part for each token, labelled as it is written."""
        return tuple(
            Part(token, (position,), (self.spans[position],))
            for position, token in enumerate(self.tokens)
        )

    @cached_property
    def words(self) -> tuple[Part, ...]:
        """One part for each distinct word, in order of first appearance.

        A label is in lower case, unless its word's spellings are several parts.
        """
        groups: dict[object, list[int]] = {}
        for position, group in enumerate(self._groups):
            groups.setdefault(group, []).append(position)
        firsts = [positions[0] for positions in groups.values()]
        labels = [self.tokens[first].lower() for first in firsts]
        if self.spellings:
            apart = set(map(word_key, self.spellings))
            labels = [
                self.tokens[first] if self.keys[first] in apart else label
                for label, first in zip(labels, firsts, strict=True)
            ]
        return tuple(
            Part(label, tuple(positions), tuple(self.spans[p] for p in positions))
            for label, positions in zip(labels, groups.values(), strict=True)
        )

    def is_mark(self, position: int) -> bool:
        return self.spans[position] in self.marks

    def padding(self, position: int, filler: str) -> tuple[str, str]:
        """Spaces that stop a replacement from fusing with a neighbour, as in "good👎bad"."""
        before = position > 0 and not self.gaps[position]
        after = position + 1 < len(self.tokens) and not self.gaps[position + 1]
        if self.marks and not self.is_mark(position):
            # No word fuses with a mark, and a hidden mark brings its own spaces.
            before = before and not self.is_mark(position - 1)
            after = after and not self.is_mark(position + 1)
        if filler:
            return " " if before else "", " " if after else ""
        needs_space = before and after and not UNSPACED.match(self.tokens[position])
        return " " if needs_space else "", ""

    def without(self, positions: Iterable[int]) -> str:
        """The text with these positions cut out."""
        kept = np.ones((1, len(self.tokens)), dtype=bool)
        kept[0, list(positions)] = False
        return TextMasker(self, by_word=False, filler="").render(kept)[0]


class WordMasker(Masker):
    """What all maskers of a text's words have in common."""

    kind, unit, noun = "text", "word", "text"
    capabilities = frozenset({Capability.MASKS, Capability.TOKENS, Capability.WORDS})
    text: Text

    @property
    def instance(self) -> str:
        return self.text.string


class TextMasker(WordMasker):
    """Deletes words, or replaces them. By default, a part is all the copies of one word.

    A hidden word becomes `filler`, so the empty filler deletes it. With `pools`, it becomes a word
    from its position's pool instead, in proportion to `weights` if there are any. Which word
    depends on the sample's entry in `draws`, so that a sample can be reproduced.
    """

    def __init__(
        self,
        text: Text,
        *,
        by_word: bool = True,
        filler: str = "",
        pools: Pools | None = None,
        weights: Sequence[Sequence[float]] | None = None,
        corpus: Corpus | None = None,
        mask_token: str = RARE_MASK,
    ) -> None:
        self.text = text
        self.by_word = by_word
        self.corpus = self._words_from = corpus
        if corpus and text.spellings:
            self.corpus = corpus.telling_apart(text.spellings)
        self._mask_token = mask_token
        self._derived: dict[str, Masker] = {}
        self.filler = filler
        self.pools = pools
        self.weights = weights
        self.name = None if pools else f"{by_word} {filler}{text.cutting}"
        self.batch_size = max(1, min(_BATCH_TEXTS, _BATCH_CHARACTERS // len(text.string)))
        self.part_of: Ints = text.word_of if by_word else np.arange(len(text.tokens))
        self.size = int(self.part_of.max()) + 1
        self._versions: dict[int, tuple[NDArray[np.object_], Ints]] = {}

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.text.words if self.by_word else self.text.positions

    @property
    def texts(self) -> Sequence[Text]:
        return [self.text]

    def with_texts(self, texts: Sequence[list[str]]) -> list[str]:
        return texts[0]

    @property
    def is_random(self) -> bool:
        return self.pools is not None

    @cached_property
    def positional(self) -> "TextMasker":
        return TextMasker(self.text, by_word=False, filler=self._mask_token)

    def replacing(self, pools: Pools, weights: list[list[float]] | None = None) -> "TextMasker":
        """A masker that replaces each position by a word from that position's pool."""
        filler = self._mask_token
        return TextMasker(self.text, by_word=False, filler=filler, pools=pools, weights=weights)

    def derived(self, name: str, build: Callable[[], Masker]) -> Masker:
        """Another masker of this text. It is built once, so that later runs share its cache."""
        if name not in self._derived:
            self._derived[name] = build()
        return self._derived[name]

    def require_corpus(self) -> Corpus:
        if self._words_from is None:
            raise InputError(
                "Part-of-speech replacement draws its words from a corpus: pass texts as `data`."
            )
        return self._words_from

    def render(self, masks: Masks, draws: Bits | None = None) -> list[str]:
        if self.pools is None:
            run = _LONG_RUN if len(masks) >= _MANY_ROWS else _SHORT_RUN
            pieces, first = self._runs(run)
            kept = np.zeros((len(masks), run * len(first)), dtype=np.uint8)
            kept[:, : len(self.part_of)] = masks.take(self.part_of, axis=1)
            choices = np.einsum("ijk,k->ij", kept.reshape(-1, len(first), run), _PLACES[-run:])
        else:
            assert draws is not None
            pieces, first = self._pieces
            choices = np.where(masks[:, self.part_of], 0, 1 + self._picks(draws))
        return list(map("".join, pieces.take(first + choices).tolist()))

    def replacement(self, position: int, draw: int) -> str | None:
        if not self.pools or not self.pools[position]:
            return None
        return self.pools[position][
            int(self._picks(np.array([draw], dtype=np.uint64))[0, position])
        ]

    def _picks(self, draws: Bits) -> Ints:
        """For each row and position, an index into the position's pool."""
        numbers = position_draws(draws, self.size)
        if self.weights is not None:
            totals = (np.cumsum(each or [1.0]) for each in self.weights)
            columns = zip(totals, numbers.T / 2.0**64, strict=True)
            return np.array([total.searchsorted(total[-1] * u) for total, u in columns]).T
        sizes = np.array([max(len(pool), 1) for pool in self.pools or ()], dtype=np.uint64)
        return (numbers % sizes).astype(np.intp)

    def _options(self, position: int) -> list[str]:
        """The position's token and then its replacements, each with the next gap attached."""
        gap = self.text.gaps[position + 1]
        before, after = self.text.padding(position, self.filler)
        lead = "" if position else self.text.gaps[0]
        replacements = (self.pools[position] if self.pools else None) or [self.filler]
        words = [self.text.tokens[position], *(before + word + after for word in replacements)]
        return [lead + word + gap for word in words]

    @cached_property
    def _pieces(self) -> tuple[NDArray[np.object_], Ints]:
        return _flatten([self._options(position) for position in range(len(self.part_of))])

    def _runs(self, length: int) -> tuple[NDArray[np.object_], Ints]:
        """Every version of each run of `length` positions, so that a text has fewer pieces."""
        if length not in self._versions:
            options = [self._options(position)[::-1] for position in range(len(self.part_of))]
            options += [["", ""]] * (-len(options) % length)
            while len(options[0]) < 2**length:
                halves = zip(options[::2], options[1::2], strict=True)
                options = [[a + b for a in left for b in right] for left, right in halves]
            self._versions[length] = _flatten(options)
        return self._versions[length]


def _flatten(lists: list[list[str]]) -> tuple[NDArray[np.object_], Ints]:
    """All the strings in one array, and where each list starts in it."""
    starts = np.cumsum([0, *map(len, lists[:-1])])
    return np.array([string for strings in lists for string in strings], dtype=object), starts
