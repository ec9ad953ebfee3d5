"""How Anchors, MAIRE and FRED perturb an instance. The methods and their references share this."""

from typing import Any, NamedTuple

from explainers.core.arrays import Floats
from explainers.core.capabilities import Capability
from explainers.core.settings import setting
from explainers.maskers.base import Masker
from explainers.maskers.language_model import LanguageModelMasker
from explainers.maskers.replacements import (
    SPACY_TAGGER,
    TEXTBLOB_TAGGER,
    installed_tagger,
    same_tag_pools,
    sentiment_pools,
    similar_pools,
)
from explainers.maskers.text import TextMasker
from explainers.models.neural import language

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
