"""Users' functions and scikit-learn classifiers, as models."""

import operator
import weakref
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from explainers.core.arrays import Floats
from explainers.core.conditions import as_label
from explainers.core.errors import ModelError
from explainers.core.results import Label
from explainers.maskers.base import Masker
from explainers.maskers.table import TableMasker
from explainers.models.base import Model
from explainers.models.predictions import Predictions, both_scores
from explainers.models.structure import table_features
from explainers.models.structure.bag_of_words import BagOfWords
from explainers.models.structure.heads import FastPath
from explainers.models.structure.pipelines import (
    PREDICT_THE_HIGHEST,
    Unreadable,
    own_name,
    read_pipeline,
    steps_of,
)

_LARGEST_SCORE = 1e30

OutputType = Literal["labels", "probabilities", "scores"]
_WIDENING: tuple[OutputType, ...] = ("labels", "probabilities", "scores")


class OutputTypeChanged(ModelError):
    """A function's first outputs looked like labels or probabilities, and later ones do not.

    The model has corrected its reading by the time this is raised, so the work can start again.
    """


class FunctionModel(Model):
    """A function from a batch to class scores, one score each, or class labels."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.classes: list[Label] = []
        self._function = function
        self._output_type: OutputType | None = None
        self._is_single = False
        self.expects_scores = False

    def predict(self, batch: Any) -> Predictions:
        answer = _checked(self._function, batch)
        seen, self._is_single = _output_type_of(answer), len(answer) == 1
        if self.expects_scores and seen == "probabilities":
            seen = "scores"
        if self._output_type is None:
            self._output_type = seen
        elif _WIDENING.index(seen) > _WIDENING.index(self._output_type):
            before, self._output_type, self.classes = self._output_type, seen, []
            raise OutputTypeChanged(f"The model returned {before} at first, and then {seen}.")
        if self._output_type == "labels":
            return self._name_classes(answer[0])
        values = _finite(answer)
        if len(values) == 1 and self._output_type == "probabilities":
            values = np.concatenate([1 - values, values])
        values = both_scores(values)
        if self.classes and len(values) != len(self.classes):
            raise ModelError(
                f"The model returned {len(self.classes)} scores an input at first, "
                f"and then {len(values)}."
            )
        self.classes = list(range(len(values)))
        return (
            Predictions.of(scores=values)
            if self._output_type == "scores"
            else Predictions.of(values)
        )

    def class_index(self, label: object) -> int | None:
        index, label = super().class_index(label), as_label(label)
        if index is None and self._output_type == "labels":
            # Classes become known only as the function names them.
            self.classes.append(label)
            return len(self.classes) - 1
        return index

    def _name_classes(self, labels: NDArray[Any]) -> Predictions:
        names, which = np.unique(labels, return_inverse=True)
        return Predictions(np.array([self.class_index(name) for name in names.tolist()])[which])

    def caveat(self, target: int, predicted: int) -> str | None:
        if self._output_type == "labels" and target != predicted:
            return (
                "A function's classes cannot be listed. If it never returns "
                f"“{self.classes[target]}”, spelled just so, every weight is zero."
            )
        if self._output_type == "probabilities" and self._is_single:
            return (
                "The function's one output is read as the probability of class 1. "
                'If it is a score, pass scale="score".'
            )
        return None


class EstimatorModel(Model):
    """A fitted scikit-learn classifier or pipeline."""

    def __init__(self, estimator: Any) -> None:
        self.steps = steps_of(estimator)
        self.classes = _classes_of(estimator)
        self.structure, self.opaque_reason = _structure_of(estimator, self.predict)
        self.image_size = getattr(self.steps[0], "image_size", None)

    def predict(self, batch: Any) -> Predictions:
        outputs = classify(self.steps[-1], self.features(batch), len(batch))
        for table in (outputs.probabilities, outputs.scores):
            if table is not None and len(table) != len(self.classes):
                raise ModelError(
                    f"The model has {len(self.classes)} classes but returned {len(table)} "
                    "scores an input."
                )
        return outputs

    def fast_path(self, masker: Masker) -> FastPath | None:
        if not isinstance(masker, TableMasker):
            return super().fast_path(masker)
        encoder = table_features.read(self.steps, self.features, masker.row)
        if encoder is None:
            return None

        def predict(rows: Floats) -> Predictions:
            features = encoder.encode(rows)
            if features is None:
                return self.predict(masker.render(rows))
            return classify(self.steps[-1], features, len(rows))

        return predict

    def features(self, batch: Any) -> Any:
        """What the last step is given."""
        if hasattr(batch, "columns"):
            batch = _as_fitted(self.steps[0], batch)
        elif getattr(batch, "ndim", 0) > 2 and hasattr(self.steps[0], "n_features_in_"):
            batch = batch.reshape(len(batch), -1)
        for transformer in self.steps[:-1]:
            batch = _guarded(transformer.transform, batch)
        return batch


def _as_fitted(step: Any, rows: Any) -> Any:
    """The rows with the columns that the step was fitted on, or bare if it knew no names."""
    if not hasattr(step, "feature_names_in_"):
        is_bare = type(step).__module__.startswith("sklearn.") and hasattr(step, "n_features_in_")
        return rows.to_numpy() if is_bare else rows
    names = list(step.feature_names_in_)
    return rows[names] if names != list(rows.columns) and set(names) <= set(rows.columns) else rows


def classify(classifier: Any, features: Any, n: int) -> Predictions:
    """Everything that a scikit-learn classifier can say about these features."""
    probabilities = scores = None
    if hasattr(classifier, "predict_proba"):
        probabilities = _finite(_checked(classifier.predict_proba, features, n))
    if hasattr(classifier, "decision_function"):
        scores = both_scores(_finite(_checked(classifier.decision_function, features, n)))
    if own_name(classifier) in PREDICT_THE_HIGHEST or not hasattr(classifier, "predict"):
        return Predictions.of(probabilities, scores)
    # Any other may decide in its own way, as one with a tuned threshold does.
    names, which = np.unique(_checked(classifier.predict, features, n)[0], return_inverse=True)
    known = list(classifier.classes_)
    return Predictions(
        np.array([known.index(name) for name in names])[which], probabilities, scores
    )


def _classes_of(estimator: Any) -> list[Label]:
    from sklearn.base import is_regressor

    last = steps_of(estimator)[-1]
    name = type(last).__name__
    if hasattr(last, "classes_") and all(np.ndim(label) == 0 for label in last.classes_):
        return list(np.asarray(last.classes_).tolist())
    if hasattr(last, "classes_"):
        raise ModelError(f"The model ({name}) has several outputs; one class an input is expected.")
    if hasattr(last, "__sklearn_tags__") and is_regressor(last):
        raise ModelError(f"The model ({name}) is a regressor, and classifiers are expected.")
    raise ModelError(f"The model ({name}) has no classes: a fitted classifier is expected.")


_prepared: "weakref.WeakKeyDictionary[Any, tuple[list[Any], BagOfWords | None, str]]" = (
    weakref.WeakKeyDictionary()
)


def _structure_of(
    estimator: Any, predict: Callable[[list[str]], Predictions]
) -> tuple[BagOfWords | None, str]:
    """The pipeline's fast path, prepared and checked once, and again whenever it is refitted."""
    if len(steps_of(estimator)) < 2:
        return None, "it is not a pipeline that starts with a word vectoriser"
    known = _prepared.get(estimator)
    state = _state_of(estimator)
    if known and len(known[0]) == len(state) and all(map(operator.is_, known[0], state)):
        return known[1], known[2]
    structure: BagOfWords | None
    try:
        structure, reason = read_pipeline(estimator, classify, predict), ""
    except Unreadable as error:
        structure, reason = None, str(error)
    _prepared[estimator] = (_state_of(estimator), structure, reason)
    return structure, reason


