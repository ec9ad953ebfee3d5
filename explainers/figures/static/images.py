"""An image with an explanation laid over its superpixels."""

import numpy as np

from explainers.core.results import Explanation
from explainers.figures.chart import AGAINST, FOR
from explainers.figures.static.sheet import WIDTH, Sheet
from explainers.maskers.image import from_data_uri

_TALLEST = 4.0
_MOST_LABELLED = 10
_TELLING = 0.1


def overlay(uri: str, found: Explanation, sheet: Sheet) -> None:
    """Weights tint their superpixels. A rule keeps its own, and the rest fades."""
    from matplotlib.colors import to_rgb
    from scipy.ndimage import distance_transform_edt

    pixels, segments = from_data_uri(uri), np.array(found.segments)
    chosen = found.rule or found.removal
    named = list(chosen.parts) if chosen else []
    layer = np.ones((len(found.parts), 4))
    if found.attribution:
        values = np.array(found.attribution.values)
        layer[:, :3] = np.where(values[:, None] >= 0, to_rgb(FOR), to_rgb(AGAINST))
        layer[:, 3] = 0.7 * np.abs(values) / (np.abs(values).max() or 1.0)
        strongest = np.argsort(-layer[:, 3], kind="stable").tolist()
        named = named or [part for part in strongest if layer[part, 3] > _TELLING]
        # The image's own colours could be mistaken for the tints.
        pixels = pixels.mean(axis=2, keepdims=True).astype(np.uint8).repeat(3, axis=2)
    else:
        layer[:, 3] = 0.75 * ~np.isin(range(len(layer)), named)

    axes = sheet.axes(min(_TALLEST, WIDTH * pixels.shape[0] / pixels.shape[1]))
    axes.imshow(pixels)
    axes.imshow(layer[segments], interpolation="nearest")
    if chosen and 0 < len(chosen.parts) < len(layer) and min(segments.shape) > 1:
        axes.contour(np.isin(segments, chosen.parts), [0.5], colors="black", linewidths=1.2)
    for part in named[:_MOST_LABELLED]:
        depth = distance_transform_edt(np.pad(segments == part, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        box = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1.5}
        axes.text(x, y, found.parts[part].label, size=7, ha="center", va="center", bbox=box)
    axes.set_anchor("W")
    axes.set_axis_off()
