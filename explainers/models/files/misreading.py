"""Whether a user's model learned its words in another encoding than we detected in their file.

Bytes alone cannot always tell: "Borås" in one code page is "Borĺs" in another. And a model may
have been trained on a wrong reading. Either way it would get words that it never saw. A model
knows a word if its answer changes when the word's letters give way to unheard-of ones.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from itertools import islice

import numpy as np

from explainers.core.errors import ModelError
from explainers.core.messages import Message
from explainers.data.dataset import Dataset
from explainers.data.files.decoding import ENCODING_FLAG, ENCODINGS, decoded_as
from explainers.data.files.grid import RawTable
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.spelling import cited, match_name
from explainers.data.instances import Collection
from explainers.models.base import Model
from explainers.models.files.input_schema import InputSchema
from explainers.models.predictions import Predictions

# People give pandas one of these to get past an error, whatever the file is.
_HABITUAL = ("latin-1", "cp1252")
_LOSSY = ("utf-8:ignore", "utf-8:replace")
_MOST_WORDS = 100
_SEVERAL = 3
_MOST_SEARCHED = 5000
_MOST_INSTANCES = {"text": 300, "table": 2000}
# Only ASCII's spaces are the same in every encoding.
_WORD = re.compile(r"[^ \t\r\n]+")
_UP_TO_ACCENT = re.compile(r"([^\x00-\x7f]).*")
# By Unicode category, so that a model that counts capitals or splits words sees no change.
_UNHEARD_OF = {"Lu": "Ꙁ", "Ll": "ꙁ", "Lo": "ꀀ", "Lm": "ꀕ", "No": "㊿", "Cc": "\x81"}
_UNHEARD_OF_SIGN = "⅌"


class _Known(IntEnum):
    """How much of a word the model responds to. One that drops accents knows only its ASCII."""

    NOTHING = 0
    ITS_ASCII = 1
    ALL = 2


@dataclass(frozen=True)
class _Rereading:
    detected: str
    other: str

    def __call__(self, text: str) -> str:
        try:
            return decoded_as(self.other, text.encode(self.detected))
        except UnicodeError:
            # It is from another file, or no text in the other encoding.
            return text

    def can_read(self, text: str) -> bool:
        try:
            decoded_as(self.other, text.encode(self.detected, "ignore"))
        except UnicodeError:
            return False
        return True


def why_misread(model: Model, schema: InputSchema, dataset: Dataset) -> str | None:
    """A message, if the model knows more of the data's labels or words in another encoding."""
    if not isinstance(dataset, OwnDataset) or not (rereadings := _rereadings(dataset.plan.raw)):
        return None
    if found := _by_names(rereadings, dataset.classes, set(map(str, model.classes))):
        return _message(*found)
    # An older XGBoost answers at random to other names, and these have been checked already.
    is_checked = any(each.cut_names for each in schema.declared.values())
    if is_checked or model.is_costly:
        return None
    found = _by_words(rereadings, model, dataset.collection)
    return _message(*found) if found else None


def why_names_differ(schema: InputSchema, raw: RawTable) -> str | None:
    """A message, if the model's columns or categories are the file's in another encoding."""
    rereadings = _rereadings(raw)
    if rereadings and (found := _by_names(rereadings, raw.columns, set(schema.columns or ()))):
        return _message(*found)
    for key, declared in schema.declared.items():
        if not (declared.cut_names and (name := match_name(key, list(raw.columns)))):
            continue
        ours = sorted({cell for cell in raw.original(name) if isinstance(cell, str) and cell})
        if declared.cut_names.fits(ours):
            continue
        for reread in rereadings:
            if declared.cut_names.fits(sorted(map(reread, ours))):
                return _message(reread, next(each for each in ours if reread(each) != each))
    return None


def _rereadings(raw: RawTable) -> list[_Rereading]:
    every = [name for name in ENCODINGS if name not in ("utf-8", "utf-16")]
    return [
        _Rereading(detected, other)
        for detected in raw.detected_encodings
        for other in (_HABITUAL if detected == "utf-8" else every)
    ]


def _by_names(
    rereadings: Sequence[_Rereading], ours: Iterable[str], known: set[str]
) -> tuple[_Rereading, str] | None:
    def n_matched(reread: _Rereading) -> int:
        return len(known.intersection(map(reread, ours)))

    best = max(rereadings, key=n_matched)
    if n_matched(best) <= len(known.intersection(ours)):
        return None
    return best, next(each for each in ours if each not in known and best(each) in known)


