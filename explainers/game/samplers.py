"""What each method draws its masks from. The methods and their references share these."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Bits, Floats, Masks
from explainers.core.capabilities import Capability
from explainers.core.settings import setting
from explainers.maskers.base import Masker
from explainers.maskers.replacements import (
    SPACY_TAGGER,
    TEXTBLOB_TAGGER,
    LanguageModelMasker,
    installed_tagger,
    same_tag_pools,
    sentiment_pools,
    similar_pools,
)
from explainers.maskers.sampling import bernoulli_masks, deletion_masks, row_draws
from explainers.maskers.text import TextMasker
from explainers.models.neural import language

# The distributions that LIME draws masks from.

# LIME on images, FRED and the low-budget rule searches all draw from this stream of Bernoulli
# masks, so that they share their model calls.
SHARED_STREAM = "perturbations"


@dataclass(frozen=True)
class Sampler:
    """A distribution under which all masks that keep the same number of parts are equally likely.

    `draw` takes a seed, a stream's name, and the numbers of masks and of parts. Given the number
    of parts, `size_probabilities` gives the probability of keeping 0, 1, 2, ... of them. LIME
    draws from `stream`.
    """

    draw: Callable[[int, str, int, int], Masks]
    size_probabilities: Callable[[int], Floats]
    stream: str


def _uniform_sizes(n_parts: int) -> Floats:
    return np.append(np.full(n_parts, 1 / n_parts), 0.0)


def _binomial_sizes(n_parts: int) -> Floats:
    return np.array([math.comb(n_parts, kept) / 2**n_parts for kept in range(n_parts + 1)])


# Every number of deletions from one to all is equally likely.
DELETIONS = Sampler(deletion_masks, _uniform_sizes, "deletions")
# Each part is hidden independently, with probability 1/2.
BERNOULLI = Sampler(bernoulli_masks, _binomial_sizes, SHARED_STREAM)


def lime_sampler(masker: Masker) -> Sampler:
    """The sampler that the package lime uses for these parts."""
    return DELETIONS if Capability.TOKENS in masker.capabilities else BERNOULLI


def draws_for(masker: Masker, seed: int, purpose: str, n: int) -> Bits | None:
    """What picks one input for each of n masks, if a mask stands for several."""
    return row_draws(seed, purpose, n) if masker.is_random else None


# How Anchors, MAIRE and FRED perturb an instance.

# These call a language model for every sample, which makes any classifier slow.
SLOW_SAMPLERS = ("mlm", "mlm-one-pass")
_TAGGING_SAMPLERS = ("pos", "embedding")
SAMPLERS = ("mask", *_TAGGING_SAMPLERS, *SLOW_SAMPLERS)


def tagger_setting() -> str:
    return setting(
        "auto",
        "Tagger",
        "What finds the parts of speech, for replacements that keep them. Auto is spaCy's model "
        "if it is installed, and otherwise TextBlob. A result records the one that was used.",
        ("auto", SPACY_TAGGER, TEXTBLOB_TAGGER),
        requires=Capability.WORDS,
    )


def with_tagger_named(values: dict[str, Any]) -> dict[str, Any]:
    """The settings, with "auto" replaced by the tagger that runs, since results depend on it."""
    if values.get("sampler") in _TAGGING_SAMPLERS and values.get("tagger") == "auto":
        return values | {"tagger": installed_tagger()}
    return values


class Perturbation(NamedTuple):
    """A sample keeps each free part independently with probability `keep`, and hides the rest.

    `keep` is one number, except with a language model, which has one for each part.
    """

    masker: Masker
    keep: float | Floats


def perturbation_of(masker: Masker, method: str, settings: Any) -> Perturbation:
    """What "anchors", "maire" or "fred" samples from, given its settings and a problem's masker."""
    if method == "anchors":
        masker = anchors_masker(masker, settings.sampler, settings.tagger)
    elif method == "fred":
        masker = _fred_masker(masker, settings.sampler, settings.sentiment, settings.tagger)
    return Perturbation(masker, masker.keep_probability(settings.perturb_probability))


def anchors_masker(masker: Masker, sampler: str, tagger: str = TEXTBLOB_TAGGER) -> Masker:
    """A masker of the same instance, which replaces words as this sampler does."""
    if sampler == "mask":
        return masker.positional
    assert isinstance(masker, TextMasker)
    text = masker.text

    def build() -> Masker:
        if sampler in SLOW_SAMPLERS:
            return LanguageModelMasker(text, language.masked_model(), at_once=sampler != "mlm")
        corpus = masker.require_corpus()
        if sampler == "pos":
            return masker.replacing(same_tag_pools(text, corpus, tagger))
        return masker.replacing(*similar_pools(text, corpus, language.embedder(), tagger))

    return masker.derived(f"{sampler} {tagger}", build)


def _fred_masker(masker: Masker, sampler: str, sentiment: str, tagger: str) -> Masker:
    if sampler == "mask":
        return masker.positional
    assert isinstance(masker, TextMasker)

    def build() -> Masker:
        return masker.replacing(
            sentiment_pools(masker.text, masker.require_corpus(), sentiment, tagger)
        )

    return masker.derived(f"pos {sentiment} {tagger}", build)
