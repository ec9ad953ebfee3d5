"""LIME for text (Ribeiro, Singh and Guestrin 2016), as the package lime 0.2.0.1 defines it.

One departure: "Good" and "good" are one word here, and "don't" is not cut in two.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Floats, Masks
from explainers.core.errors import InputError
from explainers.core.results import Attribution, Finding
from explainers.core.settings import setting
from explainers.inputs.masks import deletion_masks, n_kept
from explainers.methods.base import Method
from explainers.methods.lime.surrogate import FitSettings, fit_surrogate
from explainers.models.mask_scorer import MaskScorer

STREAM = "deletions"


@dataclass(frozen=True)
class LimeSettings(FitSettings):
    bandwidth: float = setting(
        0.25,
        "Bandwidth",
        "How far from the instance a sample still counts. The package lime's kernel_width is "
        "100 times this.",
        (0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 1.0, math.inf),
        (0.005, math.inf),
    )


def run(scorer: MaskScorer, settings: LimeSettings, seed: int) -> Finding:
    return fit_on(scorer, settings, lambda n, size: deletion_masks(seed, STREAM, n, size))


def fit_on(
    scorer: MaskScorer, settings: LimeSettings, draw: Callable[[int, int], Masks]
) -> Finding:
    """`draw` gives so many masks of so many parts. The instance itself comes before them."""
    view = scorer.deleting
    if view.size == 1:
        return _single_part(scorer, settings)
    if view.size > limits.MAX_REGRESSION_PARTS:
        raise InputError(
            f"LIME takes up to {limits.MAX_REGRESSION_PARTS:,} distinct words, "
            f"and this text has {view.size:,}."
        )
    masks = with_instance(draw(settings.n_samples - 1, view.size))
    outputs = scorer.score(view, masks).on(settings.scale)
    return fit_surrogate(
        view.parts, masks, outputs, kernel(masks, settings.bandwidth), settings, view.noun
    )


def with_instance(masks: Masks) -> Masks:
    return np.vstack([np.ones(masks.shape[1], dtype=bool), masks])


def kernel(masks: Masks, bandwidth: float) -> Floats:
    """Each sample's weight, from its cosine distance to the row of all ones."""
    size = masks.shape[1]
    distances = 1 - np.sqrt(np.arange(size + 1) / size)
    return np.asarray(np.exp(-0.5 * (distances / bandwidth) ** 2).take(n_kept(masks)))


def _single_part(scorer: MaskScorer, settings: LimeSettings) -> Finding:
    """Only two inputs exist, so there is nothing to sample."""
    both, noun = np.array([[True], [False]]), scorer.deleting.noun
    whole, empty = scorer.score(scorer.deleting, both).on(settings.scale).tolist()
    note = f"With one distinct {noun}, its weight is exactly the output with it less that without."
    if whole == empty:
        note = f"The weight is zero: the model gives the same output with and without this {noun}."
    attribution = Attribution((whole - empty,), (0.0,), empty)
    return Finding(scorer.deleting.parts, "exact", attribution, notes=(note,))


LIME: Method[Any] = Method(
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
    few_samples=600,
)
