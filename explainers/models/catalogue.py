"""The models that Sidelight trains by name."""

import importlib.metadata
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import ModelError, unknown
from explainers.core.progress import Progress, silent
from explainers.data.catalogue import load_dataset
from explainers.data.dataset import Dataset, digest_of
from explainers.models import glass_box, store, training
from explainers.models.adapters import EstimatorModel, FunctionModel
from explainers.models.base import Model
from explainers.models.outputs import Outputs

DEFAULT_MODEL = "logistic"
MODELS = {
    "logistic": "Logistic regression",
    "logistic-l2": "Logistic, normalised",
    "perceptron": "Perceptron",
    "tree": "Decision tree",
    "forest": "Random forest",
    "mlp": "Neural network",
}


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

    def __call__(self, texts: list[str]) -> Floats:
        """A row of class probabilities for each text, or of scores if the model has only those."""
        outputs = as_model(self).predict(list(texts))
        table = outputs.scores if outputs.probabilities is None else outputs.probabilities
        assert table is not None
        return table.T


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
    texts = list(dataset.test.instances)
    if name in MODELS:
        pipeline = training.untrained(name, len(dataset.train), stem=stem)
        file, recipe = f"{dataset.name}-{name}{'-stem' * stem}", _recipe(pipeline, dataset)
        stored = store.read(file, recipe)
        if stored is None:
            training.fit(pipeline, dataset.train, progress)
            stored = pipeline, vars(EstimatorModel(pipeline).predict(texts))
            store.write(file, recipe, stored)
        pipeline, outputs, classes = stored[0], Outputs(**stored[1]), dataset.classes
    elif glass_box.is_written(name):
        classes = dataset.classes if len(dataset.classes) == 2 else ("no", "yes")
        pipeline, outputs = None, glass_box.parse(name, classes).predict(texts)
    else:
        raise ModelError(
            f"{unknown('model', name, MODELS)} Or write one, such as 'rule: good and not bad'."
        )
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
        if model in MODELS:
            raise ModelError(f"Load the model first: ex.load_model(dataset, {model!r}).")
        return glass_box.parse(model, (0, 1))
    if hasattr(model, "fit") or hasattr(model, "classes_"):
        return EstimatorModel(model)
    if callable(function := getattr(model, "predict_proba", model)):
        return FunctionModel(function)
    raise ModelError(
        "The model must be a scikit-learn classifier, a function from a list of texts to class "
        f"scores, or a glass-box model; this is a {type(model).__name__}."
    )


def _recipe(pipeline: Any, dataset: Dataset) -> str:
    """Everything that decides what training gives."""
    settings = [
        (key, getattr(value, "__name__", value))
        for _, step in pipeline.steps
        for key, value in step.get_params().items()
    ]
    versions = [importlib.metadata.version(name) for name in ("scikit-learn", "numpy", "nltk")]
    return repr((settings, versions, digest_of(dataset)))
