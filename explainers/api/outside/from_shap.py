"""Explanations from the package shap, read by their attributes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explainers.api.inputs import Native
from explainers.api.outside import questions
from explainers.api.outside.claims import Claim, Setup, class_at, output_fault
from explainers.core.arrays import Floats
from explainers.core.errors import InputError
from explainers.core.prose import amount
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.game.problem import Problem

# shap keeps this many rows of a background, unless it is told otherwise.
_BACKGROUND = 100
# What shap may put in a hidden token's place. The first stands for our own default.
_FILLS = (None, "...", "[MASK]", "<mask>")
_LOG_ODDS = "log-odds"


class _Reading(NamedTuple):
    """The values as those of the problem's class. `fault` says if they add up to no output."""

    problem: Problem[Any]
    weights: Floats
    base: float
    scale: str
    fault: str

    @property
    def judged_scale(self) -> str:
        return "probability" if self.scale == _LOG_ODDS else self.scale

    def starts_from(self, value: float) -> bool:
        return abs(value - self.base) <= 1e-5 * max(1.0, abs(value))


def read(explanation: Any, setup: Setup) -> Claim:
    data = explanation.data
    if np.ndim(data[0]):
        if len(data) > 1:
            raise InputError(f"This holds {len(data):,} explanations. Pass one, as in values[0].")
        explanation = explanation[0]
    if np.ndim(explanation.data) != 1:
        raise InputError("Only shap's explanations of a text or of a row can be checked.")
    values = np.asarray(explanation.values, dtype=float).reshape(len(explanation.data), -1)
    bases = np.ravel(explanation.base_values).astype(float)
    if isinstance(setup.instance, str):
        return _on_text(explanation, values, bases, setup)
    return _on_table(explanation, values, bases, setup)


def _on_text(explanation: Any, values: Floats, bases: Floats, setup: Setup) -> Claim:
    spans, kept, done = [], [], 0
    for index, token in enumerate(str(each).strip() for each in explanation.data):
        if token:
            if (start := setup.text.find(token, done)) < 0:
                raise InputError(f"The explanation's “{token}” is not in the instance's text.")
            spans.append((start, done := start + len(token)))
            kept.append(index)
    reading = _output(partial(setup.problem, units=spans), values, bases, setup)
    problem, scale, hint = reading.problem, reading.judged_scale, ""
    if not reading.fault:
        target = problem.output.target
        for fill in _FILLS:
            candidate = setup.problem(units=spans, target=target, fill=fill) if fill else problem
            nothing = Game(candidate).evaluate(np.zeros((1, len(spans)), dtype=bool))
            if reading.starts_from(float(nothing.on(scale)[0])):
                problem = candidate
                break
        else:
            hint = (
                f"They start from {amount(reading.base)}, which the model does not give with "
                "every word hidden. If shap put a token in their place, pass it as `fill`."
            )
    is_owen = not reading.fault and questions.is_owen(
        explanation, problem, scale, reading.weights, kept
    )
    return Claim(
        "shap",
        "shap",
        problem,
        {"scale": scale} | setup.own_settings,
        dict(enumerate(reading.weights[kept].tolist())),
        reading.base,
        fault=reading.fault,
        other_question=questions.OWEN if is_owen else "",
        hint=hint,
    )


def _on_table(explanation: Any, values: Floats, bases: Floats, setup: Setup) -> Claim:
    rows = setup.rows(len(values), explanation.feature_names)
    reading = _output(partial(setup.on_rows, rows), values, bases, setup, _LOG_ODDS)
    problem, weights, base, scale, fault = reading
    notes, other, hint = [], "", ""
    if not fault and questions.is_path_dependent(problem, weights):
        other = questions.PATH_DEPENDENT
    elif not fault and (background := _background(reading, rows, setup)):
        if background is not problem:
            notes.append(
                f"shap kept {_BACKGROUND} of the {len(rows.value):,} reference rows, so it is "
                "judged on those."
            )
        problem, columns = background, list(range(len(weights)))
        if questions.has_logit_link(problem, weights):
            other = questions.LOGIT_LINK
        elif questions.is_owen(explanation, problem, reading.judged_scale, weights, columns):
            other = questions.OWEN
    elif not fault:
        hint = (
            f"They start from {amount(base)}, which is not the mean output on `data`. If they were "
            "made with other reference rows, pass those."
        )
    if scale == _LOG_ODDS and not (fault or other):
        fault = "These add up to the log-odds, but are not the values of shap's logit link."
        fault = f"{fault} {hint}".strip()
    settings = {"scale": reading.judged_scale} | setup.own_settings
    by_part = dict(enumerate(weights.tolist()))
    return Claim("shap", "shap", problem, settings, by_part, base, None, notes, fault, other, hint)


def _background(reading: _Reading, rows: Native, setup: Setup) -> Problem[Any] | None:
    """The problem on the rows that the values start from: shap's sample of them, or all."""
    from sklearn.utils import shuffle

    candidates = [reading.problem]
    if len(rows.value) > _BACKGROUND:
        sample = Native(shuffle(rows.value, n_samples=_BACKGROUND, random_state=0), rows.forms)
        candidates.insert(0, setup.on_rows(sample, target=reading.problem.output.target))
    for candidate in candidates:
        outputs = Values(*candidate.on_reference())
        starts = [float(outputs.on(reading.judged_scale).mean())]
        if reading.scale != "probability":
            # A logistic model's score is its log-odds, so only the start tells them apart.
            starts.append(float(questions.log_odds(outputs.probability.mean())))
        if any(map(reading.starts_from, starts)):
            return candidate
    return None


def _output(
    make: Callable[..., Problem[Any]], values: Floats, bases: Floats, setup: Setup, *links: str
) -> _Reading:
    """Which output the values are of, from what they add up to. `links` are more scales to try."""
    problem = make()
    if values.shape[1] > 1:
        if problem.output.tolerance or values.shape[1] != len(problem.model.classes):
            raise InputError(
                f"The explanation has {values.shape[1]} outputs, and the model has not."
            )
        options = [
            (problem.output.index, values[:, problem.output.index], bases[problem.output.index])
        ]
    else:
        # One output is usually the second of two classes.
        indices = (
            [problem.output.index]
            if problem.output.tolerance
            else [1, *range(len(problem.model.classes))]
        )
        options = [(index, values[:, 0], bases[0]) for index in indices]
    scales: list[str] = [
        *problem.output.scales,
        *(links if problem.output.scales[0] == "probability" else ()),
    ]
    if "scale" in setup.settings:
        scales = [setup.settings["scale"]]

    def real(index: int, scale: str) -> float:
        outputs = Values(*problem.output.values(problem.predictions, index))
        is_link = scale == _LOG_ODDS
        return float((questions.log_odds(outputs.probability) if is_link else outputs.on(scale))[0])

    gaps = [
        (abs(base + weights.sum() - real(index, scale)), index, weights, base, scale)
        for index, weights, base in options
        for scale in scales
    ]
    _, index, weights, base, scale = min(gaps, key=lambda each: round(each[0], 4))
    fault = output_fault(base + weights.sum(), real(index, scale), "its values add up to")
    if index != problem.output.index and setup.target is None:
        problem = make(target=class_at(problem, index))
    elif index != problem.output.index and len(problem.model.classes) == 2:
        weights, base = -weights, (scale == "probability") - base
    elif index != problem.output.index and not fault:
        raise InputError(
            f"The explanation is of “{class_at(problem, index)}”, and not of “{setup.target}”."
        )
    return _Reading(problem, weights, float(base), scale, fault)
