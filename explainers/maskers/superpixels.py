"""Cutting an image into superpixels, and hiding some of them."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core import limits
from explainers.core.arrays import Bits, Ints, Masks
from explainers.core.capabilities import Capability
from explainers.core.conditions import written
from explainers.core.errors import SettingsError, unknown
from explainers.core.results import Part
from explainers.core.settings import Setting
from explainers.maskers.base import Masker
from explainers.maskers.image import ImageArray, Pixels, data_uri, like

ALGORITHMS = {
    "slic": "SLIC",
    "quickshift": "Quickshift",
    "felzenszwalb": "Felzenszwalb",
    "grid": "Grid",
}
FILLS = {"grey": "Grey", "black": "Black", "mean": "Mean colour", "blur": "Blur"}
COUNT = Setting(
    24,
    "Superpixels",
    "The most superpixels that the image is cut into. More need more samples.",
    (4, 6, 8, 10, 12, 16, 24, 36, 50, 80),
    (1, limits.MAX_SUPERPIXELS),
)

# What a result records for a label map of the user's own, which its `segments` then hold.
GIVEN = "given"

_SMALL_IMAGE, _SMALL_COUNT = 128, 12
_WORKING_SIDE = 256
_BATCH_IMAGES, _BATCH_CELLS = 32, 1 << 26
_BLUR_SHARE = 0.06
# Added to every squared difference of colour, so that a plain background is not one superpixel.
_EVEN_SIZES = 30**2


@dataclass(frozen=True)
class Cut:
    algorithm: str
    count: int

    def __str__(self) -> str:
        return f"{self.algorithm}:{self.count}"

    @staticmethod
    def parse(segments: object, image: ImageArray) -> "Cut":
        """From a count, an algorithm's name, or both, as in "grid:16". None is the default."""
        is_small = max(image.values.shape[:2]) <= _SMALL_IMAGE
        algorithm, count = "slic", segments
        if isinstance(segments, str) and not segments.strip().isdecimal():
            algorithm, _, written = (piece.strip() for piece in segments.lower().partition(":"))
            count = written or None
        if algorithm == GIVEN:
            raise SettingsError("This result had a label map: pass its own `segments` again.")
        if algorithm not in ALGORITHMS:
            raise SettingsError(unknown("segmentation", algorithm, ALGORITHMS))
        if count is None:
            count = _SMALL_COUNT if is_small else COUNT.default
        return Cut(algorithm, int(COUNT.check("The number of segments", count)))


