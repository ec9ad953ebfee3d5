"""LIME's fit, which is the same for every kind of input."""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.prose import count
from explainers.core.results import Attribution, Finding, Part
from explainers.core.settings import samples_setting, scale_setting, setting
from explainers.methods import regression
from explainers.methods.lime.selection import select

# Below this many effective samples a part, the standard errors themselves are rough.
_SAMPLES_A_PART = 3


@dataclass(frozen=True)
class FitSettings:
    n_samples: int = samples_setting(5000, "How many perturbed instances are scored.")
    scale: str = scale_setting()
    ridge: float = setting(
        1.0, "Ridge", "The penalty that pulls weights to zero.", (0.0, 0.1, 1.0, 10.0), (0, 1e9)
    )
    selection: str = setting(
        "none",
        "Feature selection",
        "Refit on a few chosen parts. This moves their weights away from theory's.",
        ("none", "auto", "forward", "highest", "lasso"),
    )
    n_features: int = setting(
        10, "Parts to select", "How many parts selection keeps.", (3, 5, 6, 10, 20), (1, 1000)
    )
    estimator: str = setting(
        "published", "Estimator", "How weights are estimated from the samples.", ("published",)
    )


def fit_surrogate(
    parts: tuple[Part, ...],
    masks: Masks,
    outputs: Floats,
    weights: Floats,
    settings: FitSettings,
    noun: str,
) -> Finding:
    """The linear model of these samples, with notes on how far to trust it. `noun` names a part."""
    chosen = select(masks, outputs, weights, settings.selection, settings.n_features)
    design = masks if len(chosen) == masks.shape[1] else masks[:, chosen]
    fit = regression.fit(design, outputs, weights, settings.ridge)
    values, errors = np.zeros((2, masks.shape[1]))
    values[chosen], errors[chosen] = fit.values, fit.errors

    is_constant = outputs.min() == outputs.max()
    spread = weights @ (outputs - weights @ outputs / weights.sum()) ** 2
    effective = weights.sum() ** 2 / (weights @ weights)
    details: dict[str, object] = {
        "r_squared": 1.0
        if is_constant or not spread
        else 1 - float(fit.residuals @ fit.residuals / spread),
        "local_prediction": fit.intercept + float(fit.values.sum()),
        "effective_samples": float(effective),
    }
    if settings.selection != "none":
        details["selected"] = chosen.tolist()
    notes = []
    if is_constant:
        notes.append(
            f"Every weight is zero: the model gave the same output whichever {noun}s were changed. "
            f"It may be constant, or know none of these {noun}s."
        )
    elif effective < _SAMPLES_A_PART * len(chosen):
        notes.append(
            f"The samples count as about {effective:,.0f} for {count(len(chosen), noun)}, so "
            "the weights and their errors are rough. Use more samples or a wider bandwidth."
        )
    attribution = Attribution(tuple(values.tolist()), tuple(errors.tolist()), fit.intercept)
    return Finding(parts, "estimated", attribution, notes=tuple(notes), details=details)
