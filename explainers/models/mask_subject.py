"""A prediction that is perturbed through masks, and all that the model has said about them."""

import hashlib

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.progress import Progress
from explainers.core.version import __version__
from explainers.inputs.corpus import Corpus
from explainers.inputs.view import View
from explainers.models import memory
from explainers.models.base import Model
from explainers.models.outputs import Outputs
from explainers.models.subject import Scored, Subject

_SMALL_BATCH = 32


class MaskSubject(Subject):
    """`deleting` is the view of LIME, SHAP and MAIRE, and `masking` that of Anchors and FRED."""

    deleting: View
    masking: View
    corpus: Corpus | None = None

    def __init__(self, model: Model, outputs: Outputs, target: object) -> None:
        super().__init__(model, outputs, target)
        self._known: dict[View, dict[int, list[float]]] = {}

    def contents(self) -> bytes:
        """All about the instance that decides what a named view renders."""
        return str(self.instance).encode(errors="surrogatepass")

    def n_unknown(self, view: View, keys: Bits) -> int:
        known = self._known_for(view)
        return sum(key not in known for key in keys.tolist())

    def evaluate(
        self, view: View, masks: Masks, draws: Bits | None, keys: Bits, progress: Progress
    ) -> Floats:
        """Score distinct rows, asking the model only about those that it has not seen."""
        known, numbers = self._known_for(view), keys.tolist()
        missing = [row for row, key in enumerate(numbers) if key not in known]
        is_brief = self.model.slow or self.is_hurried
        block = min(view.batch_rows, _SMALL_BATCH) if is_brief else view.batch_rows
        for start in range(0, len(missing), block):
            progress(start / len(missing))
            rows = missing[start : start + block]
            inputs = view.render(masks[rows], None if draws is None else draws[rows])
            outputs = self.model.predict(inputs)
            table = self.reduce(outputs)
            known.update(zip((numbers[row] for row in rows), table.T.tolist(), strict=True))
            if question := self._question(view):
                tables = [self.reduce(outputs, index) for index in self._stored_classes]
                memory.remember(question, keys[rows], np.vstack(tables).T)
        return np.array([known[key] for key in numbers]).T

    def _known_for(self, view: View) -> dict[int, list[float]]:
        if view not in self._known:
            known = self._known[view] = {}
            question, width = self._question(view), len(Scored._fields)
            for keys, table in memory.recall(question) if question else ():
                own = table[:, width * self._stored_classes.index(self.target_index) :][:, :width]
                known.update(zip(keys.tolist(), own.tolist(), strict=True))
        return self._known[view]

    @property
    def _stored_classes(self) -> list[int]:
        """The likeliest classes too, so that turning to another of them costs no model call."""
        return sorted({*self.likeliest(), self.target_index})

    def _question(self, view: View) -> str | None:
        """What the outputs are stored under, if they are worth storing."""
        if not (self.model.slow and self.model.identity and view.name):
            return None
        about = repr((__version__, self.model.identity, view.name, self._stored_classes))
        return hashlib.sha256(about.encode() + self.contents()).hexdigest()
