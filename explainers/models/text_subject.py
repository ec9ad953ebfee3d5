"""A prediction on a text, with a fast path where the model has one."""

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.progress import Progress
from explainers.inputs.corpus import Corpus
from explainers.inputs.text import Text, TextView
from explainers.inputs.view import View
from explainers.models.base import Model
from explainers.models.heads import FastPath
from explainers.models.mask_subject import MaskSubject
from explainers.models.outputs import Outputs

_FAST_BATCH_CELLS = 1 << 21


class TextSubject(MaskSubject):
    kind = "text"
    deleting: TextView
    masking: TextView

    def __init__(self, model: Model, text: Text, corpus: Corpus | None, target: object) -> None:
        self.model = model
        self.text, self.instance, self.parts = text, text.string, text.positions
        self.corpus = corpus
        workings = model.workings
        self.deleting = TextView(text, by_word=True, filler="")
        self.masking = TextView(
            text, by_word=False, filler=workings.vectoriser.mask_token if workings else model.mask
        )
        self.views: dict[str, View] = {"mask": self.masking}
        self._fast_paths: dict[View, FastPath | None] = {}
        super().__init__(model, self._first_outputs(), target)
        self.notes = model.notes_on(text.string)

    def evaluate(
        self, view: View, masks: Masks, draws: Bits | None, keys: Bits, progress: Progress
    ) -> Floats:
        fast_path = self._fast_path(view)
        if not fast_path:
            return super().evaluate(view, masks, draws, keys, progress)
        block = max(64, _FAST_BATCH_CELLS // view.size)
        tables = []
        for start in range(0, len(masks), block):
            progress(start / len(masks))
            tables.append(self.reduce(fast_path(masks[start : start + block])))
        return np.concatenate(tables, axis=1)

    def _fast_path(self, view: View) -> FastPath | None:
        if view not in self._fast_paths:
            workings = self.model.workings
            self._fast_paths[view] = (
                workings.fast_path(view) if workings and isinstance(view, TextView) else None
            )
        return self._fast_paths[view]

    def _first_outputs(self) -> Outputs:
        if fast_path := self._fast_path(self.deleting):
            return fast_path(np.ones((1, self.deleting.size), dtype=bool))
        return self.model.predict([self.text.string])
