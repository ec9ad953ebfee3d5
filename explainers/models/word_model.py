"""A model whose workings we can read: a bag of words, and a classifier on top."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explainers.inputs.text import TextView
from explainers.models.bag_of_words import Vectoriser, slots_of
from explainers.models.heads import FastPath, Head
from explainers.models.layout import Layout
from explainers.models.ngrams import SparseFeatures
from explainers.models.outputs import Outputs


@dataclass(frozen=True, eq=False)
class WordModel:
    """Without a `head` that we can run ourselves, `finish` classifies the sparse features.

    `name` is what a sentence calls the classifier.
    """

    vectoriser: Vectoriser
    name: str
    head: Head | None = None
    finish: Callable[[Any], Outputs] | None = None

    def layout(self, view: TextView) -> Layout | None:
        """How the view's parts feed the features, if each feature is one word of one part."""
        if self.vectoriser.ngram_range != (1, 1):
            return None
        slots = slots_of(self.vectoriser, view)
        return None if slots is None else Layout(self.vectoriser, slots, view.size)

    def fast_path(self, view: TextView) -> FastPath | None:
        """A faster way to the model's very numbers, or None where there is none."""
        if self.head and (layout := self.layout(view)):
            return self.head.restrict(layout)
        finish = self.finish
        if finish is None or (slots := slots_of(self.vectoriser, view)) is None:
            return None
        features = SparseFeatures(self.vectoriser, slots)
        return lambda masks: finish(features(masks))
