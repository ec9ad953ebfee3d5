"""Finding the labels and the class scores among an ONNX graph's outputs."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats, Ints
from explainers.core.errors import ModelError
from explainers.models.files.onnx_file import Graph


def split_outputs(graph: Graph, answers: list[Any], n: int) -> tuple[Floats, NDArray[Any]]:
    """The scores and the labels, each with a row for each input. There may be no label column."""
    tables: list[NDArray[Any]] = []
    labels: list[NDArray[Any]] = []
    for answer in (_as_array(each, graph.classes) for each in answers):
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
