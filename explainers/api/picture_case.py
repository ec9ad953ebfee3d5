"""A prediction on a picture."""

from explainers.api.case import Case, Given
from explainers.core.progress import Progress, silent
from explainers.inputs.picture import prepare
from explainers.inputs.superpixels import GIVEN, Superpixels
from explainers.models.catalogue import as_model
from explainers.models.mask_scorer import MaskScorer
from explainers.models.picture_subject import PictureSubject

# The settings that all methods share, so that their results line up.
SHARED = ("segments", "fill")

_LONG_RUN_FACTOR = 20


class PictureCase(Case[PictureSubject]):
    def __init__(
        self,
        model: object,
        picture: object,
        data: object = None,
        target: object = None,
        segments: object = None,
        fill: object = None,
    ) -> None:
        """No method needs `data` for a picture."""
        adapted = as_model(model)
        view = Superpixels(prepare(picture, adapted.picture_size), segments, fill)
        self.subject = PictureSubject(adapted, view, target)
        self.shared = {"segments": str(view.cut or GIVEN), "fill": view.fill}

    def scorer(self, progress: Progress = silent) -> MaskScorer:
        return MaskScorer(self.subject, progress)

    def longer(self, used: Given) -> Given | None:
        n_samples = used["n_samples"]
        assert isinstance(n_samples, int)
        return None if self.subject.model.slow else {"n_samples": _LONG_RUN_FACTOR * n_samples}