def _state_of(estimator: Any) -> list[Any]:
    """The objects that fitting or `set_params` would replace."""
    state: list[Any] = []
    for step in steps_of(estimator):
        for holder in (step, getattr(step, "_tfidf", None)):
            state += getattr(holder, "__dict__", {}).values()
    return state


def _guarded(function: Callable[[Any], Any], batch: Any) -> Any:
    try:
        return function(batch)
    except Exception as error:
        given = "a list of texts" if isinstance(batch, list) else "a batch of rows"
        if isinstance(batch, np.ndarray) and batch.ndim > 2:
            given = f"images ({batch.dtype} of shape {batch.shape})"
        raise ModelError(
            f"The model failed on {given} with {type(error).__name__}: {error}"
        ) from error


def _checked(function: Callable[[Any], Any], batch: Any, n: int | None = None) -> NDArray[Any]:
    """The function's answer with one column for each input."""
    n = len(batch) if n is None else n
    returned = _guarded(function, batch)
    try:
        answer = np.asarray(returned)
        if answer.dtype == object:
            answer = np.array(answer.tolist())
    except (ValueError, TypeError, RuntimeError) as error:
        raise ModelError(f"The model's answer is not an array of class scores: {error}") from error
    if answer.ndim not in (1, 2) or len(answer) != n or not answer.size:
        raise ModelError(
            f"The model was given {n} input(s) and returned {type(returned).__name__} of shape "
            f"{answer.shape}. It must return one row of class scores for each input."
        )
    if answer.dtype.kind not in "biufU":
        raise ModelError(
            f"The model returned {type(answer.flat[0]).__name__} values, "
            "where numbers or class labels are expected."
        )
    return np.ascontiguousarray(answer.reshape(n, -1).T)


def _finite(answer: NDArray[Any]) -> Floats:
    if answer.dtype.kind == "U":
        raise ModelError("The model returned words where class scores are expected.")
    numbers = answer.astype(float)
    if not (np.abs(numbers) < _LARGEST_SCORE).all():
        raise ModelError("The model returned NaN, or a score too large to use, for some inputs.")
    return numbers


def _output_type_of(answer: NDArray[Any]) -> OutputType:
    if len(answer) == 1 and answer.dtype.kind != "f":
        return "labels"
    values = _finite(answer)
    slack = 1e-6
    return "probabilities" if values.min() >= -slack and values.max() <= 1 + slack else "scores"
