"""LIME for text (Ribeiro, Singh and Guestrin 2016), as the package lime 0.2.0.1 defines it.

One departure: "Good" and "good" are one word here, and "don't" is not cut in two.
"""

from functools import partial
from typing import Any

import numpy as np

from explainers.core.results import Finding
from explainers.maskers.sampling import deletion_masks
from explainers.methods.base import Method
from explainers.methods.lime.estimators import LimeSettings, Sampler, fit_on
from explainers.models.mask_scorer import MaskScorer

STREAM = "deletions"


def run(scorer: MaskScorer, settings: LimeSettings, seed: int) -> Finding:
    sampler = Sampler(
        partial(deletion_masks, seed, STREAM), lambda d: np.append(np.full(d, 1 / d), 0)
    )
    return fit_on(scorer, settings, sampler)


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
    low_budget_samples=600,
)
