"""Superpixels as SVG paths."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

Segments = tuple[tuple[int, ...], ...]

_TOLERANCE = 0.6


class Outline(NamedTuple):
    """`x` and `y` are the point deepest inside, where a number fits."""

    path: str
    x: float
    y: float


@lru_cache(maxsize=16)
def outlines(segments: Segments) -> tuple[Outline, ...]:
    from scipy import ndimage
    from skimage import measure

    labels = np.array(segments)
    found = []
    for number, box in enumerate(ndimage.find_objects(labels + 1)):
        inside = np.pad(labels[box] == number, 1)
        # Pixel centres lie at halves, and the padding has moved them by one.
        corner = np.array([box[0].start, box[1].start]) - 0.5
        rings = (
            measure.approximate_polygon(ring, _TOLERANCE if len(ring) > 20 else 0) + corner
            for ring in measure.find_contours(inside, 0.5)
        )
        path = "".join("M" + " ".join(f"{x:g},{y:g}" for y, x in ring) + "Z" for ring in rings)
        depth = ndimage.distance_transform_edt(inside)
        y, x = (np.array(np.unravel_index(depth.argmax(), depth.shape)) + corner).tolist()
        found.append(Outline(path, x, y))
    return tuple(found)
