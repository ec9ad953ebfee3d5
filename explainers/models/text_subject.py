"""A prediction on a text, with a fast path where the model has one."""

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.progress import Progress
from explainers.maskers.base import Masker
from explainers.maskers.corpus import Corpus
from explainers.maskers.text import Text, TextMasker
from explainers.models.base import Model
from explainers.models.mask_subject import MaskSubject
from explainers.models.predictions import Predictions
from explainers.models.structure.heads import FastPath

_FAST_BATCH_CELLS = 1 << 21


class TextSubject(MaskSubject):
    kind = "text"
    deleting: TextMasker
    masking: TextMasker

    def __init__(self, model: Model, text: Text, corpus: Corpus | None, target: object) -> None:
        self.model = model
        self.text, self.instance, self.parts = text, text.string, text.positions
        self.corpus = corpus
        structure = model.structure
        self.deleting = TextMasker(text, by_word=True, filler="")
        self.masking = TextMasker(
            text, by_word=False, filler=structure.vectoriser.mask_token if structure else model.mask
        )
        self.maskers: dict[str, Masker] = {"mask": self.masking}
        self._fast_paths: dict[Masker, FastPath | None] = {}
        super().__init__(model, self._first_outputs(), target)
        self.notes = model.notes_on(text.string)

    def evaluate(
        self, masker: Masker, masks: Masks, draws: Bits | None, keys: Bits, progress: Progress
    ) -> Floats:
        fast_path = self._fast_path(masker)
        if not fast_path:
            return super().evaluate(masker, masks, draws, keys, progress)
        block = max(64, _FAST_BATCH_CELLS // masker.size)
        tables = []
        for start in range(0, len(masks), block):
            progress(start / len(masks))
            tables.append(self.reduce(fast_path(masks[start : start + block])))
        return np.concatenate(tables, axis=1)

    def _fast_path(self, masker: Masker) -> FastPath | None:
        if masker not in self._fast_paths:
            structure = self.model.structure
            self._fast_paths[masker] = (
                structure.fast_path(masker)
                if structure and isinstance(masker, TextMasker)
                else None
            )
        return self._fast_paths[masker]

    def _first_outputs(self) -> Predictions:
        if fast_path := self._fast_path(self.deleting):
            return fast_path(np.ones((1, self.deleting.size), dtype=bool))
        return self.model.predict([self.text.string])
