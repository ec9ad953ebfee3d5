"""Reading an image in any usual form, and making it upright and small enough to explain."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from explainers.core import limits
from explainers.core.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels: TypeAlias = NDArray[np.uint8]
Size: TypeAlias = tuple[int, int]
# A model's own way from an upright RGB image to the pixels that it is given.
Resize: TypeAlias = Callable[["Image"], Pixels]

# Pillow opens many more, and hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
ENDINGS = ("jpg", "jpeg", "png", "webp", "gif", "bmp", "tif", "tiff", "avif")


@dataclass(frozen=True, eq=False)
class ImageArray:
    """`values` is what the model gets, in which `black` and `white` are the ends of the scale."""

    values: NDArray[Any]
    black: float = 0
    white: float = 255
    notes: tuple[str, ...] = ()

    def shown(self, values: NDArray[Any] | None = None) -> Pixels:
        """The image, or a changed copy of it, as RGB bytes."""
        values = self.values if values is None else values
        return _rgb(values, self.black, self.white)


def is_image(instance: object) -> bool:
    """Whether this is a file's path or bytes, a PIL image, or an array with colour channels."""
    if isinstance(instance, np.ndarray):
        return instance.ndim >= 3
    return isinstance(instance, bytes | os.PathLike) or hasattr(instance, "getbands")


def prepare(source: Any, size: Size | None = None, resize: Resize | None = None) -> ImageArray:
    """The instance as the model will see it. `size` is the width and height that it requires.

    An array keeps its type, its channels and its size, unless another size is asked for.
    """
    if isinstance(source, np.ndarray):
        image = _of_array(source)
        if size is None:
            _check_size(source.shape[1], source.shape[0], limits.MAX_ARRAY_PIXELS)
            return image
        if source.shape[1::-1] == size:
            return ImageArray(image.shown())
        source = _to_pil(image.shown())
    pil_image = _upright(source, max(size or (0, 0)))
    if size is None:
        return ImageArray(np.array(_within_limit(pil_image)))
    if resize:
        note = f"This is the image after the model's own resizing, at {size[0]} × {size[1]} pixels."
        return ImageArray(resize(pil_image), notes=(note,))
    fitted = ImageArray(np.array(_fitted(pil_image, size)))
    shapes = sorted([pil_image.width / pil_image.height, size[0] / size[1]])
    if shapes[1] < 1.02 * shapes[0]:
        return fitted
    note = f"The model takes {size[0]} × {size[1]} pixels, so it sees the middle of the image."
    return ImageArray(fitted.values, notes=(note,))


def read_image(source: Any) -> Pixels:
    """Upright RGB bytes, within the size limit, from a file's path or bytes or a PIL image."""
    return prepare(source).shown()


def rgb_batch(images: Iterable[Any], size: Size, resize: Resize | None = None) -> Pixels:
    """Images of any kind as one array of RGB bytes, each fitted to the width and height."""
    shape = (size[1], size[0], 3)
    return np.stack(
        [
            each
            if isinstance(each, np.ndarray) and (each.shape, each.dtype) == (shape, np.uint8)
            else prepare(each, size, resize).values
            for each in images
        ]
    )


def data_uri(pixels: Pixels, kind: str = "png") -> str:
    file = io.BytesIO()
    _to_pil(pixels).save(file, kind, compress_level=3, quality=88)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def from_data_uri(uri: str) -> Pixels:
    try:
        return read_image(base64.b64decode(uri.partition(",")[2]))
    except ValueError as error:
        raise InputError("The saved image is damaged.") from error


def _upright(source: Any, least_side: int) -> "Image":
    from PIL import Image, ImageOps, UnidentifiedImageError

    name = os.fspath(source) if isinstance(source, os.PathLike) else "The image"
    try:
        with warnings.catch_warnings(action="ignore"):
            if isinstance(source, Image.Image):
                return _flattened(ImageOps.exif_transpose(_checked(source)))
            file = io.BytesIO(source) if isinstance(source, bytes) else source
            with Image.open(file, formats=FORMATS) as pil_image:
                # A JPEG decodes much faster at a fraction of its size.
                _checked(pil_image).draft(None, (2 * max(least_side, limits.MAX_IMAGE_SIDE),) * 2)
                return _flattened(ImageOps.exif_transpose(pil_image))
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has more than {limits.MAX_PIXELS:,} pixels.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is in none of the formats {', '.join(FORMATS)}.") from error
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {cause}.") from error


def _checked(pil_image: "Image") -> "Image":
    _check_size(*pil_image.size)
    return pil_image


def _check_size(width: int, height: int, most: int | None = None) -> None:
    most = most or limits.MAX_PIXELS
    if not 0 < width * height <= most:
        raise InputError(f"The image is {width:,} × {height:,}; it may have 1 to {most:,} pixels.")


def _flattened(pil_image: "Image") -> "Image":
    """RGB, as a viewer shows it on a white page."""
    from PIL import Image

    if pil_image.mode.startswith("I;16"):
        return _to_pil(_rgb(np.asarray(pil_image), 0, 2**16 - 1))
    if pil_image.mode in ("I", "F"):
        return _to_pil(_of_array(np.asarray(pil_image)).shown())
    if pil_image.has_transparency_data:
        page = Image.new("RGBA", pil_image.size, "white")
        pil_image = Image.alpha_composite(page, pil_image.convert("RGBA"))
    return pil_image.convert("RGB")


def _of_array(array: NDArray[Any]) -> ImageArray:
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] not in (1, 3, 4)):
        raise InputError(
            "An array must hold one image: height × width, then 1, 3 or 4 channels if any. "
            f"This one has the shape {array.shape}."
        )
    _check_size(array.shape[1], array.shape[0])
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError("The image's array must hold finite numbers.")
    if array.dtype in (np.uint8, np.uint16):
        return ImageArray(array, 0, np.iinfo(array.dtype).max)
    low, high = float(array.min()), float(array.max())
    usual = next((white for white in (1, 255, 2**16 - 1) if low >= 0 and high <= white), None)
    return ImageArray(array, 0, usual) if usual else ImageArray(array, low, max(high, low + 1e-9))


def _rgb(values: NDArray[Any], black: float, white: float) -> Pixels:
    channels = np.atleast_3d(values)
    if channels.dtype == np.uint8 and channels.shape[2] == 3:
        return channels
    unit = (channels.astype(np.float32) - black) / (white - black)
    if unit.shape[2] == 4:
        unit = 1 - unit[..., 3:] * (1 - unit[..., :3])
    pixels = np.rint(255 * unit.clip(0, 1)).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))


def like(values: NDArray[Any], numbers: NDArray[Any]) -> NDArray[Any]:
    """The numbers in the type of `values`, rounded if that is whole."""
    return (numbers if values.dtype.kind == "f" else np.rint(numbers)).astype(values.dtype)


def _within_limit(pil_image: "Image") -> "Image":
    from PIL import Image

    pil_image.thumbnail((limits.MAX_IMAGE_SIDE,) * 2, Image.Resampling.BICUBIC)
    return pil_image


def _fitted(pil_image: "Image", size: Size) -> "Image":
    from PIL import Image, ImageOps

    return ImageOps.fit(pil_image, size, Image.Resampling.BICUBIC)


def _to_pil(array: NDArray[Any]) -> "Image":
    from PIL import Image

    return Image.fromarray(array)
