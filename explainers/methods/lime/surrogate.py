"""LIME's fit, which is the same for every kind of input."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import LimeDiagnostics
from explainers.core.prose import count
from explainers.core.results import Attribution, Finding, Part
from explainers.core.settings import samples_setting, scale_setting, setting
from explainers.methods import regression
from explainers.methods.lime.selection import select

# With fewer effective samples per part than this, the standard errors themselves are rough.
_SAMPLES_PER_PART = 3


@dataclass(frozen=True)
class FitSettings:
    n_samples: int = samples_setting(5000, "How many perturbed instances are evaluated.")
    scale: str = scale_setting()
    ridge: float = setting(
        1.0, "Ridge", "The penalty that pulls weights to zero.", (0.0, 0.1, 1.0, 10.0), (0, 1e9)
    )
    selection: str = setting(
        "none",
        "Feature selection",
        "Refit on a few chosen parts. This moves their weights away from what theory expects.",
        ("none", "auto", "forward", "highest", "lasso"),
    )
    n_features: int = setting(
        10, "Parts to select", "How many parts selection keeps.", (3, 5, 6, 10, 20), (1, 1000)
    )
    estimator: str = setting(
        "published", "Estimator", "How weights are estimated from the samples.", ("published",)
    )


class WeightedSamples(NamedTuple):
    """Each row stands for `copies` equal samples. `noise` is a control variate for the outputs."""

    masks: Masks
    outputs: Floats
    weights: Floats
    copies: Floats | None = None
    noise: Floats | float = 0.0

    @property
    def total_weights(self) -> Floats:
        return self.weights if self.copies is None else self.weights * self.copies


def fit_surrogate(
    parts: tuple[Part, ...], samples: WeightedSamples, settings: FitSettings, unit: str
) -> Finding:
    """The linear model of these samples, with notes on how far to trust it. `unit` names a part."""
    attribution, diagnostics = _fit(samples, settings)
    totals = samples.total_weights
    effective = float(totals.sum() ** 2 / (totals @ samples.weights))
    n_fitted = len(attribution.values if diagnostics.selected is None else diagnostics.selected)
    notes = _if_constant(samples.outputs, unit)
    if not notes and effective < _SAMPLES_PER_PART * n_fitted:
        notes = (
            f"The effective sample size is about {effective:,.0f} for {count(n_fitted, unit)}, so "
            "the weights and their errors are rough. Use more samples or a wider bandwidth.",
        )
    diagnostics |= LimeDiagnostics(effective_samples=effective)
    return Finding(parts, "estimated", attribution, notes=notes, diagnostics=diagnostics)


def fit_exactly(
    parts: tuple[Part, ...], samples: WeightedSamples, settings: FitSettings, unit: str
) -> Finding:
    """The linear model of every mask, each weighted by its probability times the kernel."""
    attribution, diagnostics = _fit(samples, settings)
    exact = dataclasses.replace(attribution, errors=(0.0,) * len(parts))
    notes = _if_constant(samples.outputs, unit)
    return Finding(parts, "exact", exact, notes=notes, diagnostics=diagnostics)


def _fit(samples: WeightedSamples, settings: FitSettings) -> tuple[Attribution, LimeDiagnostics]:
    masks, outputs, noise = samples.masks, samples.outputs, samples.noise
    targets, weights = outputs - noise, samples.total_weights
    chosen = select(masks, targets, weights, settings.selection, settings.n_features)
    design = masks if len(chosen) == masks.shape[1] else masks[:, chosen]
    fit = regression.fit(design, targets, samples.weights, settings.ridge, samples.copies)
    values, errors = np.zeros((2, masks.shape[1]))
    values[chosen], errors[chosen] = fit.values, fit.errors
    shifted = outputs - outputs[0]
    spread = weights @ (shifted - weights @ shifted / weights.sum()) ** 2
    diagnostics = LimeDiagnostics(
        r_squared=1 - float(weights @ (fit.residuals + noise) ** 2 / spread) if spread else 1.0,
        local_prediction=fit.intercept + float(fit.values.sum()),
    )
    if settings.selection != "none":
        diagnostics |= LimeDiagnostics(selected=chosen.tolist())
    return Attribution(tuple(values.tolist()), tuple(errors.tolist()), fit.intercept), diagnostics


def _if_constant(outputs: Floats, unit: str) -> tuple[str, ...]:
    if outputs.min() < outputs.max():
        return ()
    return (
        "Every weight is zero: the output was the same for every sample. The prediction may rest "
        f"on something other than these {unit}s, or on a change that no sample made.",
    )
