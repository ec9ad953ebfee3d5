"""The prediction that is being explained, and everything the model has said about it so far."""

from typing import Literal, NamedTuple

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.errors import InputError, unknown
from explainers.core.progress import Progress
from explainers.core.results import Label
from explainers.inputs.corpus import Corpus
from explainers.inputs.text import Text, TextView
from explainers.models.base import RARE_MASK, Model
from explainers.models.heads import FastPath
from explainers.models.outputs import Outputs

Scale = Literal["probability", "score"]

_BATCH_TEXTS = 5000
_BATCH_CHARACTERS = 8_000_000
_FAST_BATCH_CELLS = 1 << 21


class Scored(NamedTuple):
    """The model's outputs for the explained class, one entry for each input.

    `margin` is its lead over the best other class, on a scale that does not saturate. A model
    with a single kind of output has the same numbers under `probability` and `score`.
    """

    predicted: Floats
    probability: Floats
    score: Floats
    margin: Floats

    def on(self, scale: str) -> Floats:
        return self.score if scale == "score" else self.probability


class Subject:
    """A model, an instance and a class. Methods reach it only through a `Scorer`."""

    def __init__(self, model: Model, text: Text, corpus: Corpus | None, target: object) -> None:
        self.model = model
        self.text = text
        self.corpus = corpus
        workings = model.workings
        self.deleting = TextView(text, by_word=True, filler="")
        self.masking = TextView(
            text, by_word=False, filler=workings.vectoriser.mask_token if workings else RARE_MASK
        )
        self._fast_paths: dict[TextView, FastPath | None] = {}
        self._known: dict[TextView, dict[int, list[float]]] = {}
        outputs = self._first_outputs()
        self.predicted = int(outputs.predicted[0])
        index = self.predicted if target is None else model.class_index(target)
        if index is None:
            raise InputError(unknown("class", target, model.classes))
        self.target_index = index
        self.outputs = outputs
        self.original = Scored(*self.reduce(outputs))

    @property
    def target(self) -> Label:
        return self.model.classes[self.target_index]

    @property
    def scales(self) -> tuple[Scale, ...]:
        """The kinds of output that the model has. Class labels count as probabilities."""
        if self.outputs.scores is None:
            return ("probability",)
        return ("score",) if self.outputs.probabilities is None else ("probability", "score")

    @property
    def output_note(self) -> str | None:
        """A warning for the reader when the model's outputs are not probabilities."""
        if self.outputs.probabilities is not None:
            return None
        if self.outputs.scores is not None:
            return "This model gives scores, not probabilities."
        return "This model gives only class labels: its output is 1 for the class, and else 0."

    def prediction(self, scale: str) -> float:
        return float(self.original.on(scale)[0])

    def reduce(self, outputs: Outputs) -> Floats:
        """The outputs as the four rows of a `Scored`."""
        target = self.target_index
        probabilities, scores = outputs.probabilities, outputs.scores
        if scores is not None:
            shown = scores if probabilities is None else probabilities
            rows = shown[target], scores[target], scores[target] - _best_other(scores, target)
        elif probabilities is not None:
            own, other = probabilities[target], _best_other(probabilities, target)
            rows = own, own, np.log((np.abs(own) + 1e-15) / (np.abs(other) + 1e-15))
        else:
            is_target = (outputs.predicted == target) * 1.0
            rows = is_target, is_target, is_target
        return np.array([outputs.predicted, *rows])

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


def _best_other(table: Floats, row: int) -> Floats:
    if len(table) == 2:
        return np.asarray(table[1 - row])
    return np.asarray(np.delete(table, row, axis=0).max(axis=0))
