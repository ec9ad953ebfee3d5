"""LIME for text (Ribeiro, Singh and Guestrin 2016), as the package lime 0.2.0.1 defines it.

One departure: "Good" and "good" are one word here, and "don't" is not cut in two.
"""

import math
from dataclasses import dataclass

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats, Masks
from explainers.core.errors import InputError
from explainers.core.prose import count
from explainers.core.results import Attribution, Finding
from explainers.core.settings import samples_setting, scale_setting, setting
from explainers.inputs.masks import deletion_masks
from explainers.methods import regression
from explainers.methods.base import Method
from explainers.methods.lime.selection import select
from explainers.models.scorer import Scorer

# Below this many effective samples a word, the standard errors themselves are rough.
_SAMPLES_A_WORD = 3


@dataclass(frozen=True)
class LimeSettings:
    n_samples: int = samples_setting(5000, "How many texts with words deleted are scored.")
    scale: str = scale_setting()
    bandwidth: float = setting(
        0.25,
        "Bandwidth",
        "How far from the instance a sample still counts. The package lime's kernel_width is "
        "100 times this.",
        (0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 1.0, math.inf),
        (0.005, math.inf),
    )
    ridge: float = setting(
        1.0, "Ridge", "The penalty that pulls weights to zero.", (0.0, 0.1, 1.0, 10.0), (0, 1e9)
    )
    selection: str = setting(
        "none",
        "Feature selection",
        "Refit on a few chosen words. This moves their weights away from theory's.",
        ("none", "auto", "forward", "highest", "lasso"),
    )
    n_features: int = setting(
        10, "Words to select", "How many words selection keeps.", (3, 5, 6, 10, 20), (1, 1000)
    )
    estimator: str = setting(
        "published", "Estimator", "How weights are estimated from the samples.", ("published",)
    )


def run(scorer: Scorer, settings: LimeSettings, seed: int) -> Finding:
    view = scorer.deleting
    if view.size == 1:
        return _single_word(scorer, settings)
    if view.size > limits.MAX_REGRESSION_PARTS:
        raise InputError(
            f"LIME takes up to {limits.MAX_REGRESSION_PARTS:,} distinct words, "
            f"and this text has {view.size:,}."
        )
    masks = np.ones((settings.n_samples, view.size), dtype=bool)
    masks[1:] = deletion_masks(seed, "deletions", settings.n_samples - 1, view.size)
    outputs = scorer.score(view, masks).on(settings.scale)
    attribution, details, notes = fit_surrogate(masks, outputs, settings)
    return Finding(view.parts, "estimated", attribution, notes=notes, details=details)


def kernel(masks: Masks, bandwidth: float) -> Floats:
    """Each sample's weight, from its cosine distance to the row of all ones."""
    size = masks.shape[1]
    distances = 1 - np.sqrt(np.arange(size + 1) / size)
    n_kept = np.einsum("ij->i", masks.view(np.uint8), dtype=np.intp)
    return np.asarray(np.exp(-0.5 * (distances / bandwidth) ** 2)[n_kept])


def fit_surrogate(
    masks: Masks, outputs: Floats, settings: LimeSettings
) -> tuple[Attribution, dict[str, object], tuple[str, ...]]:
    """The linear model of these samples, its own figures, and notes on how far to trust it."""
    weights = kernel(masks, settings.bandwidth)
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
            "Every weight is zero: the model gave the same output whichever words were deleted. "
            "It is constant, or knows none of these words."
        )
    elif effective < _SAMPLES_A_WORD * len(chosen):
        notes.append(
            f"The samples count as about {effective:,.0f} for {count(len(chosen), 'word')}, so "
            "the weights and their errors are rough. Use more samples or a wider bandwidth."
        )
    attribution = Attribution(tuple(values.tolist()), tuple(errors.tolist()), fit.intercept)
    return attribution, details, tuple(notes)


def _single_word(scorer: Scorer, settings: LimeSettings) -> Finding:
    """Only two texts exist, so there is nothing to sample."""
    both = np.array([[True], [False]])
    whole, empty = scorer.score(scorer.deleting, both).on(settings.scale).tolist()
    note = "With one distinct word, its weight is exactly the output with it less that without."
    if whole == empty:
        note = "The weight is zero: the model gives the same output with and without this word."
    attribution = Attribution((whole - empty,), (0.0,), empty)
    return Finding(scorer.deleting.parts, "exact", attribution, notes=(note,))


LIME = Method(
    name="lime",
    title="LIME",
    question="Which words push the score?",
    summary=(
        "LIME deletes random sets of words, asks the model about each shortened text, and fits a "
        "linear model to the answers. Texts close to the original count most. A word's weight is "
        "its slope in that fit."
    ),
    formula=(
        r"\min_\beta \sum_i \pi_i \big(f(x_i) - \beta_0 - \beta \cdot z_i\big)^2"
        r" + r \lVert\beta\rVert^2"
    ),
    citation="Ribeiro, Singh and Guestrin (2016), “Why Should I Trust You?”",
    settings=LimeSettings,
    run=run,
)