class ImageMasker(Masker):
    """`labels` gives each pixel's superpixel, numbered from 0 in reading order.

    `fill` is one of `FILLS`, or a value in the image's own scale: one number, or one per colour.
    """

    kind, unit, noun = "image", "superpixel", "image"
    capabilities = frozenset({Capability.MASKS})
    is_costly = True

    def __init__(self, image: ImageArray, segments: object = None, fill: object = None) -> None:
        self.image, self.fill = image, _checked_fill("grey" if fill is None else fill, image)
        self.batch_size = int(np.clip(_BATCH_CELLS // image.values.size, 1, _BATCH_IMAGES))
        is_map = isinstance(segments, np.ndarray | list | tuple)
        self.cut = None if is_map else Cut.parse(segments, image)
        self.labels = segment(image.shown(), self.cut) if self.cut else _given(segments, image)
        self.size = int(self.labels.max()) + 1
        self.name = self.fill
        self.settings = {"segments": str(self.cut or GIVEN), "fill": self.fill}
        # A result holds a smaller copy of a large image. A user's own label map is kept whole.
        self._step = -(-max(self.labels.shape) // limits.MAX_IMAGE_SIDE) if self.cut else 1
        self.segments = tuple(map(tuple, self.labels[:: self._step, :: self._step].tolist()))
        self.notes = image.notes
        if self.size == 1:
            self.notes += ("The whole image is one superpixel, so no part can stand out.",)

    @cached_property
    def instance(self) -> str:
        return self.stored(self.image.values)

    def digest(self) -> bytes:
        values = self.image.values
        about = repr((values.shape, values.dtype)).encode()
        return hashlib.sha256(about + values.tobytes() + self.labels.tobytes()).digest()

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return tuple(Part(f"#{number + 1}", (number,)) for number in range(self.size))

    def render(self, masks: Masks, draws: Bits | None = None) -> NDArray[Any]:
        batch = np.empty((len(masks), *self.image.values.shape), self.image.values.dtype)
        runs, lengths = self._runs
        for image, mask in zip(batch, masks, strict=True):
            kept = mask[runs].repeat(lengths).reshape(image.shape)
            image[...] = np.where(kept, self.image.values, self.backdrop)
        return batch

    def stored(self, rendered: Any) -> str:
        return data_uri(self.image.shown(rendered[:: self._step, :: self._step]))

    @cached_property
    def backdrop(self) -> NDArray[Any]:
        """The image with every superpixel hidden. Transparency stays as it is."""
        image = self.image
        backdrop = np.atleast_3d(image.values).astype(float)
        colours = backdrop[..., :3]
        if self.fill == "grey":
            colours[...] = (image.black + image.white) / 2
        elif self.fill == "black":
            colours[...] = image.black
        elif self.fill not in FILLS:
            colours[...] = [float(number) for number in self.fill.split(",")]
        elif self.fill == "mean":
            for number in range(self.size):
                colours[self.labels == number] = colours[self.labels == number].mean(axis=0)
        else:
            from scipy.ndimage import gaussian_filter

            colours[...] = gaussian_filter(colours, _BLUR_SHARE * max(colours.shape), axes=(0, 1))
        return like(image.values, backdrop.reshape(image.values.shape))

    @cached_property
    def _runs(self) -> tuple[Ints, Ints]:
        """The labels as runs along the rows, which a mask expands faster than single pixels."""
        flat = self.labels.ravel()
        starts = np.flatnonzero(np.diff(flat, prepend=-1))
        channels = self.image.values.size // flat.size
        return flat[starts], channels * np.diff(starts, append=len(flat))


def _checked_fill(fill: object, image: ImageArray) -> str:
    """The fill's name, or its numbers joined by commas."""
    if isinstance(fill, str) and fill in FILLS:
        return fill
    try:
        given: Any = fill.split(",") if isinstance(fill, str) else fill
        numbers = np.atleast_1d(np.array(given, dtype=float))
    except (TypeError, ValueError):
        raise SettingsError(f"{unknown('fill', fill, FILLS)} Or give its value.") from None
    values = np.atleast_3d(image.values)
    n_colours, kind = min(values.shape[2], 3), values.dtype.kind
    if numbers.shape not in ((1,), (n_colours,)) or not np.isfinite(numbers).all():
        raise SettingsError(f"A fill is one number, or one for each colour ({n_colours} here).")
    if kind in "iu" and not (like(values, numbers) == numbers).all():
        raise SettingsError(f"The image holds {values.dtype}, which cannot hold the fill {fill}.")
    return ",".join(map(written, numbers.tolist()))


def segment(pixels: Pixels, cut: Cut) -> Ints:
    """At most `cut.count` superpixels. If the algorithm finds more, some are merged."""
    from skimage import segmentation

    height, width, _ = pixels.shape
    step = -(-max(pixels.shape) // _WORKING_SIDE)
    small = pixels[::step, ::step]
    area = small.shape[0] * small.shape[1]
    if cut.algorithm == "grid" or min(small.shape[:2]) < 3:
        return _grid(height, width, cut.count)
    if cut.algorithm == "slic":
        labels = segmentation.slic(
            small, 2 * cut.count, compactness=30, sigma=math.sqrt(area) / 200
        )
    elif cut.algorithm == "quickshift":
        # The reference packages' settings, which suit 224 pixels, in proportion.
        kernel = max(1.0, math.sqrt(area / cut.count) / 14)
        labels = segmentation.quickshift(small, 0.2, kernel, 50 * kernel, rng=0)
    else:
        labels = segmentation.felzenszwalb(small, 40, min_size=max(1, area // (10 * cut.count)))
    labels = _merged(_numbered(labels), small, cut.count)
    whole = labels.repeat(step, axis=0).repeat(step, axis=1)
    return _in_reading_order(whole[:height, :width])


def _grid(height: int, width: int, count: int) -> Ints:
    rows = int(np.clip(round(math.sqrt(count * height / width)), 1, min(count, height)))
    columns = min(count // rows, width)
    return np.add.outer(
        np.arange(height) * rows // height * columns, np.arange(width) * columns // width
    )


def _merged(labels: Ints, pixels: Pixels, count: int) -> Ints:
    """Join the neighbours that cost least, by Ward's criterion: small and similar ones first."""
    n, flat = int(labels.max()) + 1, labels.ravel()
    sizes = np.bincount(flat).astype(float)
    sums = np.array([np.bincount(flat, plane) for plane in pixels.reshape(-1, 3).T]).T
    touching = [[labels[1:], labels[:-1]], [labels[:, 1:], labels[:, :-1]]]
    a, b = np.divmod(np.unique(np.concatenate([(p * n + q).ravel() for p, q in touching])), n)
    owner = np.arange(n)
    for _ in range(n - count):
        a, b = a[a != b], b[a != b]
        gaps = np.square(sums[a] / sizes[a, None] - sums[b] / sizes[b, None]).sum(axis=1)
        best = ((gaps + _EVEN_SIZES) * sizes[a] * sizes[b] / (sizes[a] + sizes[b])).argmin()
        kept, gone = a[best], b[best]
        sizes[kept] += sizes[gone]
        sums[kept] += sums[gone]
        a[a == gone], b[b == gone], owner[owner == gone] = kept, kept, kept
    return np.asarray(owner[labels])


def _numbered(labels: NDArray[Any]) -> Ints:
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape)


def _in_reading_order(labels: Ints) -> Ints:
    _, first, which = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[which].reshape(labels.shape))


def _given(segments: Any, image: ImageArray) -> Ints:
    shape = image.values.shape[:2]
    try:
        labels = np.asarray(segments)
    except ValueError:
        labels = np.empty(0)
    if labels.shape != shape or labels.dtype.kind not in "biu":
        raise SettingsError(
            f"A label map must hold a whole number for each of the {shape[0]} × {shape[1]} pixels "
            f"that the model sees. This one has the shape {labels.shape} and type {labels.dtype}."
        )
    labels = _numbered(labels)
    COUNT.check("The number of segments", int(labels.max()) + 1)
    return labels
