"""Calling a user's torch module without changing it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def is_module(model: object) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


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


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """In training mode, dropout would be random and batch normalisation would learn from us."""
    modes = {part: part.training for part in module.modules()}
    try:
        module.eval()
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode
