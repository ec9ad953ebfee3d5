"""A `torch.nn.Module` as a model."""

import sys
from functools import partial
from typing import Any

import numpy as np

from explainers.models.adapters.function import FunctionModel

_BYTES_NOTE = (
    "The module gets the image with its channels first, and with values from 0 to 1. If it expects "
    "another scale, pass the tensor that it expects."
)


def is_module(model: object) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


class TorchModel(FunctionModel):
    opaque_reason = "a neural network has no formula"

    def __init__(self, module: Any) -> None:
        super().__init__(partial(_forward, module))
        self.module = module

    def notes_on(self, instance: Any) -> tuple[str, ...]:
        is_image = isinstance(instance, str) and instance.startswith("data:image")
        return (_BYTES_NOTE,) if is_image and self.convert is None else ()


def as_input(module: Any, batch: Any) -> Any:
    """A batch as a tensor on the module's device. Texts stay as they are."""
    import torch

    if isinstance(batch, list) and isinstance(batch[0], str):
        return batch
    weight = next(module.parameters(), torch.empty(0))
    if not torch.is_tensor(batch):
        array = batch.to_numpy(dtype=float) if hasattr(batch, "columns") else np.asarray(batch)
        if array.ndim > 2:
            array = array / np.iinfo(array.dtype).max if array.dtype.kind == "u" else array
            array = np.moveaxis(array, 3, 1) if array.ndim == 4 else array[:, None]
        batch = torch.tensor(array, dtype=weight.dtype)
    return batch.to(weight.device)


def _forward(module: Any, batch: Any) -> Any:
    """In training mode, dropout would be random and batch normalisation would learn from us."""
    import torch

    modes = {part: part.training for part in module.modules()}
    try:
        with torch.no_grad():
            output = module.eval()(as_input(module, batch))
    finally:
        for part, mode in modes.items():
            part.training = mode
    return getattr(output, "logits", output)
