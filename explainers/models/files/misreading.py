"""Whether a user's model learned its words in another encoding than we guessed for their file.

Bytes alone cannot always tell: "Borås" in one code page is "Borĺs" in another. And a model may
have been trained on a wrong reading. Either way it would get words that it never saw. A model
knows a spelling if its answer changes when the letters in doubt give way to unheard-of ones.
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Masks
from explainers.core.errors import ModelError
from explainers.core.messages import Flag, Message
from explainers.data.dataset import Dataset
from explainers.data.files.decoding import CODE_PAGES
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.spelling import cited
from explainers.data.instances import Collection
from explainers.models.base import Model
from explainers.models.files.input_schema import InputSchema
from explainers.models.predictions import Predictions

# People tell pandas "latin-1" to get past an error, whatever the file is.
_ENCODINGS = (*CODE_PAGES, "latin-1")
_TRIED_FOR_EACH = 20
# By Unicode category, so that a model that counts capitals or splits words sees no change.
_UNHEARD_OF = {"Lu": "Ꙁ", "Ll": "ꙁ", "Lo": "ꀀ", "No": "㊿", "Po": "⸮", "Cc": "\x7f"}
_UNHEARD_OF |= dict.fromkeys(("Sc", "Sk", "Sm", "So"), "⅌")


@dataclass(frozen=True)
class _Rereading:
    guessed: str
    other: str

    def __call__(self, text: str) -> str:
        try:
            return text.encode(self.guessed).decode(self.other)
        except UnicodeError:
            return text


def why_misread(model: Model, schema: InputSchema, dataset: Dataset) -> str | None:
    """A message, if the model knows more of the data's words in another encoding."""
    guesses = dataset.plan.raw.guessed_encodings if isinstance(dataset, OwnDataset) else ()
    if not guesses or model.slow or model.allowance is not None:
        return None
    if any(each.cut_names for each in schema.declared.values()):
        # An older XGBoost answers at random to other names, and these have been checked already.
        return None
    texts = dataset.collection.strings()
    distinct = {text: at for at, text in enumerate(texts) if not text.isascii()}
    rereadings = [_Rereading(guessed, other) for guessed in guesses for other in _ENCODINGS]
    # One sample for all, so that an encoding that mends only some letters counts fewer instances.
    tried = {distinct[text] for each in rereadings for text in _first_changed(each, distinct)}
    best, best_lead = None, 0
    for reread in rereadings:
        if not (changed := [at for at in sorted(tried) if reread(texts[at]) != texts[at]]):
            continue
        ours = dataset.collection.take(changed)
        theirs = ours.respelled(reread)
        if (knows_ours := _is_known(model, ours, theirs)).all():
            continue
        knows_theirs = _is_known(model, theirs, ours)
        gained, lost = knows_theirs & ~knows_ours, knows_ours & ~knows_theirs
        if gained.sum() > 2 * lost.sum() and (lead := gained.sum() - lost.sum()) > best_lead:
            best, best_lead = (reread, texts[changed[gained.argmax()]]), lead
    return _message(*best) if best else None


def _first_changed(reread: _Rereading, texts: Iterable[str]) -> list[str]:
    changed = (text for text in texts if reread(text) != text)
    return [text for _, text in zip(range(_TRIED_FOR_EACH), changed, strict=False)]


def _is_known(model: Model, reading: Collection, other: Collection) -> Masks:
    """For each instance, whether the model responds to the letters that only this reading has."""
    letters = set("".join(reading.strings())) - set("".join(other.strings()))
    unheard = {ord(c): _UNHEARD_OF.get(unicodedata.category(c), c) for c in letters if c > "\x7f"}
    if (answers := _answers(model, reading)) is None:
        return np.zeros(len(reading), dtype=bool)
    if (without := _answers(model, reading.respelled(lambda t: t.translate(unheard)))) is None:
        return np.ones(len(reading), dtype=bool)
    each = np.arange(len(reading))[:, None]
    return np.array([not answers.take(at).matches(without.take(at)) for at in each])


def _answers(model: Model, instances: Collection) -> Predictions | None:
    try:
        return model.predict(instances.batch())
    except ModelError:
        return None


def _message(reread: _Rereading, text: str) -> str:
    word = next((word for word in text.split() if reread(word) != word), text)
    return Message(
        f"The file's encoding was guessed, and the model points to another. It would get "
        f"{cited(word)}, but it responds to spellings such as {cited(reread(word))}. "
        f"Set the encoding to {reread.other}",
        Flag("--encoding"),
        ".",
    )
