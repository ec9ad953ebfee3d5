"""A model whose workings we can read: a bag of words, and a classifier on top."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explainers.maskers.text import TextMasker
from explainers.models.predictions import Predictions
from explainers.models.structure.feature_map import FeatureMap
from explainers.models.structure.heads import FastPath, Head
from explainers.models.structure.ngrams import SparseFeatures
from explainers.models.structure.vectoriser import Vectoriser, slots_of


@dataclass(frozen=True, eq=False)
class BagOfWords:
    """Without a `head` that we can run ourselves, `finish` classifies the sparse features.

    `name` is what a sentence calls the classifier.
    """

    vectoriser: Vectoriser
    name: str
    head: Head | None = None
    finish: Callable[[Any], Predictions] | None = None

    def feature_map(self, masker: TextMasker) -> FeatureMap | None:
        """How the view's parts feed the features, if each feature is one word of one part."""
        if self.vectoriser.ngram_range != (1, 1):
            return None
        slots = slots_of(self.vectoriser, masker)
        return None if slots is None else FeatureMap(self.vectoriser, slots, masker.size)

    def fast_path(self, masker: TextMasker) -> FastPath | None:
        """A faster way to the model's very numbers, or None where there is none."""
        if self.head and (feature_map := self.feature_map(masker)):
            return self.head.restrict(feature_map)
        finish = self.finish
        if finish is None or (slots := slots_of(self.vectoriser, masker)) is None:
            return None
        features = SparseFeatures(self.vectoriser, slots)
        return lambda masks: finish(features(masks))
