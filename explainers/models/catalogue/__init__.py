"""The models that Sidelight trains or fetches by name."""

import importlib.metadata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.errors import ModelError, unknown
from explainers.core.messages import Flag, Message
from explainers.core.progress import Progress, silent
from explainers.core.prose import amount, count, percent
from explainers.core.results import ONE, InputKind
from explainers.core.showing import Shown
from explainers.data.catalogue import DATASETS, entry_of, load_dataset, special_models
from explainers.data.dataset import Dataset
from explainers.data.instances import collection_of
from explainers.models import glass_box, model_cache
from explainers.models.adapters import EstimatorModel, adapt
from explainers.models.base import Model
from explainers.models.catalogue import embeddings, pretrained, training, transfer
from explainers.models.generator import Generator
from explainers.models.neural import classifiers, loading
from explainers.models.neural.resnet import RESNETS
from explainers.models.output_settings import (
    checked_threshold,
    checked_tolerance,
    takes_threshold,
    threshold_settings,
    usual_tolerance,
)
from explainers.models.predictions import Predictions, Threshold
from explainers.models.reference_predictions import ReferencePredictions

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_MODEL = "logistic"
_LEAST_ROWS = 8
MODELS: dict[InputKind, dict[str, str]] = {
    "text": {
        "logistic": "Logistic regression",
        "logistic-l2": "Logistic, normalised",
        "logistic-bigrams": "Logistic, with bigrams",
        "perceptron": "Perceptron",
        "tree": "Decision tree",
        "forest": "Random forest",
        "mlp": "Neural network",
        "forest-500": "Forest of 500 trees",
        "mlp-512": "Network of 2 × 512",
        embeddings.NAME: "MiniLM embeddings",
        "distilbert": "DistilBERT",
    },
    "table": {
        "logistic": "Logistic regression",
        "tree": "Decision tree",
        "forest": "Random forest",
        "boosting": "Gradient boosting",
        "mlp": "Neural network",
    },
    "image": {"logistic": "Logistic, on outlines", transfer.NAME: "ResNet-18, retrained"}
    | {n: r.title for n, r in RESNETS.items()},
}
REGRESSORS: dict[InputKind, dict[str, str]] = {
    "text": {"linear": "Linear regression", embeddings.NAME: "MiniLM embeddings"},
    "table": {"linear": "Linear regression"}
    | {name: MODELS["table"][name] for name in ("tree", "forest", "boosting")},
    "image": {},
}
MODEL_NAMES = (
    *(MODELS["text"] | MODELS["table"] | MODELS["image"] | REGRESSORS["table"]),
    *(name for entry in DATASETS.values() for name in entry.models),
)


def models_for(dataset: Dataset) -> dict[str, str]:
    """The titles of the models that suit the data set, by name. The first is the default."""
    if special := special_models(dataset):
        return {name: model.title for name, model in special.items()}
    titles = (REGRESSORS if dataset.quantity else MODELS)[dataset.kind]
    can_train = not why_untrainable(dataset)
    return {name: titles[name] for name in titles if can_train or _is_pretrained(name)}


def why_untrainable(dataset: Dataset) -> str | None:
    """Why none of our models can be trained on this data, if that is so."""
    own_model = Message("bring a trained model", Flag("--model"), ".")
    labels = set(dataset.train.labels)
    if not dataset.quantity and len(labels - {""}) < 2:
        return Message(
            f"Training needs a label with at least two classes, and {dataset.name} has none. "
            "Choose the label",
            Flag("--label"),
            ", or ",
            own_model,
        )
    n = len(dataset.train) + len(dataset.test)
    if "" in labels or (dataset.kind == "table" and n < _LEAST_ROWS):
        n = sum(map(bool, dataset.whole.labels))
        return Message(
            f"{dataset.name} has {count(n, 'labelled row')}, and training needs {_LEAST_ROWS}. "
            "Add more, or ",
            own_model,
        )
    return None


