"""A small description of an image, for classifiers that train in seconds with no download."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from explainers.core.arrays import Floats
from explainers.maskers.image import Pixels, rgb_batch

SIZE = (96, 96)

_CELLS = 4
_DIRECTIONS = 12
_AT_ONCE = 64


class PictureFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Which way an image's coloured outlines run, where it is bright, and its mean colour."""

    image_size = SIZE

    def fit(self, images: Any, labels: Any = None) -> Self:
        return self

    def transform(self, images: Any) -> Floats:
        starts = range(0, len(images), _AT_ONCE)
        return np.vstack([_of(rgb_batch(images[at : at + _AT_ONCE], SIZE)) for at in starts])


def _of(pixels: Pixels) -> Floats:
    n = len(pixels)
    red, green, blue = planes = np.moveaxis(pixels, 3, 0).copy()
    darkest = np.minimum(np.minimum(red, green), blue)
    saturation = _pooled(np.maximum(np.maximum(red, green), blue) - darkest, SIZE[0] // 2)
    highlights = _pooled(np.maximum(darkest, 160) - 160, _CELLS).reshape(n, -1)
    colour = planes.reshape(3, n, -1).sum(axis=2, dtype=np.uint32).T / darkest[0].size
    return np.hstack([_outlines(saturation), highlights / 4, colour / 255])


def _pooled(planes: Pixels, side: int) -> Floats:
    step = planes.shape[1] // side
    rows = sum(planes[:, start::step].astype(np.float32) for start in range(step))
    return np.asarray(sum(np.asarray(rows)[:, :, start::step] for start in range(step)) / step**2)


def _outlines(planes: Floats) -> Floats:
    """The length of outline that faces each way, on a compressed scale."""
    across = planes[:, :, 2:] - planes[:, :, :-2]
    down = planes[:, 2:] - planes[:, :-2]
    across = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    down = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    which, rows, columns = np.nonzero(np.abs(across) + np.abs(down) > 16)
    x, y = across[which, rows, columns], down[which, rows, columns]
    direction = np.rint(np.arctan2(y, x) * _DIRECTIONS / (2 * np.pi)).astype(np.intp) % _DIRECTIONS
    lengths = np.bincount(
        which * _DIRECTIONS + direction, np.hypot(x, y), len(planes) * _DIRECTIONS
    )
    return np.asarray(np.sqrt(lengths.reshape(-1, _DIRECTIONS)) / 100)
