"""The models that Sidelight trains by name."""

import importlib.metadata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.errors import ModelError, unknown
from explainers.core.progress import Progress, silent
from explainers.core.results import InputKind
from explainers.data.catalogue import load_dataset
from explainers.data.dataset import Dataset, batch_of, digest_of
from explainers.models import glass_box, store, training
from explainers.models.adapters import EstimatorModel, FunctionModel
from explainers.models.base import Model
from explainers.models.outputs import Outputs

DEFAULT_MODEL = "logistic"
MODELS: dict[InputKind, dict[str, str]] = {
    "text": {
        "logistic": "Logistic regression",
        "logistic-l2": "Logistic, normalised",
        "perceptron": "Perceptron",
        "tree": "Decision tree",
        "forest": "Random forest",
        "mlp": "Neural network",
    },
    "table": {
        "logistic": "Logistic regression",
        "tree": "Decision tree",
        "forest": "Random forest",
        "boosting": "Gradient boosting",
        "mlp": "Neural network",
    },
}
MODEL_NAMES = tuple(MODELS["text"] | MODELS["table"])


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model with its data set, which is the default `data` when it is explained.

    `pipeline` is the scikit-learn pipeline; a glass-box model has none. `accuracy` is measured
    on the test split, and is None when the model's classes are not the data set's.
    """

    name: str
    dataset: Dataset
    classes: tuple[str, ...]
    accuracy: float | None
    pipeline: Any = field(repr=False)
    _test_outputs: Outputs = field(repr=False)

    def __call__(self, instances: Any) -> Floats:
        """A row of class probabilities for each instance, or of scores if there are only those."""
        outputs = as_model(self).predict(batch_of(instances))
        table = outputs.scores if outputs.probabilities is None else outputs.probabilities
        assert table is not None
        return table.T

    @cached_property
    def _reference_classes(self) -> Ints:
        on_train = as_model(self).predict(self.dataset.train.instances).predicted
        return np.concatenate([on_train, self._test_outputs.predicted])


def classes_on_reference(model: TrainedModel) -> Ints:
    """The model's class for every row of its table, worked out once."""
    return model._reference_classes


def outputs_on_test(model: TrainedModel) -> Outputs:
    return model._test_outputs


def load_model(
    dataset: str | Dataset,
    name: str = DEFAULT_MODEL,
    *,
    stem: bool = False,
    progress: Progress = silent,
) -> TrainedModel:
    """A model of the catalogue, trained on first use and then cached; or a glass-box model.

    `stem` reduces words to their stems first. `progress` is told the share of training done.
    """
    dataset = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    batch, is_text = batch_of(dataset.test.instances), dataset.kind == "text"
    if stem and not is_text:
        raise ModelError("Stemming applies to texts, and this data set is a table.")
    if isinstance(name, str) and name in MODELS[dataset.kind]:
        if is_text:
            pipeline = training.for_texts(name, len(dataset.train), stem=stem)
        else:
            pipeline = training.for_table(name, dataset.train.instances)
        file, recipe = f"{dataset.name}-{name}{'-stem' * stem}", _recipe(pipeline, dataset)
        stored = store.read(file, recipe)
        if stored is None:
            training.fit(pipeline, dataset.train, progress)
            stored = pipeline, vars(EstimatorModel(pipeline).predict(batch))
            store.write(file, recipe, stored)
        pipeline, outputs, classes = stored[0], Outputs(**stored[1]), dataset.classes
    elif is_text and glass_box.is_written(name):
        classes = dataset.classes if len(dataset.classes) == 2 else ("no", "yes")
        pipeline, outputs = None, glass_box.parse(name, classes).predict(batch)
    else:
        hint = " Or write one, such as 'rule: good and not bad'." * is_text
        raise ModelError(unknown("model", name, MODELS[dataset.kind]) + hint)
    right = np.array(classes)[outputs.predicted] == np.array(dataset.test.labels)
    accuracy = float(right.mean()) if classes == dataset.classes else None
    return TrainedModel(name, dataset, classes, accuracy, pipeline, outputs)


def as_model(model: object) -> Model:
    """Whatever a user may pass as a model, behind one interface."""
    if isinstance(model, Model):
        return model
    if isinstance(model, TrainedModel):
        if model.pipeline is None:
            return glass_box.parse(model.name, model.classes)
        return EstimatorModel(model.pipeline)
    if isinstance(model, str):
        if model in MODEL_NAMES:
            raise ModelError(f"Load the model first: ex.load_model(dataset, {model!r}).")
        return glass_box.parse(model, (0, 1))
    if hasattr(model, "fit") or hasattr(model, "classes_"):
        return EstimatorModel(model)
    if callable(function := getattr(model, "predict_proba", model)):
        return FunctionModel(function)
    raise ModelError(
        "The model must be a scikit-learn classifier, a function from a batch to class "
        f"scores, or a glass-box model; this is a {type(model).__name__}."
    )


def _recipe(pipeline: Any, dataset: Dataset) -> str:
    """Everything that decides what training gives."""
    settings = [
        (key, getattr(value, "__name__", None) or repr(value))
        for _, step in pipeline.steps
        for key, value in step.get_params().items()
    ]
    versions = [importlib.metadata.version(name) for name in ("scikit-learn", "numpy", "nltk")]
    return repr((settings, versions, digest_of(dataset)))
