"""A prediction on an image."""

from explainers.api.case import Case, Given
from explainers.core.progress import Progress, silent
from explainers.maskers.image import prepare
from explainers.maskers.superpixels import GIVEN, ImageMasker
from explainers.models.catalogue import as_model
from explainers.models.image_subject import ImageSubject
from explainers.models.mask_scorer import MaskScorer

# The settings that all methods share, so that their results line up.
SHARED = ("segments", "fill")

_LONG_RUN_FACTOR = 20


class ImageCase(Case[ImageSubject]):
    def __init__(
        self,
        model: object,
        image: object,
        data: object = None,
        target: object = None,
        segments: object = None,
        fill: object = None,
    ) -> None:
        """No method needs `data` for an image."""
        adapted = as_model(model)
        masker = ImageMasker(prepare(image, adapted.image_size), segments, fill)
        self.subject = ImageSubject(adapted, masker, target)
        self.shared = {"segments": str(masker.cut or GIVEN), "fill": masker.fill}

    def scorer(self, progress: Progress = silent) -> MaskScorer:
        return MaskScorer(self.subject, progress)

    def longer(self, used: Given) -> Given | None:
        n_samples = used["n_samples"]
        assert isinstance(n_samples, int)
        return None if self.subject.model.slow else {"n_samples": _LONG_RUN_FACTOR * n_samples}
