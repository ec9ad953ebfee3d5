"""Whether a user's model learned its words in another encoding than we guessed for their file.

Bytes alone cannot always tell: "Borås" in one code page is "Borĺs" in another. And a model may
have been trained on a wrong reading. Either way it would get words that it never saw. A model
knows a word if its answer changes when the word's letters give way to unheard-of ones.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from explainers.core.errors import ModelError
from explainers.core.messages import Message
from explainers.data.dataset import Dataset
from explainers.data.files.decoding import ENCODING_FLAG, ENCODINGS
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.spelling import cited
from explainers.data.instances import Collection
from explainers.models.base import Model
from explainers.models.files.input_schema import InputSchema
from explainers.models.predictions import Predictions

# People give pandas one of these to get past an error, whatever the file is.
_HABITUAL = ("cp1252", "latin-1")
_MOST_WORDS = 100
_MOST_INSTANCES = {"text": 300, "table": 2000}
# Only ASCII's spaces are the same in every encoding.
_WORD = re.compile(r"[^ \t\r\n]+")
# By Unicode category, so that a model that counts capitals or splits words sees no change.
_UNHEARD_OF = {"Lu": "Ꙁ", "Ll": "ꙁ", "Lo": "ꀀ", "Lm": "ꀕ", "No": "㊿", "Cc": "\x7f"}
_UNHEARD_OF_SIGN = "⅌"


class _Known(IntEnum):
    """How much of a word the model responds to. One that drops accents knows only its ASCII."""

    NOTHING = 0
    ITS_ASCII = 1
    ALL = 2


@dataclass(frozen=True)
class _Rereading:
    guessed: str
    other: str

    def __call__(self, text: str) -> str:
        try:
            return text.encode(self.guessed).decode(self.other, "replace")
        except UnicodeEncodeError:
            # It is from another file, with a guess of its own.
            return text


def why_misread(model: Model, schema: InputSchema, dataset: Dataset) -> str | None:
    """A message, if the model knows more of the data's labels or words in another encoding."""
    guesses = dataset.plan.raw.guessed_encodings if isinstance(dataset, OwnDataset) else ()
    others = [name for name in ENCODINGS if not name.startswith("utf")]
    rereadings = [_Rereading(guessed, other) for guessed in guesses for other in others]
    if not rereadings:
        return None
    if found := _by_classes(rereadings, dataset.classes, set(map(str, model.classes))):
        return _message(*found)
    # An older XGBoost answers at random to other names, and these have been checked already.
    is_checked = any(each.cut_names for each in schema.declared.values())
    if is_checked or model.slow or model.allowance is not None:
        return None
    found = _by_words(rereadings, model, dataset.collection)
    return _message(*found) if found else None


def _by_classes(
    rereadings: Sequence[_Rereading], labels: Sequence[str], classes: set[str]
) -> tuple[_Rereading, str] | None:
    def n_matched(reread: _Rereading) -> int:
        return len(classes.intersection(map(reread, labels)))

    best = max(rereadings, key=n_matched)
    if n_matched(best) <= len(classes.intersection(labels)):
        return None
    return best, next(each for each in labels if each not in classes and best(each) in classes)


def _by_words(
    rereadings: Sequence[_Rereading], model: Model, instances: Collection
) -> tuple[_Rereading, str] | None:
    """The reading in which the model knows the most words, and one of them, if it is not ours."""
    places = _words_to_try(instances)
    ours = _knowledge(model, instances, places, str)
    best, best_lead = None, 0
    for reread in rereadings:
        changed = {word: places[word] for word in places if reread(word) != word}
        is_readable = "\ufffd" not in "".join(map(reread, changed))
        if not is_readable or all(ours[word] == _Known.ALL for word in changed):
            continue
        theirs = _knowledge(model, instances, changed, reread)
        # Any encoding can break a word into pieces that happen to be known.
        least = _Known.ITS_ASCII if reread.other in _HABITUAL else _Known.ALL
        gained = [word for word in changed if theirs[word] >= max(ours[word] + 1, least)]
        n_lost = sum(theirs[word] < ours[word] for word in changed)
        if len(gained) > 2 * n_lost and len(gained) - n_lost > best_lead:
            best, best_lead = (reread, max(gained, key=theirs.__getitem__)), len(gained) - n_lost
    return best


def _words_to_try(instances: Collection) -> dict[str, list[int]]:
    """The commonest words with each letter beyond ASCII, and some instances that hold each.

    One instance is too few, since a tree may not look at the word there.
    """
    places = defaultdict(list)
    for at, text in enumerate(instances.strings()):
        for word in () if text.isascii() else dict.fromkeys(_WORD.findall(text)):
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
        f"The file's encoding was guessed, and the model learned another: it knows "
        f"{cited(reread(word))}, where we read {cited(word)}. The encoding in training was "
        f"probably {reread.other}. Name it",
        ENCODING_FLAG,
        ".",
    )
