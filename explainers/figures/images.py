"""Overlays as HTML, for the pages."""

from dataclasses import replace

from explainers.figures import html
from explainers.figures.blocks import Overlay
from explainers.figures.describe import overlays
from explainers.figures.outlines import Segments
from explainers.figures.overlay_svg import compact as compact

weights_svg = overlays.by_weight


def numbered_svg(image: str, segments: Segments) -> Overlay:
    return overlays.numbered(image, segments, "")


def img(source: Overlay | str, alt: str, caption: str = "") -> str:
    shown = Overlay(source, alt) if isinstance(source, str) else source
    return html.render(replace(shown, alt=alt, caption=caption))
