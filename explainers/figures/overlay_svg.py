"""An image with its superpixels outlined and tinted, as SVG."""

import base64
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from explainers.figures.blocks import Overlay, Segments
from explainers.figures.chart import AGAINST
from explainers.maskers.image import data_uri, from_data_uri

_TOLERANCE = 0.6
_LARGEST_PNG_URI = 40_000
_SHOWN_SIDE = 448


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


def overlay_source(overlay: Overlay) -> str:
    """The data URI for an `img` element."""
    if overlay.segments is None:
        return compact(overlay.image)
    return svg_uri(_svg(overlay, overlay.segments).encode())


def marked_source(segments: Segments, parts: tuple[int, ...]) -> str:
    """A data URI that is clear but for a ring around these superpixels, to lay over an image."""
    height, width = len(segments), len(segments[0])
    path, pen = "".join(outlines(segments)[part].path for part in parts), max(height, width) / 224
    rings = "".join(
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{pen * thickness:g}"/>'
        for colour, thickness in (("#000", 7), ("#ffd43b", 5))
    )
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
    return svg_uri(f'<svg {frame} stroke-linejoin="round">{rings}</svg>'.encode())


def svg_uri(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


@lru_cache(maxsize=16)
def compact(image: str) -> str:
    """The image encoded again: smaller, and free of any markup that a saved file put in it."""
    return data_uri(from_data_uri(image), "png" if len(image) < _LARGEST_PNG_URI else "jpeg")


def _svg(overlay: Overlay, segments: Segments) -> str:
    height, width, shapes = len(segments), len(segments[0]), outlines(segments)
    side = max(height, width)
    zoom, size, pen = _SHOWN_SIDE / side, side / 17, side / 224

    def line(part: int, colour: str, thickness: float, dashes: str = "none") -> str:
        return (
            f'<path d="{shapes[part].path}" fill="none" stroke="{colour}" '
            f'stroke-width="{pen * thickness:g}" stroke-dasharray="{dashes}"/>'
        )

    layers = [
        f'<path d="{shapes[part].path}" fill="{colour}" opacity="{opacity:.2f}"/>'
        for part, colour, opacity in overlay.tints
    ]
    layers += [line(part, AGAINST, 2, f"{5 * pen:g} {3 * pen:g}") for part in overlay.dashed]
    # White on black shows on any image.
    layers += [line(part, "#000", 3.5) for part in overlay.outlined]
    layers += [line(part, "#fff", 1.8) for part in overlay.outlined]
    borders = "".join(shape.path for shape in shapes)
    numbers = "".join(
        f'<text x="{np.clip(shapes[p].x, size * 0.7, width - size * 0.7):g}" '
        f'y="{np.clip(shapes[p].y, size / 2, height - size / 2) + size / 3:g}">{p + 1}</text>'
        for p in overlay.numbered
    )
    return "".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" ',
            f'width="{zoom * width:.0f}" height="{zoom * height:.0f}">',
            '<filter id="grey"><feColorMatrix type="saturate" values="0"/></filter>',
            f'<image href="{compact(overlay.image)}" width="{width}" height="{height}" ',
            'filter="url(#grey)"/>' if overlay.is_grey else "/>",
            f'<g fill-rule="evenodd" stroke-linejoin="round">{"".join(layers)}',
            f'<path d="{borders}" fill="none" stroke="#fff" opacity=".45" ',
            f'stroke-width="{1.2 / zoom:g}"/></g>',
            f'<g font-family="sans-serif" font-size="{size:g}" font-weight="bold" ',
            'text-anchor="middle" stroke-linejoin="round">',
            f'<g stroke="#000" stroke-width="{size / 4:g}">{numbers}</g>',
            f'<g fill="#fff">{numbers}</g></g></svg>',
        ]
    )
