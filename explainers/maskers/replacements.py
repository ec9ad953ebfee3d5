"""Replacement words with the same part of speech, drawn from a corpus."""

import importlib.util
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from explainers.core.arrays import Floats
from explainers.maskers.corpus import Corpus
from explainers.maskers.text import Text
from explainers.maskers.tokens import word_key, word_spans

# The corpus is read until this many tokens are tagged: enough for full pools, in about a second.
_CORPUS_TOKENS = 20_000
_NEUTRAL = 0.1
_NEAREST, _MOST_SIMILAR = 500, 100
_SPACY_MODEL = "en_core_web_sm"

# Penn Treebank tags by their first letters, as universal parts of speech.
_COARSE = {
    "NNP": "PROPN", "NN": "NOUN", "VB": "VERB", "MD": "AUX", "JJ": "ADJ", "RB": "ADV",
    "WRB": "ADV", "IN": "ADP", "RP": "ADP", "DT": "DET", "PDT": "DET", "WDT": "DET",
    "PRP": "PRON", "WP": "PRON", "EX": "PRON", "CC": "CCONJ", "CD": "NUM", "TO": "PART",
    "POS": "PART", "UH": "INTJ",
}  # fmt: skip
_CHANGEABLE = {"NOUN", "VERB", "ADJ", "ADV", "ADP", "DET"}
_FORMS_OF_BE = {"be", "am", "is", "are", "was", "were", "been", "being"}


@dataclass(frozen=True)
class _Lexicon:
    by_fine_tag: dict[str, list[str]]
    by_coarse_tag: dict[str, list[str]]


_lexicons: "weakref.WeakKeyDictionary[Corpus, _Lexicon]" = weakref.WeakKeyDictionary()
_vectors: "weakref.WeakKeyDictionary[Corpus, Floats]" = weakref.WeakKeyDictionary()


def same_tag_pools(text: Text, corpus: Corpus) -> list[list[str]]:
    """Anchors' replacements: other words with the same fine tag (Ribeiro et al. 2018).

    As in the paper, only nouns, verbs other than "be", adjectives, adverbs, adpositions and
    determiners change; every other token is its own pool. The draw is uniform.
    """
    lexicon = _lexicon(corpus)
    pools = []
    for token, key, tag in zip(text.tokens, text.keys, _tagger()(text.tokens), strict=True):
        if _coarse(tag) in _CHANGEABLE and key not in _FORMS_OF_BE:
            pools.append([word for word in lexicon.by_fine_tag.get(tag, []) if word != key])
        else:
            pools.append([token])
    return pools


def similar_pools(
    text: Text, corpus: Corpus, embed: Callable[[Sequence[str]], Floats]
) -> tuple[list[list[str]], list[list[float]]]:
    """The paper's own: of a token's nearest words those with its tag, and their similarities.

    A token with no such neighbour stays as it is.
    """
    lexicon = _lexicon(corpus)
    words = sorted({word for some in lexicon.by_fine_tag.values() for word in some})
    if corpus not in _vectors:
        _vectors[corpus] = embed(words)
    pools, weights = [], []
    rows = zip(text.tokens, same_tag_pools(text, corpus), embed(text.keys), strict=True)
    for token, same_tag, vector in rows:
        similarities, allowed = _vectors[corpus] @ vector, set(same_tag) - {token}
        nearest = np.argsort(-similarities, kind="stable")[:_NEAREST].tolist()
        chosen = [i for i in nearest if words[i] in allowed and similarities[i] > 0][:_MOST_SIMILAR]
        pools.append([words[i] for i in chosen] or [token])
        weights.append(similarities[chosen].tolist() or [1.0])
    return pools, weights


def sentiment_pools(text: Text, corpus: Corpus, sentiment: str) -> list[list[str]]:
    """FRED's replacements: other words with the same coarse tag (Lopardo et al. 2023).

    Their polarity is neutral, or else the "opposite" of the token's, the "same", or "any".
    """
    lexicon = _lexicon(corpus)
    pools = []
    for key, tag in zip(text.keys, _tagger()(text.tokens), strict=True):
        sign = 1 if _polarity(key) >= 0 else -1
        shunned = {"opposite": sign, "same": -sign, "any": 0}[sentiment]
        words = lexicon.by_coarse_tag.get(_coarse(tag), [])
        pools.append([w for w in words if w != key and shunned * _polarity(w) <= _NEUTRAL])
    return pools


def _lexicon(corpus: Corpus) -> _Lexicon:
    if corpus not in _lexicons:
        fine: dict[str, set[str]] = {}
        coarse: dict[str, set[str]] = {}
        tagged = 0
        for document in corpus.texts:
            tokens = [document[start:end] for start, end in word_spans(document)]
            for token, tag in zip(tokens, _tagger()(tokens), strict=True):
                fine.setdefault(tag, set()).add(word_key(token))
                coarse.setdefault(_coarse(tag), set()).add(word_key(token))
            tagged += len(tokens)
            if tagged >= _CORPUS_TOKENS:
                break
        _lexicons[corpus] = _Lexicon(
            *({tag: sorted(words) for tag, words in table.items()} for table in (fine, coarse))
        )
    return _lexicons[corpus]


def _coarse(tag: str) -> str:
    return _COARSE.get(tag[:3]) or _COARSE.get(tag[:2], "X")


def _polarity(word: str) -> float:
    return _polarities().get(word, 0.0)


@cache
def _polarities() -> dict[str, float]:
    from textblob.en import sentiment

    # Each entry has the mean over the word's senses under None: polarity comes first.
    return {word: float(senses[None][0]) for word, senses in sentiment.items()}


@cache
def _tagger() -> Callable[[Sequence[str]], list[str]]:
    """A function from our own tokens to one Penn Treebank tag each."""
    if importlib.util.find_spec(_SPACY_MODEL):
        import spacy
        from spacy.tokens import Doc

        nlp = spacy.load(_SPACY_MODEL, enable=["tok2vec", "tagger"])
        return lambda tokens: [t.tag_ for t in nlp(Doc(nlp.vocab, words=list(tokens)))]

    from textblob.en import parser

    return lambda tokens: [tag for _, tag in parser.find_tags(list(tokens))]
