"""What Anchors and FRED put in place of a word. The methods and their references share these."""

from explainers.maskers.base import Masker
from explainers.maskers.language_model import LanguageModelMasker
from explainers.maskers.replacements import same_tag_pools, sentiment_pools, similar_pools
from explainers.maskers.text import TextMasker
from explainers.models.neural import language

# These call a language model for every sample, which makes any classifier slow.
SLOW_SAMPLERS = ("mlm", "mlm-one-pass")
SAMPLERS = ("mask", "pos", "embedding", *SLOW_SAMPLERS)


def anchors_masker(masker: Masker, sampler: str) -> Masker:
    """The masker that perturbs the same instance in this way."""
    if sampler == "mask":
        return masker.positional
    assert isinstance(masker, TextMasker)
    text = masker.text

    def build() -> Masker:
        if sampler in SLOW_SAMPLERS:
            return LanguageModelMasker(text, language.masked_model(), at_once=sampler != "mlm")
        corpus = masker.require_corpus()
        if sampler == "pos":
            return masker.replacing(same_tag_pools(text, corpus))
        return masker.replacing(*similar_pools(text, corpus, language.embedder()))

    return masker.derived(sampler, build)


def fred_masker(masker: Masker, sampler: str, sentiment: str) -> Masker:
    if sampler == "mask":
        return masker.positional
    assert isinstance(masker, TextMasker)

    def build() -> Masker:
        return masker.replacing(sentiment_pools(masker.text, masker.require_corpus(), sentiment))

    return masker.derived(f"pos {sentiment}", build)
