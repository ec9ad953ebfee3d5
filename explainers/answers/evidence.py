"""What `why` works from: the methods' results, and the model if it may be asked again."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explainers.api import runner
from explainers.core.arrays import Floats, Masks
from explainers.core.capabilities import Capability
from explainers.core.conditions import written
from explainers.core.diagnostics import WeightDiagnostics
from explainers.core.errors import InputError, OutOfCalls, unknown
from explainers.core.progress import Progress, silent
from explainers.core.prose import abridged, amount, percent
from explainers.core.reasons import Mention
from explainers.core.results import Explanation, Outcome
from explainers.core.subsets import every_mask
from explainers.evaluation.knockouts import part_index
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.game.problem import Problem
from explainers.maskers.base import Masker
from explainers.maskers.sampling import indices, row_draws
from explainers.methods import method_named, titles

# Up to this many calls, a mean is taken over every combination and is exact.
_EXACT_CALLS, _EXACT_CALLS_ON_ROWS = 1 << 13, 1 << 16
_MEAN_OF_ROWS, _MEAN_OF_DRAWS = 2000, 200
_FEWEST_SAMPLES = 4
# Rendering an image costs as much as a slow model's call.
_COSTLY = 16


class Estimate(NamedTuple):
    value: float
    error: float = 0.0

    @staticmethod
    def mean_of(samples: Floats) -> "Estimate":
        return Estimate(float(samples.mean()), float(samples.std(ddof=1) / math.sqrt(len(samples))))

    def less(self, other: "Estimate") -> "Estimate":
        """The two must be independent."""
        return Estimate(self.value - other.value, math.hypot(self.error, other.error))


class Weights(NamedTuple):
    """A result's weight for each of the problem's parts. Those of a word's copies add up."""

    values: Floats
    errors: Floats
    scale: str

    def at(self, part: int) -> Estimate:
        return Estimate(float(self.values[part]), float(self.errors[part]))


