"""A prediction on a text, and everything the model has said about its perturbations so far."""

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.progress import Progress
from explainers.inputs.corpus import Corpus
from explainers.inputs.text import Text, TextView
from explainers.models.base import RARE_MASK, Model
from explainers.models.heads import FastPath
from explainers.models.outputs import Outputs
from explainers.models.subject import Subject

_BATCH_TEXTS = 5000
_BATCH_CHARACTERS = 8_000_000
_FAST_BATCH_CELLS = 1 << 21


class TextSubject(Subject):
    kind = "text"

    def __init__(self, model: Model, text: Text, corpus: Corpus | None, target: object) -> None:
        self.model = model
        self.text, self.instance, self.parts = text, text.string, text.positions
        self.corpus = corpus
        workings = model.workings
        self.deleting = TextView(text, by_word=True, filler="")
        self.masking = TextView(
            text, by_word=False, filler=workings.vectoriser.mask_token if workings else RARE_MASK
        )
        self._fast_paths: dict[TextView, FastPath | None] = {}
        self._known: dict[TextView, dict[int, list[float]]] = {}
        super().__init__(model, self._first_outputs(), target)

    def evaluate(
        self, view: TextView, masks: Masks, draws: Bits | None, keys: Bits, progress: Progress
    ) -> Floats:
        """Score distinct rows, by the fast path or else through the cache."""
        fast_path = self._fast_path(view)
        if fast_path:
            block = max(64, _FAST_BATCH_CELLS // view.size)
            tables = []
            for start in range(0, len(masks), block):
                progress(start / len(masks))
                tables.append(self.reduce(fast_path(masks[start : start + block])))
            return np.concatenate(tables, axis=1)
        known = self._known.setdefault(view, {})
        numbers = keys.tolist()
        missing = [row for row, key in enumerate(numbers) if key not in known]
        block = max(1, min(_BATCH_TEXTS, _BATCH_CHARACTERS // len(self.text.string)))
        for start in range(0, len(missing), block):
            progress(start / len(missing))
            rows = missing[start : start + block]
            texts = view.render(masks[rows], None if draws is None else draws[rows])
            table = self.reduce(self.model.predict(texts))
            known.update(zip((numbers[row] for row in rows), table.T.tolist(), strict=True))
        return np.array([known[key] for key in numbers]).T

    def _fast_path(self, view: TextView) -> FastPath | None:
        if view not in self._fast_paths:
            workings = self.model.workings
            self._fast_paths[view] = workings.fast_path(view) if workings else None
        return self._fast_paths[view]

    def _first_outputs(self) -> Outputs:
        if fast_path := self._fast_path(self.masking):
            return fast_path(np.ones((1, self.masking.size), dtype=bool))
        return self.model.predict([self.text.string])
