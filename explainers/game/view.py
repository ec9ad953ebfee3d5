"""What a plug-in method is given. This class is part of the public interface."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.diagnostics import Diagnostics, WeightDiagnostics
from explainers.core.errors import InputError
from explainers.core.results import Attribution, Finding, Instance, Label, Part
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.maskers.base import BACKGROUND_ROWS
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import Row, TableMasker

_CELLS_AT_ONCE = 1 << 22


class ProblemView:
    """One prediction, in parts. A mask has a Boolean for each part, which is True to keep it.

    `parts` have a `label` and, in a text, character `spans`. `prediction` is the output for
    `target`, on the chosen `scale`. `random` is seeded for this run. `model` is the user's own
    object, and `class_index` the place of `target` among its outputs (None if it is one
    number). `segments` is an image's label map.
    """

    def __init__(self, game: Game[Any], scale: str, seed: int) -> None:
        problem = game.problem
        self._game, self._seed, self.scale = game, seed, scale
        self.parts: tuple[Part, ...] = game.masker.parts
        self.instance: Instance = game.masker.instance
        self.model: Any = problem.model.source
        self.target: Label = problem.output.target
        self.class_index = (
            problem.model.output_index if problem.output.tolerance else problem.output.index
        )
        self.prediction = problem.prediction(scale)
        self.random = np.random.default_rng(seed)
        self.segments: Ints | None = getattr(game.masker, "labels", None)

    def score(self, masks: ArrayLike) -> Floats:
        """The output for each mask. On a table, it is the mean over up to 100 reference rows."""
        values, shares = self._values(masks)
        return np.asarray(np.average(values.on(self.scale), axis=1, weights=shares))

    def holds(self, masks: ArrayLike) -> Floats:
        """For each mask, 1 if the prediction is unchanged. On a table, the share of the rows."""
        values, shares = self._values(masks)
        return np.asarray(np.average(self._game.output.holds(values), axis=1, weights=shares))

    def inputs(self, masks: ArrayLike) -> Any:
        """The batch that the model gets. On a table, each mask gives an input for each row."""
        kept, masker = self._checked(masks), self._game.masker
        if isinstance(masker, TableMasker):
            batch = masker.render(self._rows(kept))
        else:
            draws = masker.background().draws
            batch = masker.render(kept.repeat(len(draws), axis=0), np.tile(draws, len(kept)))
        convert = self._game.problem.model.convert
        return convert(batch) if convert else batch

    def weights(
        self,
        values: ArrayLike,
        *,
        errors: ArrayLike | None = None,
        total: float | None = None,
        notes: Iterable[str] = (),
    ) -> Finding:
        """A result with a weight for each part, and perhaps its standard error.

        If the weights should add up to a `total`, the verdict checks that.
        """
        numbers = self._one_each(values, "weight")
        spread = (0.0,) * len(numbers) if errors is None else self._one_each(errors, "error")
        weights = Attribution(numbers, spread, self.prediction - sum(numbers))
        diagnostics = Diagnostics() if total is None else WeightDiagnostics(total=float(total))
        return Finding(
            self.parts, "estimated", weights, notes=tuple(notes), diagnostics=diagnostics
        )

    def rule(self, parts: Iterable[int]) -> frozenset[int]:
        """A result which says that the parts with these indices are enough. It is then measured."""
        chosen = frozenset(map(int, parts))
        if not chosen <= set(range(len(self.parts))):
            raise InputError(f"A rule's parts are indices from 0 to {len(self.parts) - 1}.")
        return chosen

    def _one_each(self, values: ArrayLike, what: str) -> tuple[float, ...]:
        try:
            numbers = np.asarray(values, dtype=float)
        except (TypeError, ValueError):
            numbers = np.empty(0)
        if numbers.shape != (len(self.parts),) or not np.isfinite(numbers).all():
            raise InputError(
                f"The method must return a finite {what} for each of the {len(self.parts)} parts."
            )
        return tuple(numbers.tolist())

    def _checked(self, masks: ArrayLike) -> Masks:
        kept = np.atleast_2d(np.asarray(masks, dtype=bool))
        if kept.shape[1:] != (len(self.parts),) or not len(kept):
            raise InputError(
                f"Masks must have a column for each of the {len(self.parts)} parts. "
                f"These have the shape {kept.shape}."
            )
        return np.ascontiguousarray(kept)

    def _values(self, masks: ArrayLike) -> tuple[Values, Floats | None]:
        """Each field has a row for each mask. Its columns count by their shares, or all alike."""
        kept = self._checked(masks)
        if not isinstance(self._game.masker, TableMasker):
            return self._game.on_background(kept)
        step = max(1, _CELLS_AT_ONCE // (BACKGROUND_ROWS * len(self.parts)))
        blocks = (kept[start : start + step] for start in range(0, len(kept), step))
        tables: Sequence[Any] = [self._game.evaluate_rows(self._rows(some)) for some in blocks]
        return Values(*np.hstack(tables).reshape(len(Values._fields), len(kept), -1)), None

    def _rows(self, kept: Masks) -> Floats:
        row: Row = self._game.masker.row
        order = uniforms(self._seed, "reference rows", len(row.table.values), 1)[:, 0].argsort()
        others = row.table.values[order[:BACKGROUND_ROWS]]
        return row.mixed_with(others, kept)
