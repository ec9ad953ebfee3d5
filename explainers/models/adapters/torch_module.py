"""A `torch.nn.Module` as a model."""

from functools import partial
from typing import Any

from explainers.models.adapters.function import FunctionModel
from explainers.models.neural.tensors import as_input, evaluating

_BYTES_NOTE = (
    "The module gets the image with its channels first, and with values from 0 to 1. If it expects "
    "another scale, pass the tensor that it expects."
)


class TorchModel(FunctionModel):
    opaque_reason = "a neural network has no formula"
    has_gradients = True

    def __init__(self, module: Any) -> None:
        super().__init__(partial(_forward, module))
        self._module = module

    @property
    def source(self) -> Any:
        return self._module

    def notes_on(self, instance: Any) -> tuple[str, ...]:
        is_image = isinstance(instance, str) and instance.startswith("data:image")
        return (_BYTES_NOTE,) if is_image and self.convert is None else ()


def _forward(module: Any, batch: Any) -> Any:
    import torch

    with evaluating(module), torch.no_grad():
        output = module(as_input(module, batch))
    return getattr(output, "logits", output)