@dataclass(frozen=True, eq=False)
class TrainedModel(Shown):
    """A model with its data set, which is the default `data` when it is explained.

    `pipeline` is the scikit-learn pipeline; a glass-box or pretrained model has none.
    Its test set is the test split, or for a user's model their whole file: see `test_indices`.
    `test_predictions` are for that, or its first instances if the model is slow, and `accuracy` is
    measured on them. It is None when the model's classes are none of the data set's, and for a
    regressor. `output_settings` are the default `tolerance` or `decision_threshold` of its
    explanations. `groups` has the values of each column that divides people into groups, by the
    data set's indices. The model need not read those columns.
    """

    name: str
    dataset: Dataset
    classes: tuple[str, ...]
    accuracy: float | None
    pipeline: Any = field(repr=False)
    test_predictions: Predictions = field(repr=False)
    _ready: Model | None = field(default=None, repr=False)
    _model_id: str | None = field(default=None, repr=False)
    _on_reference: ReferencePredictions = field(default_factory=ReferencePredictions, repr=False)
    output_settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    groups: Mapping[str, "pd.Series[Any]"] = field(default_factory=dict, repr=False)
    # The rest is about a user's model: what was assumed in aligning the data set with it, and
    # what it calls its `classes` itself.
    is_own: bool = field(default=False, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    own_classes: tuple[str, ...] = field(default=(), repr=False)
    # The indices of its test set, where that is the whole file.
    whole_file: Ints | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        about = filter(None, [f"{self.name} on {self.dataset.name}", self.accuracy_remark])
        return f"<Model {', '.join(about)}>"

    @property
    def test_indices(self) -> Ints:
        """The data set's indices of the test set. `test_predictions` follow this order."""
        return self.dataset.test_indices if self.whole_file is None else self.whole_file

    @property
    def test_labels(self) -> tuple[str, ...]:
        """The label for each of the `test_predictions`."""
        return _labels(self.dataset, self.test_predictions, self.whole_file)

    @property
    def is_generator(self) -> bool:
        """Whether it writes answers. It then has no `test_predictions`."""
        return isinstance(self._ready, Generator)

    @property
    def test_outputs(self) -> Floats:
        """One number for each of the `test_predictions`: the top class's, or a regressor's."""
        outputs = self.test_predictions
        return np.asarray(outputs.shown.max(axis=0)) if self.classes else outputs.numbers

    @property
    def learned(self) -> Any:
        """What one of ours learned from the data, if anything: a pipeline, or a network's head."""
        return getattr(self._ready, "head", None) if self.pipeline is None else self.pipeline

    @property
    def about(self) -> str:
        """A user's model may only have borrowed the catalogue's data, and is then not "on" it."""
        is_unrelated = self.is_own and entry_of(self.dataset) and not self.accuracy_remark
        return f"Model {self.name}" + ("" if is_unrelated else f" on {self.dataset.name}")

    @property
    def accuracy_name(self) -> str:
        if self.whole_file is None:
            return "test accuracy"
        is_whole = len(self.test_predictions.predicted) == len(self.whole_file)
        return "accuracy on this file" if is_whole else "accuracy on a sample"

    def __call__(self, instances: Any) -> Floats:
        """For each instance, a row of class probabilities or scores, or a regressor's number."""
        outputs = as_model(self).predict(collection_of(instances).batch())
        return outputs.shown.T if self.classes else outputs.numbers

    def with_output_settings(
        self,
        *,
        tolerance: object = None,
        decision_threshold: object = None,
        threshold_class: object = None,
    ) -> "TrainedModel":
        """The model with these defaults. Its test predictions and accuracy follow the threshold."""
        outputs, settings = self.test_predictions, dict(self.output_settings)
        if (within := checked_tolerance(as_model(self), tolerance)) is not None:
            settings["tolerance"] = within
        if decision_threshold is not None and threshold_class is None:
            threshold_class = settings.get("threshold_class")
        model = as_model(self)
        if threshold := checked_threshold(model, outputs, decision_threshold, threshold_class):
            settings |= threshold_settings(model, outputs, threshold)
            outputs = outputs.at_threshold(threshold)
        if settings == self.output_settings:
            return self
        accuracy = _accuracy(self.dataset, self.classes, outputs, self.whole_file)
        return replace(self, accuracy=accuracy, test_predictions=outputs, output_settings=settings)

    @property
    def has_threshold(self) -> bool:
        """Whether a threshold on a probability decides its class."""
        outputs = self.test_predictions
        return outputs.probabilities is not None and takes_threshold(as_model(self), outputs)

    @property
    def chosen_threshold(self) -> Threshold | None:
        given = map(self.output_settings.get, ("decision_threshold", "threshold_class"))
        return checked_threshold(as_model(self), self.test_predictions, *given)

    @property
    def threshold(self) -> Threshold | None:
        """The user's, or else the model's own if that is on the output which is shown."""
        own: Threshold | None = getattr(as_model(self), "threshold", None)
        shown = "score" if self.test_predictions.probabilities is None else "probability"
        return self.chosen_threshold or (own if own and own.scale == shown else None)

    def predictions_on_reference(self) -> Predictions:
        """For every row of its table."""
        return self._on_reference.get(as_model(self), self.dataset)

    def classes_on_reference(self) -> Ints:
        return self.predictions_on_reference().at_threshold(self.chosen_threshold).predicted

    @property
    def test_errors(self) -> Floats | None:
        """A regressor's predictions less the true values, if the data has those."""
        if self.classes or self.is_generator or not self.dataset.quantity:
            return None
        if not all(labels := self.test_labels):
            return None
        return np.asarray(self.test_predictions.numbers - np.array(labels, dtype=float))

    @property
    def accuracy_remark(self) -> str:
        """Empty if the model's predictions cannot be compared with labels."""
        if (errors := self.test_errors) is not None:
            name = "mean test error" if self.whole_file is None else "mean error on this file"
            return f"{name} {amount(float(np.abs(errors).mean()))}"
        if self.accuracy is None:
            return ""
        tested = len(self.test_predictions.predicted)
        if tested < len(self.test_indices):
            return f"accuracy {self.accuracy:.0%} on {tested} tested"
        return f"{self.accuracy_name} {percent(self.accuracy)}"


def load_model(
    dataset: str | Dataset,
    name: str | None = None,
    *,
    stem: bool = False,
    progress: Progress = silent,
    learned: Any = None,
) -> TrainedModel:
    """A model of the catalogue, trained or downloaded on first use and then cached.

    `name` may also be a Hugging Face name or folder, or a glass-box model. `stem` reduces words
    to their stems first. `progress` is told the share of the work that is done. Given what the
    model has `learned` before, it is not trained again.
    """
    dataset = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    offered = models_for(dataset)
    name = next(iter(offered), DEFAULT_MODEL) if name is None else name
    if stem and dataset.kind != "text":
        raise ModelError(f"Stemming applies to texts, and not to {ONE[dataset.kind]}.")
    if name in offered and not _is_network(name):
        return _trained(name, dataset, progress, learned, stem=stem)
    if name in offered or (not glass_box.has_prefix(name) and loading.is_named(name)):
        if stem:
            raise ModelError(f"{name} comes trained, so it cannot be trained on stems.")
        return _network(name, dataset, progress, learned)
    if dataset.kind == "text" and glass_box.is_written(name):
        return _written(name, dataset)
    raise ModelError(_why_not(name, dataset))


def with_accuracy(
    name: str,
    dataset: Dataset,
    model: Model,
    outputs: Predictions,
    whole_file: Ints | None = None,
) -> TrainedModel:
    """A trained model with its data set. `outputs` are for the first instances of its test set."""
    classes = tuple(map(str, model.classes))
    return TrainedModel(
        name,
        dataset,
        classes,
        _accuracy(dataset, classes, outputs, whole_file),
        None,
        outputs,
        model,
        output_settings=_usual_settings(classes, outputs),
        whole_file=whole_file,
    )


def untested(name: str, dataset: Dataset, model: Generator) -> TrainedModel:
    """A language model with its contexts. It answers one only when that is explained."""
    return TrainedModel(name, dataset, (), None, None, Predictions.of_numbers(np.empty(0)), model)


def _usual_settings(classes: tuple[str, ...], on_test: Predictions) -> dict[str, float]:
    return {} if classes else {"tolerance": usual_tolerance(on_test.numbers)}


def is_trained_on_words(name: str) -> bool:
    """Whether the model of this name can be trained on stems instead."""
    return name in MODEL_NAMES and not _is_network(name)


def _is_pretrained(name: str) -> bool:
    return name in RESNETS or name in pretrained.ALIASES | pretrained.GENERATORS


def has_gradients(name: str) -> bool:
    """Whether this model of the catalogue has them, without loading it."""
    return name in pretrained.ALIASES


def _is_network(name: str) -> bool:
    return _is_pretrained(name) or name in (transfer.NAME, embeddings.NAME)


def _why_not(name: str, dataset: Dataset) -> str:
    offered = models_for(dataset)
    suits = name in MODELS[dataset.kind] | REGRESSORS[dataset.kind]
    if suits and entry_of(dataset) is None and (why := why_untrainable(dataset)):
        return why
    if name in MODEL_NAMES:
        return (
            f"The model {name} does not apply to {dataset.name}. Choose from: {', '.join(offered)}."
        )
    hint = " Or write one, such as 'rule: good and not bad'." if dataset.kind == "text" else ""
    return unknown("model", name, offered) + hint


def _network(name: str, dataset: Dataset, progress: Progress, head: Any) -> TrainedModel:
    if name in pretrained.GENERATORS:
        return untested(name, dataset, pretrained.load_generator(name, progress))
    if name == transfer.NAME:
        model: Model = transfer.Retrained(dataset.train, progress, head)
    elif name == embeddings.NAME:
        model = embeddings.EmbeddingModel(dataset, progress, head)
    else:
        model = pretrained.load(name, dataset, progress)
    if model_cache.is_disabled():
        # Without a model id, the model's predictions are not cached on disk.
        model.model_id = None
    return with_accuracy(
        name, dataset, model, pretrained.first_predictions(model, dataset, progress)
    )


def _written(text: str, dataset: Dataset) -> TrainedModel:
    model = glass_box.parse(text, dataset.classes if len(dataset.classes) == 2 else ("no", "yes"))
    return with_accuracy(text, dataset, model, model.predict(dataset.test.collection.batch()))


def _trained(
    name: str, dataset: Dataset, progress: Progress, learned: Any, *, stem: bool
) -> TrainedModel:
    special = special_models(dataset).get(name)
    train = special.select(dataset.train) if special else dataset.train
    if dataset.kind == "text":
        pipeline = training.for_texts(name, len(train), stem=stem)
    elif dataset.kind == "table":
        pipeline = training.for_table(
            name, train.instances, dataset.text_columns, is_regression=bool(dataset.quantity)
        )
    else:
        pipeline = training.for_images(is_own=entry_of(dataset) is None)
    file = f"{dataset.name}-{name}{'-stem' if stem else ''}"
    # Nothing is stored for an upload, so the time for its digest is saved.
    is_upload = model_cache.is_disabled() and entry_of(dataset) is None
    recipe = "" if is_upload else _recipe(pipeline, dataset)
    stored = None if is_upload else model_cache.read(file, recipe)
    if learned is not None:
        stored = learned, vars(EstimatorModel(learned).predict(dataset.test.collection.batch()))
    elif stored is None:
        try:
            training.fit(pipeline, train, progress, is_regression=bool(dataset.quantity))
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"This model cannot be trained on {dataset.name}: {cause}") from error
        stored = pipeline, vars(EstimatorModel(pipeline).predict(dataset.test.collection.batch()))
        model_cache.write(file, recipe, stored)
    pipeline, outputs = stored[0], Predictions(**stored[1])
    # A user's own split may keep a class out of training.
    seen = set(dataset.train.labels)
    classes = tuple(each for each in dataset.classes if each in seen)
    accuracy = _accuracy(dataset, classes, outputs)
    settings = _usual_settings(classes, outputs)
    return TrainedModel(
        name,
        dataset,
        classes,
        accuracy,
        pipeline,
        outputs,
        None,
        None if is_upload else file + recipe,
        output_settings=settings,
    )