class Evidence:
    """A slow model is asked nothing, unless `max_calls` allows it.

    Whatever needs more calls than are left raises `OutOfCalls`.
    """

    def __init__(
        self,
        problem: Problem[Any],
        outcomes: Mapping[str, Outcome],
        max_calls: int | None = None,
        progress: Progress = silent,
    ) -> None:
        self.problem, self.masker, self.output = problem, problem.masker, problem.output
        self.outcomes, self.parts = outcomes, part_index(problem.masker)
        self.found = {name: o.explanation for name, o in outcomes.items() if o.explanation}
        self.unit = "area" if problem.masker.segments else problem.masker.unit
        self.has_rows = problem.supports(Capability.ROWS)
        self.game = Game(problem, progress)
        self._seed = next((each.provenance.seed or 0 for each in self.found.values()), 0)
        self.seed = problem.own_seed(self._seed)
        self._cap = max_calls if max_calls is not None else 0 if problem.model.slow else math.inf
        self._runs: dict[tuple[str, str], Explanation] = {}

    # The results

    def weights(self, explanation: Explanation) -> Weights:
        assert explanation.attribution
        variances = self.parts.sums(explanation, np.square(explanation.attribution.errors))
        scale = explanation.provenance.settings.get("scale", self.output.scales[0])
        return Weights(self.parts.weights(explanation), np.sqrt(variances), scale)

    @cached_property
    def weighing(self) -> dict[str, Weights]:
        """The methods whose weights are in units of the model's output."""
        return {
            name: self.weights(each)
            for name, each in self.found.items()
            if each.attribution and not WeightDiagnostics.of(each).units
        }

    def best(self, name: str) -> Explanation:
        """A method's own run, or its reference if that is more exact."""
        found, reference = self.found[name], self.outcomes[name].reference
        if not (found.attribution and reference and reference.attribution):
            return found
        is_better = sum(reference.attribution.errors) <= sum(found.attribution.errors)
        return reference if is_better or found.diagnostics.source else found

    def settings_of(self, found: Explanation) -> Any:
        """The settings that a result records, as its method's own record."""
        method, recorded = method_named(found.method, self.masker), found.provenance.settings
        given = {name: recorded.get(name) for name in method.described_settings}
        return method.settings(**method.resolve(given))

    def run(self, name: str, **settings: object) -> Explanation:
        """A method that the comparison lacks. Only a cap on the whole problem can limit it."""
        allowance = self.problem.budget.allowance
        if self._cap < math.inf and allowance.cap is None:
            raise OutOfCalls(f"{titles()[name]} would need more model calls.")
        if (key := (name, repr(settings))) not in self._runs:
            with allowance.share(0.5):
                report = self.game.report
                self._runs[key] = runner.explain(self.problem, name, settings, self._seed, report)
        return self._runs[key]

    # Naming things

    def part_named(self, label: object) -> int:
        labels = [part.label for part in self.parts.parts]
        for names, wanted in ((labels, str(label)), (map(str.lower, labels), str(label).lower())):
            if wanted in (listed := list(names)):
                return listed.index(wanted)
        raise InputError(unknown(self.parts.unit, label, labels))

    def mention(self, part: int, *, with_value: bool = False) -> Mention:
        """A part as a sentence names it."""
        own = self.parts.parts[part]
        if self.has_rows:
            value = f" ({abridged(written(self.masker.instance[own.label]))})" if with_value else ""
            return Mention(f"{own.label}{value}", own.positions)
        if self.masker.segments:
            place = f" ({_place(self.masker.segments, part)})" if with_value else ""
            return Mention(f"area {own.label}{place}", own.positions)
        return Mention(f"“{abridged(own.label)}”", own.positions)

    def title(self, name: str) -> str:
        return titles().get(name) or f"“{name}”"

    def shown(self, output: float) -> str:
        """The model's output, as the prediction is shown."""
        if self.output.tolerance:
            return amount(output)
        is_probability = "probability" in self.output.scales
        return percent(output) if is_probability else f"a score of {amount(output)}"

    # Asking the model

    @property
    def calls_left(self) -> float:
        return min(self._cap - self.game.model_calls + 1, self.problem.budget.allowance.left)

    def require(self, calls: int) -> None:
        if calls > self.calls_left:
            raise OutOfCalls("This needs more model calls. Allow them with max_calls.")

    def affordable(self, wanted: int, calls_each: int) -> int:
        """How many samples to draw. Under a cap, half the calls are left for later questions."""
        wanted = wanted // _COSTLY if self.masker.is_costly else wanted
        self.require(_FEWEST_SAMPLES * calls_each)
        return int(max(_FEWEST_SAMPLES, min(wanted, self.calls_left / 2 / calls_each)))

    def sampled(self, masks: Masks, purpose: str, masker: Masker | None = None) -> Values:
        """The output for each mask. What replaces a hidden part depends on `purpose` and the mask's
        place in the batch alone, so two batches with one purpose are paired.
        """
        self.require(len(masks))
        if not self.has_rows:
            return self.game.evaluate(masks, masker, row_draws(self.seed, purpose, len(masks)))
        rows = self.masker.table.values
        others = rows[indices(self.seed, purpose, len(masks), len(rows))]
        return self.game.evaluate_rows(np.where(masks, self.masker.row.values, others))

    def means(self, masks: Masks) -> Values:
        """The mean output for each mask, over what may replace its hidden parts."""
        if self.has_rows:
            rows = self.masker.table.values
            spread = np.linspace(0, len(rows) - 1, self.affordable(_MEAN_OF_ROWS, len(masks)))
            others = rows[np.unique(spread.astype(np.intp))]
            values = self.game.evaluate_rows(self.masker.row.mixed_with(others, masks))
        else:
            n = self.affordable(_MEAN_OF_DRAWS, len(masks)) if self.masker.is_random else 1
            self.require(n * len(masks))
            draws = np.tile(row_draws(self.seed, "means", n), len(masks))
            values = self.game.evaluate(masks.repeat(n, axis=0), None, draws)
        return Values(*np.reshape(values, (len(values), len(masks), -1)).mean(axis=2))

    @cached_property
    def on_every_mask(self) -> Values | None:
        """The exact `means` of all the masks, if they are few."""
        n_rows, d = len(self.masker.table.values) if self.has_rows else 1, self.parts.size
        most = _EXACT_CALLS_ON_ROWS if self.has_rows else _EXACT_CALLS
        if (
            self.masker.is_random
            or n_rows > _MEAN_OF_ROWS
            or n_rows << d > min(most, self.calls_left / 2)
        ):
            return None
        return self.means(every_mask(d))


def _place(segments: tuple[tuple[int, ...], ...], part: int) -> str:
    labels = np.array(segments)
    down, across = (3 * (np.argwhere(labels == part).mean(axis=0) + 0.5) / labels.shape).astype(int)
    return f"{('top', '', 'bottom')[down]} {('left', '', 'right')[across]}".strip() or "centre"
