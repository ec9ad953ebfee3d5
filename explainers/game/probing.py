"""Finding the marks that a model responds to, and the spellings that it tells apart.

By default a text's parts are its words, and all spellings of a word are one part. If a mark or a
capital letter decided the prediction, no method could show it. So the model is asked first.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.version import __version__
from explainers.maskers.fields import CompositeMasker
from explainers.maskers.sampling import uniforms
from explainers.maskers.text import Text, TextMasker
from explainers.models import model_cache
from explainers.models.allowance import Allowance
from explainers.models.base import Model
from explainers.models.structure.vectoriser import Vectoriser

Cut: TypeAlias = TextMasker | CompositeMasker

# The shortened texts on which the model is tried, after the whole one.
_CONTEXTS, _COSTLY_CONTEXTS = 32, 3
_MOST_CALLS, _SHARE_OF_A_CAP = 400, 0.2
# Single precision gives a number a little differently in another place in a batch.
_RELATIVE, _ABSOLUTE = 1e-6, 1e-7


class Candidate(NamedTuple):
    """A mark's first character; or a spelling, with the `first` one of its word in the text."""

    written: str
    first: str | None = None


class Edit(NamedTuple):
    """The `kept` tokens, with these marks deleted and these spellings made the `first`.

    If `is_reversed`, it is the first spelling that gives way.
    """

    kept: Masks
    changed: Sequence[Candidate]
    is_reversed: bool = False


def fitted_masker(
    build: Callable[[Mapping[str, Any]], Cut],
    strings: Sequence[str],
    given: Mapping[str, Any],
    model: Model,
    allowance: Allowance,
) -> Cut:
    """The masker that `build` makes of the settings, with the marks and spellings that matter.

    `strings` are the instance's texts. Settings that name marks or spellings already are final.
    """
    if "marks" in given or "spellings" in given:
        return build(given)
    vectoriser = model.structure.vectoriser if model.structure else None
    if vectoriser and all(map(vectoriser.skips_marks, strings)):
        finest = build(given)
    else:
        finest = build({**given, "marks": set().union(*strings)})
    candidates = _candidates(finest, given, vectoriser)
    found = _remembered(Probe(finest, model, allowance), candidates) if candidates else []
    if not found and "marks" not in finest.settings:
        return finest
    marks = [each.written for each in found if each.first is None]
    spellings = [each.written for each in found if each.first is not None]
    return build({**given, "marks": marks, "spellings": spellings})


def _candidates(
    masker: Cut, given: Mapping[str, Any], vectoriser: Vectoriser | None
) -> list[Candidate]:
    """What the model might respond to. A known vectoriser rules out most, without any call."""
    found: list[Candidate] = []
    units = given.get("units", "words")
    for text in masker.texts:
        marks = [Candidate(text.string[start]) for start, _ in sorted(text.marks)]
        if marks and not (vectoriser and _reads_alike_without_marks(vectoriser, text)):
            found += marks
        if isinstance(units, str) and units == "words":
            firsts: dict[str, str] = {}
            for token, key in dict(zip(text.tokens, text.keys, strict=True)).items():
                first = firsts.setdefault(key, token)
                if token != first and not (
                    vectoriser and vectoriser.tokens(token) == vectoriser.tokens(first)
                ):
                    found.append(Candidate(token, first))
    return list(dict.fromkeys(found))


def _reads_alike_without_marks(vectoriser: Vectoriser, text: Text) -> bool:
    bare = _written(text, [not text.is_mark(at) for at in range(len(text.tokens))], {})
    return vectoriser.tokens(bare) == vectoriser.tokens(text.string)


def _written(text: Text, kept: Sequence[bool], respelled: Mapping[str, str]) -> str:
    pieces = [text.gaps[0]]
    for at, (token, is_kept) in enumerate(zip(text.tokens, kept, strict=True)):
        shown = respelled.get(token, token) if is_kept else text.padding(at, "")[0]
        pieces += shown, text.gaps[at + 1]
    return "".join(pieces)


