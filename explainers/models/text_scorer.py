"""Scoring masks of a text."""

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.errors import InputError
from explainers.core.progress import Progress, silent
from explainers.inputs.corpus import Corpus
from explainers.inputs.masks import fingerprints, scramble
from explainers.inputs.text import TextView
from explainers.models.scorer import Scorer
from explainers.models.subject import Scored
from explainers.models.text_subject import TextSubject


class TextScorer(Scorer):
    def __init__(self, subject: TextSubject, progress: Progress = silent) -> None:
        super().__init__(subject, progress)
        self.text = subject.text
        self.corpus = subject.corpus
        self.deleting = subject.deleting
        self.masking = subject.masking
        self._subject = subject
        self._whole: dict[TextView, np.uint64] = {}

    def score(self, view: TextView, masks: Masks, draws: Bits | None = None) -> Scored:
        """The model's outputs for each mask. A random view needs the rows' `draws` too."""
        if view not in self._whole:
            self._whole[view] = fingerprints(np.ones((1, view.size), dtype=bool))[0]
        keys = fingerprints(masks)
        changed = (keys != self._whole[view]).nonzero()[0]
        if view.is_random:
            assert draws is not None
            keys = scramble(keys) ^ draws

        def evaluate(rows: Ints) -> Floats:
            some, some_draws = masks.take(rows, axis=0), None if draws is None else draws[rows]
            return self._subject.evaluate(view, some, some_draws, keys[rows], self._progress)

        return self._distinct(view, keys, changed, evaluate)

    def confirm(self, texts: list[str]) -> Scored:
        """The model's own outputs for texts that were already scored as masks."""
        return Scored(*self._subject.reduce(self._subject.model.predict(texts)))

    def replacing(self, pools: list[list[str]]) -> TextView:
        """A view that writes words of these pools, one pool a position, in place of the mask."""
        return TextView(self.text, by_word=False, filler=self.masking.filler, pools=pools)

    def need_corpus(self, purpose: str) -> Corpus:
        if self.corpus is None:
            raise InputError(f"{purpose} needs a corpus to draw words from: pass texts as `data`.")
        return self.corpus
