"""The methods on an image: the same searches as on a text, over superpixels."""

import dataclasses
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.results import Finding
from explainers.core.settings import conditions_setting, samples_setting, setting
from explainers.maskers.sampling import bernoulli_masks
from explainers.methods import fred, shap
from explainers.methods.anchors import text as anchors
from explainers.methods.base import Method
from explainers.methods.lime import estimators
from explainers.methods.lime import text as lime
from explainers.methods.low_budget import SHARED_STREAM
from explainers.methods.maire import text as maire
from explainers.models.mask_scorer import MaskScorer


@dataclass(frozen=True)
class LimeSettings(estimators.LimeSettings):
    n_samples: int = samples_setting(lime.LIME.low_budget_samples, "How many images are scored.")


@dataclass(frozen=True)
class AnchorsSettings(anchors.SearchSettings):
    n_samples: int = samples_setting(
        anchors.ANCHORS.low_budget_samples, "The most fresh samples spent on one certificate."
    )
    max_conditions: int = conditions_setting(0, "superpixels")


@dataclass(frozen=True)
class FredSettings(fred.SearchSettings):
    n_samples: int = samples_setting(
        fred.FRED.low_budget_samples, "How many images the search shares."
    )
    max_size: int = setting(
        10, "Most superpixels", "The largest subset allowed.", (1, 3, 5, 10, 20), (1, 100)
    )
    n_counterfactuals: int = setting(
        1, "Counterfactuals", "How many to look for.", (0, 1, 3, 5), (0, 20)
    )


@dataclass(frozen=True)
class MaireSettings(maire.TextMaireSettings):
    max_conditions: int = conditions_setting(0, "superpixels")
    n_samples: int = samples_setting(
        maire.MAIRE.low_budget_samples, "How many unseen samples measure the rule."
    )


@dataclass(frozen=True)
class ShapSettings(shap.ShapSettings):
    n_samples: int = samples_setting(
        shap.SHAP.low_budget_samples,
        "How many coalitions are scored. All are, if they are at most twice as many.",
    )


def _lime(scorer: MaskScorer, settings: LimeSettings, seed: int) -> Finding:
    """Unlike words, superpixels are hidden by a fair coin each."""
    sampler = estimators.Sampler(partial(bernoulli_masks, seed, SHARED_STREAM), _binomial)
    return estimators.fit_on(scorer, settings, sampler)


def _binomial(n_parts: int) -> Floats:
    return np.array([math.comb(n_parts, kept) / 2**n_parts for kept in range(n_parts + 1)])


def _anchors(scorer: MaskScorer, settings: AnchorsSettings, seed: int) -> Finding:
    return anchors.search(scorer, scorer.masking, settings, seed)


def _fred(scorer: MaskScorer, settings: FredSettings, seed: int) -> Finding:
    return fred.search(scorer, scorer.masking, settings, seed)


def _on_images(method: Method[Any], **changes: Any) -> Method[Any]:
    question = method.question.replace("words", "superpixels")
    return dataclasses.replace(method, takes="image", question=question, **changes)


IMAGE_METHODS = [
    _on_images(
        lime.LIME,
        summary="LIME hides each superpixel half the time, asks the model about each such image, "
        "and fits a linear model to the answers. Images close to the original count most. A "
        "superpixel's weight is its slope in that fit.",
        settings=LimeSettings,
        run=_lime,
    ),
    _on_images(
        anchors.ANCHORS,
        summary="An anchor is a set of superpixels that, left visible, keeps the prediction when "
        "each other one is hidden half the time. Its precision is how often the prediction "
        "survives. The smallest one is wanted.",
        settings=AnchorsSettings,
        run=_anchors,
    ),
    _on_images(
        fred.FRED,
        summary="FRED hides each superpixel half the time. The drop of a set of superpixels is how "
        "far the mean output falls when all of them are hidden. It returns each one's drop, the "
        "smallest set whose drop is large enough, and a nearby image that gets another class.",
        settings=FredSettings,
        run=_fred,
    ),
    _on_images(
        maire.MAIRE,
        summary="MAIRE starts from the rule that every superpixel stays, and drops those that cost "
        "least precision until no more can go. The order of dropping colours the heat map. It asks "
        "Anchors' question from the other end.",
        settings=MaireSettings,
    ),
    _on_images(
        shap.SHAP,
        summary="A superpixel's Shapley value is what it adds to the output, on average over every "
        "order in which the image could be uncovered. The values sum to the output less that of "
        "the wholly hidden image.",
        settings=ShapSettings,
    ),
]
