"""Explanations drawn on their image. Each is one SVG, which HTML takes as an image."""

import base64
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from html import escape

import numpy as np

from explainers.core.results import Explanation
from explainers.figures.chart import AGAINST, FOR, hue
from explainers.figures.markup import div, small
from explainers.figures.outlines import Segments, outlines
from explainers.maskers.image import data_uri, from_data_uri

_SMALL_URI = 40_000
_MOST_NUMBERS = 12
_TELLING = 0.15
_STRONGEST_TINT = 0.8
_SHOWN_SIDE = 448


def weights_svg(
    image: str, found: Explanation, outlined: Collection[int] = (), largest: float = 0
) -> str:
    """Superpixels tinted by their weight. Those that speak against the class are dashed too.

    The deepest tint is that of the largest weight, or of `largest` if that is more.
    """
    assert found.attribution
    assert found.segments
    values = np.array(found.attribution.values)
    shares = values / (max(np.abs(values).max(), largest) or 1)
    telling = [p for p in np.argsort(-np.abs(shares)).tolist() if abs(shares[p]) > _TELLING]
    layers = [
        *(_fill(found.segments, p, hue(s), _STRONGEST_TINT * abs(s)) for p, s in enumerate(shares)),
        *(_line(found.segments, p, AGAINST, 2, "5 3") for p in telling if shares[p] < 0),
        *_outlined(found.segments, outlined),
    ]
    return _svg(image, found.segments, layers, [*outlined, *telling], is_faded=True)


def kept_svg(image: str, segments: Segments, kept: Sequence[int]) -> str:
    """The kept superpixels as they are, and the others under a veil."""
    veiled = (part for part in range(len(outlines(segments))) if part not in kept)
    layers = [*(_fill(segments, part, "#777", 0.85) for part in veiled), *_outlined(segments, kept)]
    return _svg(image, segments, layers, kept)


def ranking_svg(image: str, segments: Segments, ranking: Sequence[int], n_kept: int) -> str:
    """The later a superpixel was eliminated, the deeper its tint. Those that stayed stand out."""
    depths = _STRONGEST_TINT * np.linspace(1, 0, len(ranking)) ** 2
    depths[n_kept:] *= 0.55
    layers = [_fill(segments, part, FOR, d) for part, d in zip(ranking, depths, strict=True)]
    return _svg(image, segments, layers, ranking[:5], is_faded=True)


def numbered_svg(image: str, segments: Segments) -> str:
    parts = range(len(outlines(segments)))
    return _svg(image, segments, [], parts, most_numbers=len(parts))


def img(source: str, alt: str, caption: str = "") -> str:
    """An SVG, or an image's data URI, as an element."""
    if source.startswith("<svg"):
        source = f"data:image/svg+xml;base64,{base64.b64encode(source.encode()).decode()}"
    else:
        source = compact(source)
    element = f'<img src="{source}" alt="{escape(alt)}">'
    return div("image", element, small(caption) * bool(caption))


@lru_cache(maxsize=16)
def compact(image: str) -> str:
    """The image encoded afresh, which also keeps a saved file from smuggling markup in."""
    return data_uri(from_data_uri(image), "png" if len(image) < _SMALL_URI else "jpeg")


def _svg(
    image: str,
    segments: Segments,
    layers: Iterable[str],
    numbered: Iterable[int],
    *,
    is_faded: bool = False,
    most_numbers: int = _MOST_NUMBERS,
) -> str:
    """A faded image has no colours of its own to be mistaken for the tints."""
    height, width, shapes = len(segments), len(segments[0]), outlines(segments)
    zoom, size = _SHOWN_SIDE / max(height, width), max(height, width) / 17
    fade = '<filter id="fade"><feColorMatrix type="saturate" values="0"/></filter>'
    borders = "".join(shape.path for shape in shapes)
    numbers = (
        f'<text x="{np.clip(shapes[p].x, size * 0.7, width - size * 0.7):g}" '
        f'y="{np.clip(shapes[p].y, size / 2, height - size / 2) + size / 3:g}">{p + 1}</text>'
        for p in list(dict.fromkeys(numbered))[:most_numbers]
    )
    written = "".join(numbers)
    return "".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" ',
            f'width="{zoom * width:.0f}" height="{zoom * height:.0f}">{fade}',
            f'<image href="{compact(image)}" width="{width}" height="{height}" ',
            'filter="url(#fade)"/>' if is_faded else "/>",
            f'<g fill-rule="evenodd" stroke-linejoin="round">{"".join(layers)}',
            f'<path d="{borders}" fill="none" stroke="#fff" opacity=".45" ',
            f'stroke-width="{1.2 / zoom:g}"/></g>',
            f'<g font-family="sans-serif" font-size="{size:g}" font-weight="bold" ',
            'text-anchor="middle" stroke-linejoin="round">',
            f'<g stroke="#000" stroke-width="{size / 4:g}">{written}</g>',
            f'<g fill="#fff">{written}</g></g></svg>',
        ]
    )


def _fill(segments: Segments, part: int, colour: str, opacity: float) -> str:
    return f'<path d="{outlines(segments)[part].path}" fill="{colour}" opacity="{opacity:.2f}"/>'


def _line(segments: Segments, part: int, colour: str, width: float, dashes: str = "") -> str:
    unit = max(len(segments), len(segments[0])) / 224
    pattern = " ".join(f"{unit * float(length):g}" for length in dashes.split()) or "none"
    return (
        f'<path d="{outlines(segments)[part].path}" fill="none" stroke="{colour}" '
        f'stroke-width="{unit * width:g}" stroke-dasharray="{pattern}"/>'
    )


def _outlined(segments: Segments, parts: Collection[int]) -> list[str]:
    """White on black, which shows on any image."""
    return [_line(segments, p, *pen) for pen in (("#000", 3.5), ("#fff", 1.8)) for p in parts]
