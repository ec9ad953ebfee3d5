"""LIME for tables, with the binning and sampling of the package lime 0.2.0.1.

Departures: "missing" is a bin of its own, and a column of whole numbers gets whole numbers.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.results import Finding
from explainers.core.settings import setting
from explainers.maskers.bins import SHARES, bins_of
from explainers.maskers.boxes import condition_of
from explainers.maskers.sampling import uniforms
from explainers.methods.base import Method
from explainers.methods.lime.surrogate import FitSettings, Samples, fit_surrogate
from explainers.methods.lime.text import LIME
from explainers.models.table_scorer import TableScorer


@dataclass(frozen=True)
class TableLimeSettings(FitSettings):
    bandwidth: float = setting(
        0.75,
        "Bandwidth",
        "The kernel's width, in units of the square root of the number of columns.",
        (0.25, 0.5, 0.75, 1.5, math.inf),
        (0.05, math.inf),
    )
    bins: str = setting("quartiles", "Bins", "Where numbers are cut.", tuple(SHARES))


def run(scorer: TableScorer, settings: TableLimeSettings, seed: int) -> Finding:
    row, n = scorer.row, settings.n_samples
    scorer.check_room(n)
    rows = np.tile(row.values, (n, 1))
    same_bin = np.ones((n, row.size), dtype=bool)
    all_bins = [bins_of(row, j, settings.bins) for j in range(row.size)]
    for j, bins in enumerate(all_bins):
        drawn, rows[1:, j] = bins.draw(uniforms(seed, f"column {j}", n - 1, 2))
        same_bin[1:, j] = drawn == bins.own
    outputs = scorer.score(rows).on(settings.scale)
    weights = np.exp(-0.5 * (~same_bin).mean(axis=1) / settings.bandwidth**2)
    finding = fit_surrogate(row.parts, Samples(same_bin, outputs, weights), settings, "column")
    labels = [
        str(condition_of(row, bins.interval)) if bins.shares[bins.own] < 1 else part.label
        for bins, part in zip(all_bins, row.parts, strict=True)
    ]
    details = {**finding.details, "labels": labels}
    return dataclasses.replace(finding, details=details, notes=finding.notes + row.notes)


TABLE_LIME: Method[Any] = dataclasses.replace(
    LIME,
    question="Which columns push the score?",
    summary=(
        "LIME draws each column afresh from the data, and notes whether it fell in the same bin as "
        "this row's value. A linear fit then says what being in each bin adds to the output."
    ),
    settings=TableLimeSettings,
    run=run,
    takes="table",
)