class Probe:
    """Asks the model about edited copies of one instance, within a budget of calls."""

    def __init__(self, masker: Cut, model: Model, allowance: Allowance) -> None:
        self.masker, self.model, self._allowance = masker, model, allowance
        self.calls = int(min(_MOST_CALLS, _SHARE_OF_A_CAP * allowance.left))
        is_costly = model.slow or self.calls < _MOST_CALLS
        self._n_contexts = _COSTLY_CONTEXTS if is_costly else _CONTEXTS
        # For each token of all the texts, its first character if it is a mark.
        self._marks = np.array(
            [
                ord(token[0]) if text.is_mark(at) else -1
                for text in masker.texts
                for at, token in enumerate(text.tokens)
            ]
        )

    def responses(self, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates that change an output, in the whole instance or in a shortened one.

        A mark may matter only once some words are gone, or another mark is.
        """
        whole = np.ones(len(self._marks), dtype=bool)
        if self.calls <= len(candidates):
            # There are too few calls to tell the candidates apart, so they count together.
            pair = [Edit(whole, []), Edit(whole, candidates)]
            return candidates if self._changes(pair).any() else []
        left = self._unmoved(Edit(whole, candidates))
        if spellings := [each for each in left if each.first is not None]:
            moved = set(spellings) - set(self._unmoved(Edit(whole, spellings, is_reversed=True)))
            left = [each for each in left if each not in moved]
        while left:
            edits = self._shortened(left)[: self.calls // 2]
            pairs = [each for edit in edits for each in (edit._replace(changed=[]), edit)]
            moved_by = np.flatnonzero(self._changes(pairs)[::2])
            if not len(moved_by):
                break
            fewer = self._unmoved(edits[moved_by[0]])
            # If no single step shows the change, any of them may have made it.
            left = fewer if len(fewer) < len(left) else []
        return [each for each in candidates if each not in left]

    def _unmoved(self, edit: Edit) -> list[Candidate]:
        """The candidates that change nothing as they are edited one after another."""
        steps = [edit._replace(changed=edit.changed[:n]) for n in range(len(edit.changed) + 1)]
        if len(steps) > self.calls:
            return list(edit.changed)
        moves = self._changes(steps)
        return [each for each, moved in zip(edit.changed, moves, strict=True) if not moved]

    def _shortened(self, candidates: list[Candidate]) -> list[Edit]:
        """The words with and without the other marks, and then ever more of a random choice."""
        n, is_word = self._n_contexts, self._marks < 0
        numbers = uniforms(0, "probes", n, len(self._marks))
        kept = numbers < (np.arange(n)[:, None] / n) ** 2
        kept[0] = is_word
        # An empty text may be outside what the model accepts.
        kept[np.arange(n), np.where(is_word, numbers, 1).argmin(axis=1)] = True
        kept[:, self._of(candidates)] = True
        if not kept[0].all():
            kept = np.vstack([np.ones_like(is_word), kept])
        return [Edit(row, candidates, is_reversed=bool(at % 2)) for at, row in enumerate(kept)]

    def _of(self, candidates: Sequence[Candidate]) -> Masks:
        """The tokens that are marks among these candidates."""
        return np.isin(self._marks, [ord(c.written) for c in candidates if c.first is None])

    def _changes(self, edits: Sequence[Edit]) -> Masks:
        """For each edit but the first, whether the answer differs from the one before."""
        if not 2 <= len(edits) <= self.calls:
            return np.zeros(0, dtype=bool)
        self.calls -= len(edits)
        texts = self.masker.texts
        ends = np.cumsum([len(text.tokens) for text in texts])[:-1]
        strings: list[list[str]] = [[] for _ in texts]
        for kept, changed, is_reversed in edits:
            pairs = [(c.written, c.first) for c in changed if c.first is not None]
            respelled = {b: a for a, b in pairs} if is_reversed else dict(pairs)
            shown = np.split(kept & ~self._of(changed), ends)
            for text, own, some in zip(texts, strings, shown, strict=True):
                own.append(_written(text, some.tolist(), respelled))
        answers = self._answers(self.masker.with_texts(strings))
        is_same = np.isclose(answers[:, 1:], answers[:, :-1], rtol=_RELATIVE, atol=_ABSOLUTE)
        return np.asarray(~is_same.all(axis=0))

    def _answers(self, batch: Any) -> Floats:
        found = self.model.predict_within(batch, self._allowance)
        tables = [table for table in (found.probabilities, found.scores) if table is not None]
        return np.vstack(tables or [found.predicted * 1.0])


def _remembered(probe: Probe, candidates: list[Candidate]) -> list[Candidate]:
    """What a slow model responds to is kept on disk, as its predictions are."""
    model, masker = probe.model, probe.masker
    if not (model.slow and model.model_id):
        return probe.responses(candidates)
    about = repr(("probe", __version__, model.model_id, masker.name, candidates, probe.calls))
    key = hashlib.sha256(about.encode() + masker.digest()).hexdigest()
    for indices, _ in model_cache.read_predictions(key):
        return [candidates[index] for index in indices.tolist()]
    found = probe.responses(candidates)
    indices = np.array([candidates.index(each) for each in found], dtype=np.uint64)
    model_cache.add_predictions(key, indices, np.empty((len(found), 0)))
    return found
