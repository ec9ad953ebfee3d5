"""ImageNet classifiers that need no torch: their official weights, run by onnxruntime.

Each is a ResNet (He et al. 2016), whose ONNX graph is assembled here from the published weights.
"""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats
from explainers.core.progress import Progress, silent
from explainers.core.results import Label
from explainers.maskers.image import Pixels, rgb_batch
from explainers.models import hub
from explainers.models.base import Model, distinct_names
from explainers.models.predictions import Predictions, softmax_link

Weights = Mapping[str, NDArray[Any]]

SIDE = 224
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_EPSILON = 1e-5
_OPSET, _IR_VERSION = 17, 8


@dataclass(frozen=True)
class Naming:
    """What a library calls its layers. Each pair is a convolution and its normalisation."""

    stem: tuple[str, str]
    block: str
    layer: tuple[str, str]
    shortcut: tuple[str, str]
    head: str
    counts_from: int


TIMM = Naming(
    ("conv1", "bn1"), "layer{}.{}.", ("conv{}", "bn{}"), ("downsample.0", "downsample.1"), "fc", 1
)
TRANSFORMERS = Naming(
    ("resnet.embedder.embedder.convolution", "resnet.embedder.embedder.normalization"),
    "resnet.encoder.stages.{}.layers.{}.",
    ("layer.{}.convolution", "layer.{}.normalization"),
    ("shortcut.convolution", "shortcut.normalization"),
    "classifier.1",
    0,
)


@dataclass(frozen=True)
class Release:
    title: str
    repository: str
    revision: str
    naming: Naming
    # The share of the shorter side that its authors' centre crop keeps.
    crop: float


RESNETS = {
    "resnet18": Release(
        "ResNet-18",
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        TIMM,
        0.95,
    ),
    "resnet50": Release(
        "ResNet-50",
        "microsoft/resnet-50",
        "34c2154c194f829b11125337b98c8f5f9965ff19",
        TRANSFORMERS,
        0.875,
    ),
}


class ResNet(Model):
    slow = True
    image_size = (SIDE, SIDE)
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
            _assemble(load_file(file), release.naming),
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

    side = SIDE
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


def _assemble(weights: Weights, naming: Naming) -> bytes:
    """A graph from RGB bytes, shaped (n, 224, 224, 3), to `logits` and the pooled `features`."""
    from onnx import TensorProto, helper

    graph = _Graph(weights)
    x = graph.add("Transpose", [graph.add("Cast", ["pixels"], to=1)], perm=[0, 3, 1, 2])
    mean, spread = (255 * np.reshape(values, (3, 1, 1)) for values in (_MEAN, _SPREAD))
    x = graph.add("Div", [graph.add("Sub", [x, mean]), spread])
    x = graph.add("Relu", [graph.convolve(x, *naming.stem, stride=2)])
    x = graph.add("MaxPool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in range(4):
        prefixes = (naming.block.format(stage + naming.counts_from, block) for block in count())
        for block, prefix in enumerate(takewhile(graph.has, prefixes)):
            x = _block(graph, x, prefix, naming, stride=2 if stage and not block else 1)
    x = graph.add("Flatten", [graph.add("GlobalAveragePool", [x])], "features")
    head = [weights[f"{naming.head}.{name}"] for name in ("weight", "bias")]
    graph.add("Gemm", [x, *head], "logits", transB=1)

    given = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["n", SIDE, SIDE, 3])
    results = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", size])
        for name, size in zip(("logits", "features"), head[0].shape, strict=True)
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "resnet", [given], results, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self.weights)

    def add(self, operator: str, inputs: list[Any], name: str = "", **attributes: Any) -> str:
        """Append a node, and return its output's name. An input is such a name, or an array."""
        from onnx import helper, numpy_helper

        names = []
        for given in inputs:
            if not isinstance(given, str):
                tensor = numpy_helper.from_array(given.astype("f4"), f"c{len(self.constants)}")
                self.constants.append(tensor)
                given = tensor.name
            names.append(given)
        name = name or f"x{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def convolve(self, x: str, convolution: str, normalisation: str, stride: int) -> str:
        """Batch normalisation is folded into the convolution before it."""
        kernel = self.weights[f"{convolution}.weight"]
        gain, bias, mean, variance = (
            self.weights[f"{normalisation}.{name}"].astype(float)
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        factor = gain / np.sqrt(variance + _EPSILON)
        folded = [kernel * factor[:, None, None, None], bias - mean * factor]
        pads = [kernel.shape[-1] // 2] * 4
        return self.add("Conv", [x, *folded], strides=[stride] * 2, pads=pads)


def _block(graph: _Graph, x: str, prefix: str, naming: Naming, stride: int) -> str:
    """Two layers, or a bottleneck of three. Either way the last but one takes the stride."""
    numbered = ([prefix + n.format(i) for n in naming.layer] for i in count(naming.counts_from))
    layers = list(takewhile(lambda names: graph.has(names[0]), numbered))
    y = x
    for left, (convolution, normalisation) in zip(count(len(layers), -1), layers, strict=False):
        y = graph.convolve(y, convolution, normalisation, stride if left == 2 else 1)
        y = graph.add("Relu", [y]) if left > 1 else y
    convolution, normalisation = (prefix + name for name in naming.shortcut)
    if graph.has(convolution):
        x = graph.convolve(x, convolution, normalisation, stride)
    return graph.add("Relu", [graph.add("Add", [y, x])])
