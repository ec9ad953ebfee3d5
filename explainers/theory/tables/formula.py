"""What the formulas for tables have in common."""

from typing import NamedTuple, Protocol

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.diagnostics import Route
from explainers.core.results import Attribution, Kind
from explainers.game.bins import Bins
from explainers.maskers.sampling import distinct
from explainers.maskers.table import TableMasker
from explainers.models.structure.pipelines import Unreadable

# What a formula may miss the model by, as a share of how far the model's outputs vary. Their size
# must not count, beyond its rounding, or adding a constant to the target would hide any mistake.
_OF_SPREAD = 1e-5
_DOUBLE_ROUNDING = 1e-12
# XGBoost, and any model fitted on float32 data, adds up in single precision. Once that rounding
# is more than a trace of the spread, the formula is no longer exact for the model's own answers.
_SINGLE_ROUNDING, _MOST_OF_SPREAD = 1e-5, 1e-3


class Answer(NamedTuple):
    attribution: Attribution
    kind: Kind
    route: Route


class Formula(Protocol):
    """A model's structure, for one instance and output. Each step may raise `Unreadable`."""

    def shapley_values(self) -> Answer: ...

    def shapley_values_of(self, rows: Floats) -> Floats:
        """The Shapley values of other encoded rows, all at once."""

    def lime_limit(self, bins: list[Bins], shares: Floats) -> Answer:
        """`shares` are the probabilities of the instance's bins under LIME's kernel."""


class OnlyForScore(Unreadable):
    """There is a formula for the model's score, but not for its probability."""


def distinct_rows(masker: TableMasker) -> tuple[Ints, Floats]:
    """The index of each distinct reference row, and its share of all the rows."""
    firsts, which = distinct(masker.keys(masker.table.values))
    return firsts, np.bincount(which) / len(which)


def constant_gap(
    real: Floats, ours: Floats, otherwise: str, *, is_single_precision: bool
) -> tuple[float, float]:
    """The constant that turns our outputs into the model's, and the largest rounding error left.

    Raises `Unreadable`, with the reason `otherwise`, if no constant does.
    """
    constant = float(np.median(real - ours))
    error = float(np.abs(real - ours - constant).max())
    size, levels = max(np.abs(real).max(), np.abs(ours).max()), np.unique(real)
    # One outlying row would widen the range, but not the median.
    spread = np.median(np.abs(levels - np.median(levels)))
    if is_single_precision:
        if not error <= _SINGLE_ROUNDING * size:
            raise Unreadable(otherwise)
        if error > _MOST_OF_SPREAD * np.ptp(real) + _DOUBLE_ROUNDING * size:
            raise Unreadable("it rounds its outputs by too much of what they vary")
    elif not error <= _OF_SPREAD * spread + _DOUBLE_ROUNDING * size:
        raise Unreadable(otherwise)
    return constant, error
