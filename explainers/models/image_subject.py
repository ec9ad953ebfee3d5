"""A prediction on an image."""

import hashlib
from functools import cached_property

from explainers.maskers.image import data_uri
from explainers.maskers.superpixels import ImageMasker
from explainers.models.base import Model
from explainers.models.mask_subject import MaskSubject


class ImageSubject(MaskSubject):
    kind = "image"
    deleting: ImageMasker
    masking: ImageMasker

    def __init__(self, model: Model, masker: ImageMasker, target: object) -> None:
        self.deleting = self.masking = masker
        self.image, self.parts = masker.image, masker.parts
        self.instance = data_uri(masker.image.shown())
        self.segments = tuple(map(tuple, masker.labels.tolist()))
        super().__init__(model, model.predict(masker.image.values[None].copy()), target)
        self.notes = masker.image.notes
        if masker.size == 1:
            self.notes += ("The whole image is one superpixel, so no part can stand out.",)

    def contents(self) -> bytes:
        return self._digest

    @cached_property
    def _digest(self) -> bytes:
        values = self.image.values
        digest = hashlib.sha256(repr((values.shape, values.dtype)).encode())
        digest.update(values.tobytes() + self.masking.labels.tobytes())
        return digest.digest()
