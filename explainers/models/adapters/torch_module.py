"""A `torch.nn.Module` as a model."""

from functools import partial
from typing import Any

from explainers.models.adapters.function import FunctionModel
from explainers.models.calls import answer_of
from explainers.models.neural.tensors import as_input, outputs_of
from explainers.models.predictions import Predictions

_BYTES_NOTE = (
    "The module gets the image with its channels first, and with bytes scaled to run from 0 to 1. "
    "If it expects another scale, pass the tensor that it expects."
)


class TorchModel(FunctionModel):
    opaque_reason = "a neural network has no formula"
    has_gradients = scales_pixels = True

    def predict(self, batch: Any) -> Predictions:
        return self.read(
            answer_of(partial(_forward, self.source, self.convert, self.scaling), batch)
        )

    def notes_on(self, instance: Any) -> tuple[str, ...]:
        is_image = isinstance(instance, str) and instance.startswith("data:image")
        return (_BYTES_NOTE,) if is_image and self.convert is None and not self.scaling else ()


def _forward(module: Any, convert: Any, scaling: str | None, batch: Any) -> Any:
    import torch

    with torch.no_grad():
        return outputs_of(module, as_input(module, batch, convert, scaling))
