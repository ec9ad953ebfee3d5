"""The settings of Anchors."""

from dataclasses import dataclass

from explainers.core.capabilities import Capability
from explainers.core.settings import (
    conditions_setting,
    perturb_probability_setting,
    samples_setting,
    setting,
    threshold_setting,
)
from explainers.game.samplers import SAMPLERS, tagger_setting


@dataclass(frozen=True)
class SearchSettings:
    threshold: float = threshold_setting()
    search: str = setting(
        "certified",
        "Search",
        "The certified search tests the threshold on fresh samples. The published one is the "
        "paper's KL-LUCB beam search.",
        ("certified", "published"),
    )
    n_samples: int = samples_setting(10_000, "The most fresh samples spent on one certificate.")
    max_conditions: int = conditions_setting(0, "conditions")
    beam: int = setting(
        1, "Beam", "How many anchors the published search keeps at each length.", (1, 2, 4), (1, 20)
    )


@dataclass(frozen=True)
class AnchorsSettings(SearchSettings):
    max_conditions: int = conditions_setting(0, "{unit}s")
    perturb_probability: float = perturb_probability_setting()
    sampler: str = setting(
        "mask",
        "Replacement",
        "What replaces a word: a token that the model does not know, a word with the same part "
        "of speech, a similar word, or a language model's proposal.",
        SAMPLERS,
        requires=Capability.WORDS,
    )
    tagger: str = tagger_setting()
