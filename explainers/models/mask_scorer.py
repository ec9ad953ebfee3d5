"""Scoring masks of a text or an image."""

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.progress import Progress, silent
from explainers.maskers.base import Masker
from explainers.maskers.sampling import fingerprints, scramble
from explainers.models.mask_subject import MaskSubject
from explainers.models.scorer import Scorer
from explainers.models.subject import Values

# Work that outruns its plan is taken to have this much of itself still to go.
_OVERRUN = 0.1


class MaskScorer(Scorer):
    def __init__(self, subject: MaskSubject, progress: Progress = silent) -> None:
        super().__init__(subject, progress)
        self.corpus = subject.corpus
        self.deleting = subject.deleting
        self.masking = subject.masking
        self._subject = subject
        self._whole: dict[Masker, np.uint64] = {}
        self._asked = 0

    def score(self, masker: Masker, masks: Masks, draws: Bits | None = None) -> Values:
        """The model's outputs for each mask. A random view needs the rows' `draws` too."""
        if masker not in self._whole:
            self._whole[masker] = fingerprints(np.ones((1, masker.size), dtype=bool))[0]
        keys = fingerprints(masks)
        changed = (keys != self._whole[masker]).nonzero()[0]
        if masker.is_random:
            assert draws is not None
            keys = scramble(keys) ^ draws

        def evaluate(rows: Ints) -> Floats:
            some, some_draws = masks.take(rows, axis=0), None if draws is None else draws[rows]
            progress = self._paced(masker, keys[rows])
            return self._subject.evaluate(masker, some, some_draws, keys[rows], progress)

        return self._distinct(masker, keys, changed, evaluate)

    def confirm(self, masker: Masker, masks: Masks, draws: Bits) -> Values:
        """The model's own outputs, by no shortcut, for rows that were already scored."""
        return Values(*self._subject.reduce(self._model.predict(masker.render(masks, draws))))

    def _paced(self, masker: Masker, keys: Bits) -> Progress:
        """Progress through the whole plan, counting only the rows that take time."""
        if self.planned_calls is None:
            return self._progress
        before, new = self._asked, self._subject.n_unknown(masker, keys)
        self._asked += new
        self.planned_calls -= len(keys) - new
        total = max(self.planned_calls, (1 + _OVERRUN) * self._asked)
        return lambda share: self._progress((before + share * new) / total)