def _accuracy(
    dataset: Dataset, classes: tuple[str, ...], outputs: Predictions, whole_file: Ints | None = None
) -> float | None:
    if set(classes).isdisjoint(dataset.classes):
        return None
    labels = _labels(dataset, outputs, whole_file)
    return float((np.array(classes)[outputs.predicted] == np.array(labels)).mean())


def _labels(dataset: Dataset, outputs: Predictions, whole_file: Ints | None) -> tuple[str, ...]:
    n = len(outputs.predicted)
    if whole_file is None:
        return dataset.test.labels[:n]
    return tuple(map(dataset.whole.labels.__getitem__, whole_file[:n].tolist()))


def as_model(model: object) -> Model:
    """Whatever a user may pass as a model, behind one interface."""
    if isinstance(model, Model):
        return model
    if isinstance(model, TrainedModel):
        if model._ready:
            return model._ready.current()
        adapted = EstimatorModel(model.pipeline)
        adapted.model_id = model._model_id
        adapted.quantity = model.dataset.quantity or adapted.quantity
        return adapted
    if isinstance(model, str) and model.startswith(loading.PREFIX):
        return classifiers.load_classifier(model)
    if isinstance(model, str):
        if model in MODEL_NAMES:
            raise ModelError(f"Load the model first: ex.load_model(dataset, {model!r}).")
        return glass_box.parse(model, (0, 1))
    return adapt(model)


def _recipe(pipeline: Any, dataset: Dataset) -> str:
    """Everything that the trained model depends on, to detect a stale cache entry."""
    settings = [
        (key, getattr(value, "__name__", None) or repr(value))
        for _, step in pipeline.steps
        for key, value in step.get_params().items()
    ]
    versions = [importlib.metadata.version(name) for name in ("scikit-learn", "numpy", "nltk")]
    return repr((settings, versions, dataset.digest))
