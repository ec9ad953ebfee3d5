"""What Anchors may write in place of a word."""

from explainers.maskers.base import Masker
from explainers.maskers.language_model import LanguageModelMasker
from explainers.maskers.replacements import same_tag_pools, similar_pools
from explainers.models.neural import language
from explainers.models.text_scorer import TextScorer

# These call a language model for every sample, which makes any classifier slow.
SLOW_SAMPLERS = ("mlm", "mlm-one-pass")
SAMPLERS = ("mask", "pos", "embedding", *SLOW_SAMPLERS)


def masker_of(scorer: TextScorer, sampler: str) -> Masker:
    def build() -> Masker:
        if sampler in SLOW_SAMPLERS:
            return LanguageModelMasker(
                scorer.text, language.masked_model(), at_once=sampler != "mlm"
            )
        corpus = scorer.need_corpus("Part-of-speech replacement")
        if sampler == "pos":
            return scorer.replacing(same_tag_pools(scorer.text, corpus))
        return scorer.replacing(*similar_pools(scorer.text, corpus, language.embedder()))

    return scorer.masker(sampler, build)
