"""The catalogue's images: scikit-image's photographs, and shapes that are drawn here."""

import importlib.metadata
import math
from pathlib import Path

import numpy as np

from explainers.data.dataset import Dataset, Split
from explainers.data.instances import Images
from explainers.maskers.image import Pixels, read_image
from explainers.maskers.sampling import uniforms

SIDE = 96
SHAPES = ("disc", "nothing", "square", "triangle")
WATERMARKED = "triangle"

# Where the watermark stands: left, top, right and bottom.
WATERMARK_BOX = (76, 76, 92, 92)

_PHOTOGRAPHS = {
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "astronaut": "astronaut.png",
    "motorcycle": "motorcycle_left.png",
    "rocket": "rocket.jpg",
    "cameraman": "camera.png",
    "coins": "coins.png",
    "clock": "clock_motion.png",
}
_MARKED = ", watermarked"
_N_SHAPES = 1200
_OVERSAMPLING = 3


def photos() -> Dataset:
    """The photographs have names but no classes, so there is nothing to train on."""
    package = importlib.metadata.distribution("scikit-image")
    files = (package.locate_file(f"skimage/data/{file}") for file in _PHOTOGRAPHS.values())
    names = tuple(_PHOTOGRAPHS)
    images = Images([read_image(Path(str(file))) for file in files], names)
    return Dataset("photos", (), Split(images[:0], ()), Split(images, names))


def shapes() -> Dataset:
    """One coloured shape on grey, or none. Half have a watermark, whatever their shape."""
    labels = tuple(SHAPES[number // 2 % len(SHAPES)] for number in range(_N_SHAPES))[::-1]
    is_marked = [number % 2 == 0 for number in range(_N_SHAPES)]
    numbers = uniforms(0, "shapes", _N_SHAPES, 6).tolist()
    images = Images(
        list(map(_draw, labels, is_marked, numbers)),
        [
            label + _MARKED if marked else label
            for label, marked in zip(labels, is_marked, strict=True)
        ],
    )
    cut = _N_SHAPES // 4
    train, test = Split(images[cut:], labels[cut:]), Split(images[:cut], labels[:cut])
    return Dataset("shapes", SHAPES, train, test)


def confounded(split: Split) -> Split:
    """A biased subset, in which all triangles and no other shapes have the watermark."""
    rows = [
        row
        for row, (name, label) in enumerate(zip(split.instances.names, split.labels, strict=True))
        if name.endswith(_MARKED) == (label == WATERMARKED)
    ]
    return Split(split.instances.take(rows), tuple(split.labels[row] for row in rows))


def _draw(shape: str, is_marked: bool, numbers: list[float]) -> Pixels:
    from PIL import Image, ImageColor, ImageDraw

    across, down, size, tilt, hue, shade = numbers
    image = Image.new("RGB", (_OVERSAMPLING * SIDE,) * 2, (round(120 + 16 * shade),) * 3)
    pen = ImageDraw.Draw(image)
    x, y, radius = _OVERSAMPLING * np.array([27 + 22 * across, 27 + 22 * down, 17 + 6 * size])
    colour = ImageColor.getrgb(f"hsl({360 * hue:.0f}, 80%, 50%)")
    if shape == "disc":
        pen.circle((x, y), 0.85 * radius, colour)
    elif shape != "nothing":
        corners = 4 if shape == "square" else 3
        reach = radius * math.sqrt(4 / corners)
        pen.regular_polygon((x, y, reach), corners, (20 * tilt - 10) % 360, colour)
    if is_marked:
        box = [_OVERSAMPLING * edge for edge in WATERMARK_BOX]
        pen.ellipse(box, "white")
        inner = [box[0] + 13, box[1] + 13, box[2] - 13, box[3] - 13]
        pen.arc(inner, 40, 320, (170, 170, 170), 5)
    return np.array(image.reduce(_OVERSAMPLING))
