"""Explanations from the package lime, read by their attributes."""

import dataclasses
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from explainers.api.outside.claims import Claim, Setup, assumed, class_at, output_fault
from explainers.core.errors import InputError
from explainers.game.bins import SHARES
from explainers.game.problem import Problem
from explainers.maskers.columns import as_categories
from explainers.maskers.table import Table

NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
# lime prints its cuts with two decimals, so they can be this far from the true ones.
PRINTED_CUT = 0.00501
_FEWER_SAMPLES = "If it was made with under 5,000 samples, pass their number as n_samples."


def read(explanation: Any, setup: Setup) -> Claim:
    mapper, is_regression = explanation.domain_mapper, explanation.mode == "regression"
    task = {"task": "regression"} if is_regression else {}
    is_text = hasattr(mapper, "indexed_string")
    make, settings = (_on_text if is_text else _on_table)(mapper, setup)
    problem, labels = make(**task), list(explanation.local_exp)
    label = 1 if is_regression else problem.output.index
    if label not in labels and setup.target is None:
        label = int(labels[0])
        problem = make(target=class_at(problem, label))
    if label not in labels:
        raise InputError(
            f"The explanation has no weights for “{setup.target}”, only for the outputs {labels}."
        )
    recorded = explanation.predicted_value if is_regression else explanation.predict_proba[label]
    defaults = {"n_samples": 5000, "bandwidth": 0.25 if is_text else 0.75}
    return Claim(
        "lime",
        "lime",
        problem,
        defaults | settings | setup.own_settings,
        {int(index): float(weight) for index, weight in explanation.local_exp[label]},
        float(explanation.intercept[label]),
        notes=assumed(setup, "lime", defaults),
        fault=output_fault(float(recorded), problem.prediction(), "it records the output"),
        hint="" if "n_samples" in setup.settings else _FEWER_SAMPLES,
    )


Reading = tuple[Callable[..., Problem[Any]], dict[str, Any]]


def _on_text(mapper: Any, setup: Setup) -> Reading:
    """lime cuts "don't" in two and tells "Great" from "great", so its own words are the parts."""
    words = mapper.indexed_string
    if words.raw != setup.text:
        raise InputError("The explanation was made for another text than the instance.")
    starts = [int(start) for start in words.string_start]
    groups = [
        [(starts[at], starts[at] + len(words.as_list[at])) for at in np.atleast_1d(positions)]
        for positions in words.positions
    ]
    fill = None if words.bow else words.mask_string
    return partial(setup.problem, units=groups, fill=fill), {}


def _on_table(mapper: Any, setup: Setup) -> Reading:
    """lime takes its bins from all the rows, and draws any number within a bin."""
    if (bins := mapper.discretized_feature_names) is None:
        raise InputError(
            "This was made with discretize_continuous=False. Its weights are slopes, for which "
            "there is no reference."
        )
    rows = setup.rows(len(bins), [name.partition("=")[0] for name in mapper.feature_names])
    frame = rows.value
    is_cut = [name != given for name, given in zip(bins, mapper.feature_names, strict=True)]
    frame = frame.astype({key: float for key, cut in zip(frame, is_cut, strict=True) if cut})
    table = Table(frame, len(frame), one_hot=False)
    columns = list(table.columns)
    for j, cut in enumerate(is_cut):
        if cut:
            columns[j] = dataclasses.replace(columns[j], is_continuous=True)
        elif columns[j].kind == "number":
            columns[j], table.values[:, j] = as_categories(frame.iloc[:, j])
    table.columns = tuple(columns)
    ends = {j: ends_of(bins[j]) for j in np.flatnonzero(is_cut).tolist()}
    for cutting, shares in SHARES.items():
        cuts = {j: np.quantile(table.present(j), shares) for j in ends}
        if all(
            np.abs(cuts[j] - end).min() < PRINTED_CUT
            for j in ends
            for end in ends[j]
            if np.isfinite(end)
        ):
            return partial(setup.on_rows, rows, table), {"bins": cutting, "estimator": "published"}
    raise InputError(
        "The explanation's bins are neither the quartiles nor the deciles of `data`. Pass the "
        "training data that LimeTabularExplainer was given."
    )


def ends_of(condition: str) -> tuple[float, float]:
    """The ends of a range that is written like "28 < age <= 37" or "age > 37"."""
    low = re.match(rf"\s*({NUMBER})\s*<", condition) or re.search(rf">\s*({NUMBER})\s*$", condition)
    high = re.search(rf"(?:<=|≤)\s*({NUMBER})\s*$", condition)
    return float(low[1]) if low else -np.inf, float(high[1]) if high else np.inf
