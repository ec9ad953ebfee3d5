"""Explanations from the package shap, read by their attributes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from explainers.api.inputs import Native
from explainers.api.outside.claims import Claim, Setup, class_at, output_fault
from explainers.core.arrays import Floats
from explainers.core.errors import InputError
from explainers.core.prose import amount
from explainers.game.output import Values
from explainers.game.problem import Problem
from explainers.theory.tables.path_dependent import path_dependent_values

# shap keeps this many rows of a background, unless it is told otherwise.
_BACKGROUND = 100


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
    problem, weights, base, scale, fault = _output(
        partial(setup.problem, units=spans), values, bases, setup
    )
    is_owen = getattr(explanation, "hierarchical_values", None) is not None
    return Claim(
        "shap",
        "shap",
        problem,
        {"scale": scale} | setup.own_settings,
        dict(enumerate(weights[kept].tolist())),
        base,
        fault=fault,
        other_question="These are Owen values, which share the credit among groups of words first"
        if is_owen
        else "",
    )


def _on_table(explanation: Any, values: Floats, bases: Floats, setup: Setup) -> Claim:
    from sklearn.utils import shuffle

    rows = setup.rows(len(values), explanation.feature_names)
    problem, weights, base, scale, fault = _output(
        partial(setup.on_rows, rows), values, bases, setup
    )
    notes, other = [], ""
    if not fault and _is_path_dependent(problem, weights):
        other = "These are path-dependent values, which TreeExplainer gives without data"
    elif not fault:
        candidates = [problem]
        if len(rows.value) > _BACKGROUND:
            sample = Native(shuffle(rows.value, n_samples=_BACKGROUND, random_state=0), rows.forms)
            candidates.insert(0, setup.on_rows(sample, target=problem.output.target))
        means = (float(Values(*each.on_reference()).on(scale).mean()) for each in candidates)
        for candidate, mean in zip(candidates, means, strict=True):
            if abs(mean - base) <= 1e-5 * max(1.0, abs(mean)):
                if candidate is not problem:
                    notes.append(
                        f"shap kept {_BACKGROUND} of the {len(rows.value):,} reference rows, so "
                        "it is judged on those."
                    )
                problem = candidate
                break
        else:
            other = (
                f"These values start from {amount(base)}, and the mean output on `data` is "
                f"{amount(mean)}, so they have another background"
            )
    settings = {"scale": scale} | setup.own_settings
    by_part = dict(enumerate(weights.tolist()))
    return Claim("shap", "shap", problem, settings, by_part, base, None, notes, fault, other)


def _output(
    make: Callable[..., Problem[Any]], values: Floats, bases: Floats, setup: Setup
) -> tuple[Problem[Any], Floats, float, str, str]:
    """Which output the values are of, from what they add up to. The last entry says if none is."""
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
    scales = [setup.settings["scale"]] if "scale" in setup.settings else problem.output.scales

    def real(index: int, scale: str) -> float:
        return float(Values(*problem.output.values(problem.predictions, index)).on(scale)[0])

    gaps = [
        (abs(base + weights.sum() - real(index, scale)), index, weights, base, scale)
        for index, weights, base in options
        for scale in scales
    ]
    _, index, weights, base, scale = min(gaps, key=lambda each: round(each[0], 6))
    fault = output_fault(base + weights.sum(), real(index, scale), "its values add up to")
    if index != problem.output.index and setup.target is None:
        problem = make(target=class_at(problem, index))
    elif index != problem.output.index and len(problem.model.classes) == 2:
        weights, base = -weights, (scale == "probability") - base
    elif index != problem.output.index and not fault:
        raise InputError(
            f"The explanation is of “{class_at(problem, index)}”, and not of “{setup.target}”."
        )
    return problem, weights, float(base), scale, fault


def _is_path_dependent(problem: Problem[Any], weights: Floats) -> bool:
    right = path_dependent_values(problem)
    return right is not None and np.allclose(
        weights, right, rtol=0, atol=1e-4 * np.abs(right).max()
    )
