"""An ONNX graph as a model of rows, of texts or of images."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Ints
from explainers.core.errors import ModelError
from explainers.core.results import InputKind, Label
from explainers.maskers.image import rgb_batch
from explainers.models.adapters.function import OutputReader
from explainers.models.base import Model
from explainers.models.calls import one_number
from explainers.models.files.onnx_file import Graph
from explainers.models.pixels import scaled
from explainers.models.predictions import Predictions

_TYPES = {"float": "float32", "double": "float64", "string": "object"}
_USUAL_SIDE = 224
_IMAGES_A_BATCH = 32


class OnnxModel(Model):
    opaque_reason = "it is an ONNX graph, whose structure Sidelight does not read"
    can_pick_output = True

    def __init__(self, graph: Graph) -> None:
        self.task = "regression" if graph.is_regressor else "classification"
        self.graph = graph
        self.classes: list[Label] = list(graph.classes)
        self.inputs = {each.name: (_dtype(each), each.shape) for each in graph.session.get_inputs()}
        if not self.inputs or any(not shape for _, shape in self.inputs.values()):
            raise ModelError(f"{graph.name} does not take a batch of rows, texts or images.")
        if "input_ids" in self.inputs:
            raise ModelError(
                f"{graph.name} takes token ids, and has no tokeniser. Use the Hugging Face "
                "model that it was exported from."
            )
        self._outputs = OutputReader()
        dtype, self._shape = next(iter(self.inputs.values()))
        self.kind: InputKind = "table"
        if len(self.inputs) == 1 and len(self._shape) == 4:
            self.kind, self.slow = "image", True
            self._channels_first = self._shape[1] in (1, 3)
            sides = self._shape[2:] if self._channels_first else self._shape[1:3]
            height, width = (side if isinstance(side, int) else _USUAL_SIDE for side in sides)
            self.image_size = width, height
            self.scales_pixels = "float" in dtype
        elif len(self.inputs) == 1 and dtype == "object" and self._shape[1:] in ([], [1]):
            self.kind = "text"

    @property
    def width(self) -> int | None:
        """How many columns its one input takes."""
        return self._shape[-1] if isinstance(self._shape[-1], int) else None

    @property
    def corrections(self) -> int:
        return self._outputs.corrections

    def predict(self, batch: Any) -> Predictions:
        is_fixed = isinstance(self._shape[0], int)
        step = self._shape[0] if is_fixed else _IMAGES_A_BATCH if self.slow else len(batch)
        tables, named = [], []
        for start in range(0, len(batch), step):
            feeds = self._feeds(batch[start : start + step])
            n = min(step, len(batch) - start)
            if is_fixed:
                feeds = {name: np.resize(x, (step, *x.shape[1:])) for name, x in feeds.items()}
            table, labels = split_outputs(
                self.graph, self.graph.run(feeds), step if is_fixed else n
            )
            tables.append(table[:n])
            named.append(labels[:n])
        return self._predictions(np.concatenate(tables).T, np.concatenate(named).T)

    @property
    def may_be_regressor(self) -> bool:
        return not self.graph.classes

    def caveat(self, target: int, predicted: int) -> str | None:
        if self._outputs.width != 1 or self.graph.classes:
            return None
        meaning = "its score" if self._outputs.type == "scores" else "its probability"
        return (
            "The graph has one output and names no classes. "
            f"The output is read as {meaning} for the second class. "
            'If it is a predicted number, pass task="regression".'
        )

    def _feeds(self, batch: Any) -> dict[str, NDArray[Any]]:
        feeds = {}
        for name, (dtype, shape) in self.inputs.items():
            if self.image_size:
                values = self._pixels(rgb_batch(batch, self.image_size))
            elif self.kind == "text":
                values = np.array(batch, dtype=object)
            else:
                part = batch[[name]] if len(self.inputs) > 1 else batch
                is_words = dtype == "object"
                values = (part.astype(object).fillna("").map(str) if is_words else part).to_numpy()
            try:
                typed = _whole(values, dtype) if "int" in dtype else values.astype(dtype)
            except (ValueError, TypeError) as error:
                raise ModelError(f"The model's input {name!r} takes {dtype}: {error}.") from error
            feeds[name] = (
                typed if self.image_size else typed.reshape(len(typed), *[-1][: len(shape) - 1])
            )
        return feeds

    def _pixels(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if self.scales_pixels:
            pixels = scaled(pixels, self.scaling)
        if self._shape[1 if self._channels_first else 3] == 1:
            grey = pixels @ np.array([[0.299], [0.587], [0.114]], dtype=np.float32)
            pixels = grey if self.scales_pixels else np.rint(grey)
        return np.moveaxis(pixels, 3, 1) if self._channels_first else pixels

    def _predictions(self, table: Floats, labels: NDArray[Any]) -> Predictions:
        """Both have a column for each input."""
        if self.task == "regression":
            return Predictions.of_numbers(one_number(table, self.output_index))
        if len(labels) > 1 and labels.shape == table.shape and np.isin(labels, (0, 1)).all():
            self.classes = (
                self.classes if len(self.classes) == len(labels) else [*range(len(labels))]
            )
            found = self._outputs.read(table)
            return Predictions.of_labels(labels == 1, found.probabilities, found.scores)
        known = {label: index for index, label in enumerate(self.graph.classes)}
        predicted = None
        if len(labels) == 1 and known.keys() >= set(names := labels[0].tolist()):
            predicted = np.array([known[name] for name in names])
            if self.graph.has_raw_svm_scores:
                return Predictions(predicted, None, svm_class_scores(table, predicted, len(known)))
        found, n_classes = self._outputs.read(table), max(2, len(table))
        self.classes = self.classes or list(range(n_classes))
        if n_classes != len(self.classes):
            raise ModelError(
                f"The model has {len(self.classes)} classes but returned {n_classes} scores."
            )
        return found if predicted is None else replace(found, predicted=predicted)


def _dtype(described: Any) -> str:
    name = str(described.type).removeprefix("tensor(").removesuffix(")")
    return _TYPES.get(name, name)


def _whole(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    if values.dtype.kind in "iu":
        return values.astype(dtype)
    if not np.isfinite(numbers := values.astype(float)).all():
        raise ValueError("whole numbers cannot be missing")
    return np.asarray(np.rint(numbers).astype(dtype))


# Finding the labels and the class scores among a graph's outputs.


def split_outputs(graph: Graph, answers: list[Any], n: int) -> tuple[Floats, NDArray[Any]]:
    """The scores and the labels, each with a row for each input. There may be no label column."""
    tables: list[NDArray[Any]] = []
    labels: list[NDArray[Any]] = []
    for answer in (_as_array(each, graph.classes) for each in answers):
        if n == 1 and answer.ndim < 2:
            # A graph that ends in Squeeze drops the axis of a batch of one.
            answer = answer.reshape(1, -1)
        if answer.shape[:1] == (n,) and answer.size:
            (tables if answer.dtype.kind == "f" else labels).append(answer.reshape(n, -1))
    if not tables:
        raise ModelError(f"{graph.name} does not return a row of class scores for each input.")
    if not np.isfinite(tables[0]).all():
        raise ModelError("The model returned NaN for some inputs.")
    return tables[0].astype(float), labels[0] if labels else np.empty((n, 0))


def svm_class_scores(table: Floats, predicted: Ints, n_classes: int) -> Floats:
    """A row for each class, from the rows that ONNX's SVMClassifier gives.

    With two classes, the sign depends on the exporter, so the labels decide it. With more, the
    rows belong to pairs of classes. A class then scores its wins, plus a tie-break of less than a
    third, which is also how scikit-learn's SVC defines its `decision_function`.
    """
    if n_classes == 2:
        score = table[-1] if table[-1] @ (2 * predicted - 1) >= 0 else -table[-1]
        return np.array([-score, score])
    wins, totals = np.zeros((2, n_classes, table.shape[1]))
    for (first, second), lead in zip(combinations(range(n_classes), 2), table, strict=True):
        wins[[first, second]] += [lead >= 0, lead < 0]
        totals[[first, second]] += [lead, -lead]
    return np.asarray(wins + totals / (3 * (np.abs(totals) + 1)))


def _as_array(answer: Any, classes: list[Any]) -> NDArray[Any]:
    if not isinstance(answer, list) or not answer:
        return np.asarray(answer)
    if isinstance(answer[0], dict):
        return np.array([[row[name] for name in classes] for row in answer])
    # A multi-label model may give one table of "no" and "yes" for each label.
    is_by_label = all(np.shape(each) == (len(answer[0]), 2) for each in answer)
    return np.column_stack([each[:, 1] for each in answer]) if is_by_label else np.empty(0)