def _by_words(
    rereadings: Sequence[_Rereading], model: Model, instances: Collection
) -> tuple[_Rereading, str] | None:
    """The reading in which the model knows the most words, and one of them, if it is not ours."""
    places = _words_to_try(instances)
    knowledge = partial(_knowledge, model, instances)
    ours = knowledge(places, str)
    best, best_lead = None, 0
    for reread in rereadings:
        changed = {word: places[word] for word in places if reread(word) != word}
        is_all_known = all(ours[word] == _Known.ALL for word in changed)
        if is_all_known or not reread.can_read(" ".join(places)):
            continue
        theirs = knowledge(changed, reread)
        gained = _gained(reread, ours, theirs, is_text=instances.kind == "text")
        against = [word for word in changed if theirs[word] < ours[word]]
        if gained and reread.detected == "utf-8":
            if _n_stems(gained) >= max(_SEVERAL, _n_stems(changed) / 4):
                # A model that knows "donâ€™t" may know "don" too, from plain apostrophes.
                against = [word for word in against if ours[word] == _Known.ALL]
            # Misread UTF-8 has no "ü". To know such words is to know anything, as a network does.
            decoys = knowledge(changed, _with_umlauts)
            against += [word for word in changed if decoys[word] == _Known.ALL]
        if len(gained) > 2 * len(against) and (lead := len(gained) - len(against)) > best_lead:
            best, best_lead = (reread, max(gained, key=theirs.__getitem__)), lead
    return best


def _gained(
    reread: _Rereading, ours: Mapping[str, _Known], theirs: Mapping[str, _Known], *, is_text: bool
) -> list[str]:
    """The words that the model knows better in the other reading, if that is not by chance.

    Any encoding can break a word into pieces that happen to be known, as "résumé" gives "sum".
    """
    better = [word for word in theirs if theirs[word] > ours[word]]
    pieces_suffice = reread.other in (*_HABITUAL, *_LOSSY) and reread.detected != "utf-8"
    if reread.other in _LOSSY and is_text:
        n_unknown = sum(theirs[word] == _Known.NOTHING for word in theirs)
        pieces_suffice = len(better) >= max(_SEVERAL, n_unknown / 2)
    gained = [word for word in better if pieces_suffice or theirs[word] == _Known.ALL]
    # Nearly all UTF-8 is read as such, so among many words a single one is more likely luck.
    return [] if is_text and reread.detected == "utf-8" and _n_stems(gained) < 2 else gained


def _n_stems(words: Iterable[str]) -> int:
    """Words such as "I’m" and "I’ve" start with one token, so a coincidence would count twice."""
    return len({_UP_TO_ACCENT.sub(r"\1", word).lower() for word in words})


def _words_to_try(instances: Collection) -> dict[str, list[int]]:
    """The commonest words with each letter beyond ASCII, and some instances that hold each.

    One instance is too few, since a tree may not look at the word there.
    """
    places = defaultdict(list)
    accented = ((at, text) for at, text in enumerate(instances.strings()) if not text.isascii())
    for at, text in islice(accented, _MOST_SEARCHED):
        for word in dict.fromkeys(_WORD.findall(text)):
            if not word.isascii():
                places[word].append(at)
    n_with: Counter[str] = Counter()
    turns = {}
    for word in sorted(places, key=lambda word: -len(places[word])):
        letters = {letter for letter in word if not letter.isascii()}
        turns[word] = min(n_with[letter] for letter in letters)
        n_with.update(letters)
    words = sorted(turns, key=turns.__getitem__)[:_MOST_WORDS]
    return {word: places[word][: _MOST_INSTANCES[instances.kind] // len(words)] for word in words}


def _knowledge(
    model: Model,
    instances: Collection,
    places: Mapping[str, list[int]],
    reread: Callable[[str], str],
) -> dict[str, _Known]:
    """How much the model knows of each word, in this reading of the instances that hold it."""
    if not places:
        return {}
    tried = instances.take([at for some in places.values() for at in some])
    words = [word for word, some in places.items() for _ in some]

    def answers(hide: Callable[[str], str]) -> Predictions | None:
        def respell(word: str, found: re.Match[str]) -> str:
            return hide(reread(word)) if found[0] == word else reread(found[0])

        changes = [partial(_WORD.sub, partial(respell, word)) for word in words]
        try:
            return model.predict(tried.respelled(changes).batch())
        except ModelError:
            return None

    if (as_read := answers(str)) is None:
        return dict.fromkeys(places, _Known.NOTHING)
    no_accents, no_word = answers(_hide_accents), answers(_hide_word)
    if no_accents is None or no_word is None:
        # It refuses what it does not know, and it has taken these.
        return dict.fromkeys(places, _Known.ALL)

    def known(word: str) -> _Known:
        at = np.flatnonzero([each == word for each in words])
        if as_read.take(at).matches(no_word.take(at)):
            return _Known.NOTHING
        return _Known.ITS_ASCII if as_read.take(at).matches(no_accents.take(at)) else _Known.ALL

    return {word: known(word) for word in places}


def _with_umlauts(word: str) -> str:
    return "".join(each if each.isascii() else "ü" for each in word)


def _hide_accents(word: str) -> str:
    return "".join(each if each.isascii() else _unheard_of(each) for each in word)


def _hide_word(word: str) -> str:
    return "".join(_unheard_of(each) if each.isalpha() else each for each in _hide_accents(word))


def _unheard_of(character: str) -> str:
    if character.isspace():
        return character
    return _UNHEARD_OF.get(unicodedata.category(character), _UNHEARD_OF_SIGN)


def _message(reread: _Rereading, word: str) -> str:
    return Message(
        f"The model learned the file's words in another encoding: it knows "
        f"{cited(reread(word))}, where we read {cited(word)}. The encoding in training was "
        f"probably {reread.other}. Name it",
        ENCODING_FLAG,
        ".",
    )
