"""Models that the user writes: a rule over words, or a table of word weights."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats, Masks
from explainers.core.errors import ModelError
from explainers.core.results import Label
from explainers.maskers.tokens import WORD, word_key
from explainers.models.base import Model
from explainers.models.glass_box.rules import Expression, holds, parse_rule, words_of
from explainers.models.glass_box.weights import INTERCEPT, parse_weights
from explainers.models.predictions import Predictions
from explainers.models.structure.bag_of_words import BagOfWords
from explainers.models.structure.feature_map import FeatureMap
from explainers.models.structure.heads import FastPath, Head, LinearHead
from explainers.models.structure.vectoriser import Vectoriser

_PREFIX = re.compile(r"\s*(rule|weights)\s*:[^\S\n]*\n?", re.I)
_RULE_SIGNS = re.compile(r"\b(?:and|or|not)\b|[&|!]|\((?!intercept)", re.I)
_WEIGHT_SIGNS = re.compile(r"""\S[\s:=,;|]+["']?[-+−–]?\.?\d[\d.,e+-]*["']?[^\S\n]*(?:[,;\n]|$)""")


@dataclass(frozen=True, eq=False)
class RuleHead(Head):
    """Gives the second class, with probability 1, exactly when the rule holds."""

    expression: Expression
    words: Sequence[str]

    def restrict(self, feature_map: FeatureMap) -> FastPath:
        held = [self.words[column] for column in feature_map.columns]
        return lambda masks: self.outputs(held, feature_map.features(masks))

    def outputs(self, words: Sequence[str], counts: Floats) -> Predictions:
        present: dict[str, Masks] = dict(zip(words, counts > 0, strict=True))
        never = np.zeros(counts.shape[1], dtype=bool)
        truth = holds(self.expression, lambda word: present.get(word, never)) * 1.0
        return Predictions.of(np.array([1 - truth, truth]))


class GlassBox(Model):
    needs_trial = False

    def __init__(
        self, words: list[str], head: RuleHead | LinearHead, classes: Sequence[Label]
    ) -> None:
        self.classes = classes
        self._words = words
        self._head = head
        vocabulary = {word: column for column, word in enumerate(words)}
        is_rule = isinstance(head, RuleHead)
        vectoriser = Vectoriser(_tokens, vocabulary, splits_at_words=True, binary=is_rule)
        self.structure = BagOfWords(vectoriser, "a rule" if is_rule else "word weights", head)

    def predict(self, batch: list[str]) -> Predictions:
        if not isinstance(batch, list):
            raise ModelError("A glass-box model reads words, so it cannot be used on a table.")
        tallies = (Counter(_tokens(text)) for text in batch)
        counts = np.array([[tally[word] for word in self._words] for tally in tallies], float).T
        if isinstance(self._head, RuleHead):
            return self._head.outputs(self._words, counts)
        return self._head.outputs(self._head.weights @ counts + self._head.intercepts[:, None])


def has_prefix(name: str) -> bool:
    return bool(_PREFIX.match(name))


def is_written(name: object) -> bool:
    """Whether this is a model written out. A single bare word is taken for a mistyped name."""
    patterns = (_PREFIX.match, _RULE_SIGNS.search, _WEIGHT_SIGNS.search)
    return isinstance(name, str) and any(matches(name) for matches in patterns)


def parse(source: str, classes: Sequence[Label]) -> GlassBox:
    """A rule or a table of weights. "rule:" or "weights:" in front says which, if in doubt.

    A table gives a logistic model, whose score adds a word's weight for each copy of it.
    """
    if len(source) > limits.MAX_GLASS_BOX_CHARACTERS:
        raise ModelError(
            f"A glass-box model may have {limits.MAX_GLASS_BOX_CHARACTERS:,} characters at most."
        )
    source = re.sub(r"\r\n?", "\n", source.replace("\ufeff", ""))
    prefix = _PREFIX.match(source)
    body = source[prefix.end() :] if prefix else source
    if prefix[1].lower() == "weights" if prefix else _looks_like_weights(body):
        table = parse_weights(body)
        intercept = np.array([table.pop(INTERCEPT, 0.0)])
        head = LinearHead(np.array([list(table.values())]), intercept, gives_probabilities=True)
        return GlassBox(list(table), head, classes)
    expression = parse_rule(body)
    words = words_of(expression)
    return GlassBox(words, RuleHead(expression, words), classes)


def _looks_like_weights(source: str) -> bool:
    """Both can hold operators and numbers: `not -2, good 1` is a table, `room and 101` a rule."""
    if not _WEIGHT_SIGNS.search(source):
        return False
    try:
        parse_weights(source)
    except ModelError:
        return bool(re.search(r"[,;=\t\n]", source.strip())) or not _RULE_SIGNS.search(source)
    return True


def _tokens(text: str) -> list[str]:
    return [word_key(word) for word in WORD.findall(text)]
