"""An image with some superpixels highlighted, as a bitmap from which hidden ones cannot be read."""

from collections.abc import Sequence

import numpy as np

from explainers.figures.outlines import Segments
from explainers.maskers.image import data_uri, from_data_uri

_SHOWN_SIDE = 320
_DARK = 40
_DIMMED = 0.3
_LARGEST_PNG = 40_000


def spotlight(
    image: str, segments: Segments | None = None, lit: Sequence[int] = (), is_alone: bool = False
) -> str:
    """Highlight the superpixels in `lit`. The others are dimmed, or blanked if `is_alone`."""
    from skimage.segmentation import find_boundaries

    pixels = from_data_uri(image)
    if segments is not None:
        # Enlarge small images first, so that the outline stays thin.
        zoom = max(1, _SHOWN_SIDE // max(pixels.shape[:2]))
        pixels = pixels.repeat(zoom, 0).repeat(zoom, 1)
        is_lit = np.isin(segments, lit).repeat(zoom, 0).repeat(zoom, 1)
        kept = 0 if is_alone else _DIMMED
        rest = (kept * pixels + (1 - kept) * _DARK).astype(np.uint8)
        pixels = np.where(is_lit[..., None], pixels, rest)
        pixels[find_boundaries(is_lit, mode="outer")] = 255
    exact = data_uri(pixels)
    return exact if len(exact) <= _LARGEST_PNG else data_uri(pixels, "jpeg")
