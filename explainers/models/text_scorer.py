"""Scoring masks of a text, whose words can also be replaced by others."""

from collections.abc import Callable

from explainers.core.errors import InputError
from explainers.core.progress import Progress, silent
from explainers.maskers.base import Masker
from explainers.maskers.corpus import Corpus
from explainers.maskers.text import Pools, TextMasker
from explainers.models.mask_scorer import MaskScorer
from explainers.models.text_subject import TextSubject


class TextScorer(MaskScorer):
    deleting: TextMasker
    masking: TextMasker

    def __init__(self, subject: TextSubject, progress: Progress = silent) -> None:
        super().__init__(subject, progress)
        self.text = subject.text
        self._maskers = subject.maskers

    def masker(self, sampler: str, build: Callable[[], Masker]) -> Masker:
        """The sampler's view. It is built once, so that later runs find its rows scored."""
        if sampler not in self._maskers:
            self._maskers[sampler] = build()
        return self._maskers[sampler]

    def replacing(self, pools: Pools, weights: list[list[float]] | None = None) -> TextMasker:
        """A view that writes words of these pools, one pool a position, in place of the mask."""
        filler = self.masking.filler
        return TextMasker(self.text, by_word=False, filler=filler, pools=pools, weights=weights)

    def need_corpus(self, purpose: str) -> Corpus:
        if self.corpus is None:
            raise InputError(f"{purpose} needs a corpus to draw words from: pass texts as `data`.")
        return self.corpus
