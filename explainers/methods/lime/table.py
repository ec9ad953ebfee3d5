"""LIME for tables, with the binning and sampling of the package lime 0.2.0.1.

It departs from the package in three ways. "Missing" is a bin of its own, a discrete column, such
as one of whole numbers, gets only values that occur in the data, and rare bins are oversampled.
"""

import math
from dataclasses import dataclass

import numpy as np

from explainers.core.diagnostics import LimeDiagnostics
from explainers.core.results import Finding
from explainers.core.settings import setting
from explainers.game.bins import SHARES, Oversampling, bins_of
from explainers.game.game import Game
from explainers.maskers.boxes import condition_of
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import TableMasker
from explainers.methods.lime.surrogate import FitSettings, WeightedSamples, fit_surrogate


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
    estimator: str = setting(
        "oversampled",
        "Estimator",
        "The oversampled one draws a rare bin more often and weighs those samples less. The "
        "published one may never draw it, and its weight is then meaningless.",
        ("oversampled", "published"),
    )


def run_on_rows(game: Game[TableMasker], settings: TableLimeSettings, seed: int) -> Finding:
    row, n = game.masker.row, settings.n_samples
    game.masker.check_sample_size(n)
    rows = np.tile(row.values, (n, 1))
    same_bin = np.ones((n, row.size), dtype=bool)
    all_bins = [bins_of(row, j, settings.bins) for j in range(row.size)]
    oversampling = Oversampling.of(all_bins, n, settings.estimator)
    for j, bins in enumerate(all_bins):
        numbers = uniforms(seed, f"column {j}", n - 1, 2)
        drawn, rows[1:, j] = bins.with_own_share(oversampling.drawn[j]).draw(numbers)
        same_bin[1:, j] = drawn == bins.own
    outputs = game.evaluate_rows(rows).on(settings.scale)
    weights = np.exp(-0.5 * (~same_bin).mean(axis=1) / settings.bandwidth**2)
    weights *= oversampling.weights(same_bin)
    samples = WeightedSamples(same_bin, outputs, weights, ridge_scales=oversampling.ridge_scales)
    finding = fit_surrogate(row.parts, samples, settings, "column")
    labels = [
        str(condition_of(row, bins.interval)) if bins.shares[bins.own] < 1 else part.label
        for bins, part in zip(all_bins, row.parts, strict=True)
    ]
    return finding.with_more(LimeDiagnostics(labels=labels), *row.notes)
