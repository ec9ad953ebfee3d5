"""An outside explanation, once it is known which question it answers and on which parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from explainers.api.inputs import Native, frame_of, native
from explainers.api.problems import PROBLEM_SETTINGS, make_problem
from explainers.core.errors import InputError
from explainers.core.prose import amount
from explainers.game.problem import Problem
from explainers.maskers.boxes import Box
from explainers.maskers.table import Table
from explainers.models.catalogue import TrainedModel


@dataclass(frozen=True)
class Setup:
    """The arguments of `check`."""

    model: object
    instance: Any
    data: object
    target: object
    settings: Mapping[str, Any]

    def problem(
        self, *, data: object = None, target: object = None, **settings: Any
    ) -> Problem[Any]:
        """The caller's own target and settings come before these."""
        given = {**settings, **self.settings}
        if data is not None:
            given.pop("feature_names", None)
        target = target if self.target is None else self.target
        return make_problem(
            self.model, self.instance, self.data if data is None else data, target, given
        )

    @property
    def own_settings(self) -> dict[str, Any]:
        return {
            name: value for name, value in self.settings.items() if name not in PROBLEM_SETTINGS
        }

    @property
    def text(self) -> str:
        if not isinstance(self.instance, str):
            raise InputError("This explanation is of a text, and the instance is not one.")
        return self.instance

    def rows(self, width: int, names: Sequence[Any] | None = None) -> Native:
        """The reference rows as a DataFrame. An array gets the explanation's own `names`."""
        data = self.data
        if data is None and isinstance(self.model, TrainedModel):
            data = self.model.dataset
        if data is None or isinstance(self.instance, str):
            raise InputError(
                "This explanation is of a row, and does not record the rows behind it. Pass the "
                "row, and as `data` the rows that its explainer was given."
            )
        is_array = isinstance(values := native(data).value, np.ndarray)
        fits = is_array and names is not None and len(set(names)) == values.shape[-1]
        rows = frame_of(data, self.settings.get("feature_names", names if fits else None))
        if rows.value.shape[1] != width:
            raise InputError(
                f"The explanation has {width} columns, and the data {rows.value.shape[1]}."
            )
        return rows

    def on_rows(self, rows: Native, table: Table | None = None, **more: Any) -> Problem[Any]:
        """With every column as a part of its own, as other packages have it."""
        table = table or Table(rows.value, one_hot=False)
        return self.problem(data=Native(table, rows.forms), text_columns=[], one_hot=False, **more)


class ClaimedRule(NamedTuple):
    """A table's rule is a `box`. `precision` is what its author reports, if anything."""

    positions: Sequence[int] = ()
    box: Box | None = None
    conditions: Sequence[str] = ()
    precision: float | None = None


@dataclass(frozen=True)
class Claim:
    """`weights` are by the index of their part, and may leave parts out.

    `fault` says how it contradicts the model, whatever its weights. `other_question` names the
    question that it was computed to answer instead. `hint` is what to try if it differs, and
    `notes` say what had to be assumed. With `is_bare`, it does not record its class or its scale.
    """

    source: str
    method: str
    problem: Problem[Any]
    settings: Mapping[str, Any]
    weights: Mapping[int, float] = field(default_factory=dict)
    intercept: float = 0.0
    rule: ClaimedRule | None = None
    notes: Sequence[str] = ()
    fault: str = ""
    other_question: str = ""
    hint: str = ""
    is_bare: bool = False


def assumed(setup: Setup, source: str, defaults: Mapping[str, object]) -> list[str]:
    """A note on the settings that the object does not record, and the caller did not give."""
    missing = [
        f"{name}={value!r}" for name, value in defaults.items() if name not in setup.settings
    ]
    if not missing:
        return []
    return [
        f"{source} does not record all its settings. If it was not run with {', '.join(missing)}, "
        "pass its own."
    ]


def output_fault(recorded: float, real: float, what: str) -> str:
    if abs(recorded - real) <= 1e-3 * max(1.0, abs(real)):
        return ""
    return (
        f"This was not made for this model and instance: {what} {amount(recorded)}, and the model "
        f"gives {amount(real)}."
    )


def class_at(problem: Problem[Any], index: int) -> object:
    """The target that stands at this place among the model's outputs."""
    if problem.output.tolerance:
        return None
    if not 0 <= index < len(problem.model.classes):
        raise InputError(f"The explanation is of output {index}, which the model does not have.")
    return problem.model.classes[index]
