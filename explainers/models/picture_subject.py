"""A prediction on a picture."""

import hashlib
from functools import cached_property

from explainers.inputs.picture import data_uri
from explainers.inputs.superpixels import Superpixels
from explainers.models.base import Model
from explainers.models.mask_subject import MaskSubject


class PictureSubject(MaskSubject):
    kind = "image"
    deleting: Superpixels
    masking: Superpixels

    def __init__(self, model: Model, view: Superpixels, target: object) -> None:
        self.deleting = self.masking = view
        self.picture, self.parts = view.picture, view.parts
        self.instance = data_uri(view.picture.shown())
        self.segments = tuple(map(tuple, view.labels.tolist()))
        super().__init__(model, model.predict(view.picture.values[None].copy()), target)
        self.notes = view.picture.notes
        if view.size == 1:
            self.notes += ("The whole picture is one superpixel, so no part can stand out.",)

    def contents(self) -> bytes:
        return self._digest

    @cached_property
    def _digest(self) -> bytes:
        values = self.picture.values
        digest = hashlib.sha256(repr((values.shape, values.dtype)).encode())
        digest.update(values.tobytes() + self.masking.labels.tobytes())
        return digest.digest()
