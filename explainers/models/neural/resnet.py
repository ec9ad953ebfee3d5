"""ImageNet classifiers that need no torch: their official weights, run by onnxruntime."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.progress import Progress, silent
from explainers.core.results import Label
from explainers.maskers.image import Pixels, rgb_batch
from explainers.models import hub
from explainers.models.base import Model, distinct_names
from explainers.models.neural import resnet_graph
from explainers.models.predictions import Predictions, softmax_link


@dataclass(frozen=True)
class Release:
    title: str
    repository: str
    revision: str
    naming: resnet_graph.Naming
    # The share of the shorter side that its authors' centre crop keeps.
    crop: float


RESNETS = {
    "resnet18": Release(
        "ResNet-18",
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        resnet_graph.TIMM,
        0.95,
    ),
    "resnet50": Release(
        "ResNet-50",
        "microsoft/resnet-50",
        "34c2154c194f829b11125337b98c8f5f9965ff19",
        resnet_graph.TRANSFORMERS,
        0.875,
    ),
}


class ResNet(Model):
    slow = True
    image_size = (resnet_graph.SIDE, resnet_graph.SIDE)
    opaque_reason = "a neural network has no formula"

    def __init__(self, name: str, progress: Progress = silent) -> None:
        import onnxruntime
        from safetensors.numpy import load_file

        release = RESNETS[name]
        self.name, self.model_id = name, f"{release.repository}@{release.revision}"
        self.classes = _imagenet_classes()
        self.resize = partial(_centre_crop, release.crop)
        file = hub.fetch(release.repository, "model.safetensors", release.revision, progress)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            resnet_graph.assemble(load_file(file), release.naming),
            options,
            providers=["CPUExecutionProvider"],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return ResNet, (self.name,)

    def predict(self, batch: Any) -> Predictions:
        logits = self.run(batch, "logits").T
        return Predictions.of(softmax_link(logits), logits)

    def run(self, batch: Any, output: str) -> Floats:
        """A row for each image: its "logits", or the "features" that they are made from."""
        from joblib import cpu_count

        # One image a thread is as fast as a batch, and no output depends on its neighbours.
        def one(image: Any) -> Any:
            pixels = rgb_batch([image], self.image_size, self.resize)
            return self._session.run([output], {"pixels": pixels})[0][0]

        with ThreadPoolExecutor(cpu_count()) as threads:
            return np.array(list(threads.map(one, batch)), dtype=float)


def _centre_crop(crop: float, image: Any) -> Pixels:
    from PIL import Image

    side = resnet_graph.SIDE
    width, height = (int(int(side / crop) * each / min(image.size)) for each in image.size)
    left, top = (width - side) // 2, (height - side) // 2
    resized = image.resize((width, height), Image.Resampling.BICUBIC)
    return np.array(resized.crop((left, top, left + side, top + side)))


def _imagenet_classes() -> list[Label]:
    """Only ResNet-50's repository lists the class names."""
    release = RESNETS["resnet50"]
    config = hub.fetch(release.repository, "config.json", release.revision)
    labels = json.loads(config.read_text(encoding="utf-8"))["id2label"]
    return distinct_names([labels[str(number)] for number in range(len(labels))])
