"""The usual ways in which a network's pixels are scaled from bytes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Scaling(NamedTuple):
    title: str
    offset: Any
    divisor: Any


SCALINGS = {
    "0-to-1": Scaling("from 0 to 1", 0, 255),
    "imagenet": Scaling(
        "by ImageNet's means and deviations", (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
    ),
    "minus-1-to-1": Scaling("from −1 to 1", 127.5, 127.5),
    "0-to-255": Scaling("from 0 to 255", 0, 1),
}


def scaled(images: NDArray[Any], scaling: str | None) -> NDArray[np.float32]:
    """A batch of images with their channels last, by default from 0 to 1."""
    _, offset, divisor = SCALINGS[scaling or "0-to-1"]
    if images.shape[3:] != (3,):
        offset, divisor = np.mean(offset), np.mean(divisor)
    return np.asarray((images - np.float32(offset)) / np.float32(divisor))
