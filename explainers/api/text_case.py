"""A prediction on a text."""

from collections.abc import Iterable, Mapping

from explainers.api.case import Case, Given, checked_seed
from explainers.core import limits, settings
from explainers.core.errors import InputError
from explainers.core.progress import Progress, silent
from explainers.core.results import Explanation
from explainers.data.dataset import Dataset, reference_of
from explainers.maskers.corpus import Corpus
from explainers.maskers.text import Text
from explainers.maskers.word_rules import positions_named
from explainers.methods.anchors.text import try_anchor
from explainers.models.catalogue import TrainedModel, as_model
from explainers.models.text_scorer import TextScorer
from explainers.models.text_subject import TextSubject

_LONG_RUN_FACTOR = 20


class TextCase(Case[TextSubject]):
    def __init__(
        self, model: object, text: str, data: object = None, target: object = None
    ) -> None:
        if data is None and isinstance(model, TrainedModel):
            data = model.dataset
        corpus = _corpus(data)
        self.subject = TextSubject(as_model(model), Text(str(text)), corpus, target)

    def scorer(self, progress: Progress = silent) -> TextScorer:
        return TextScorer(self.subject, progress)

    def longer(self, used: Given) -> Given | None:
        if self.is_slow(used):
            return None
        n_samples = used["n_samples"]
        assert isinstance(n_samples, int)
        most = min(limits.MAX_SAMPLES, limits.MAX_MASK_CELLS // (10 * self.subject.masking.size))
        return {"n_samples": max(n_samples, min(_LONG_RUN_FACTOR * n_samples, most))}

    def try_anchor(
        self, typed: str, given: Given, seed: int = 0, progress: Progress = silent
    ) -> Explanation:
        """The precision and coverage of an anchor that somebody proposes."""
        method, chosen = self._prepare("anchors", given)
        scorer = self.scorer(progress)
        positions = positions_named(self.subject.text, typed)
        finding = try_anchor(scorer, chosen, checked_seed(seed), positions)
        return self._sign(method, finding, settings.record(chosen), seed, scorer)


def _corpus(data: object) -> Corpus | None:
    data = reference_of(data) if isinstance(data, Dataset) else data
    if data is None or isinstance(data, Corpus):
        return data
    texts = []
    if isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping):
        texts = list(data) if getattr(data, "ndim", 1) == 1 else []
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError(
            "For a text, `data` must be a data set of texts or a list of texts, "
            "with at least one text and no missing values."
        )
    return Corpus(texts)
