"""Scoring masks of a text or a picture."""

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.progress import Progress, silent
from explainers.inputs.masks import fingerprints, scramble
from explainers.inputs.view import View
from explainers.models.mask_subject import MaskSubject
from explainers.models.scorer import Scorer
from explainers.models.subject import Scored

# Work that outruns its plan is taken to have this much of itself still to go.
_OVERRUN = 0.1


class MaskScorer(Scorer):
    def __init__(self, subject: MaskSubject, progress: Progress = silent) -> None:
        super().__init__(subject, progress)
        self.corpus = subject.corpus
        self.deleting = subject.deleting
        self.masking = subject.masking
        self._subject = subject
        self._whole: dict[View, np.uint64] = {}
        self._asked = 0

    def score(self, view: View, masks: Masks, draws: Bits | None = None) -> Scored:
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
            progress = self._paced(view, keys[rows])
            return self._subject.evaluate(view, some, some_draws, keys[rows], progress)

        return self._distinct(view, keys, changed, evaluate)

    def confirm(self, view: View, masks: Masks, draws: Bits) -> Scored:
        """The model's own outputs, by no shortcut, for rows that were already scored."""
        return Scored(*self._subject.reduce(self._model.predict(view.render(masks, draws))))

    def _paced(self, view: View, keys: Bits) -> Progress:
        """Progress through the whole plan, counting only the rows that take time."""
        if self.planned_calls is None:
            return self._progress
        before, new = self._asked, self._subject.n_unknown(view, keys)
        self._asked += new
        self.planned_calls -= len(keys) - new
        total = max(self.planned_calls, (1 + _OVERRUN) * self._asked)
        return lambda share: self._progress((before + share * new) / total)
