"""Attaching a user's model to their data: one trial prediction, and a message for any mismatch."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from explainers.core.arrays import Ints
from explainers.core.conditions import written
from explainers.core.errors import MismatchError, ModelError
from explainers.core.messages import Flag, Message
from explainers.core.progress import Progress, silent
from explainers.core.prose import quoted
from explainers.data.dataset import Dataset, Split
from explainers.data.files.labels import must_be_cut
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import NO_LABEL, ColumnRoles, assign_roles
from explainers.data.files.spelling import cited
from explainers.models.adapters import FunctionModel
from explainers.models.adapters.boosters import as_estimator
from explainers.models.base import Model
from explainers.models.calls import SeveralOutputs
from explainers.models.catalogue import TrainedModel, as_model, pretrained, untested, with_accuracy
from explainers.models.files import causes
from explainers.models.files.align_data import (
    align_data,
    for_regression,
    placeholders_for,
    roles_for,
)
from explainers.models.files.classes import Match, NamedFunction, match_classes
from explainers.models.files.evidence import why_no_better_than_chance
from explainers.models.files.input_schema import InputSchema, schema_of
from explainers.models.files.label_trials import Trial, with_best_label
from explainers.models.files.misreading import why_misread
from explainers.models.files.pixel_scaling import choose_scaling
from explainers.models.files.text_guess import why_another_text
from explainers.models.generator import Generator
from explainers.models.predictions import Predictions

# A function of texts may well hide a slow network.
_TRIAL_TEXTS = 500
# In a small file, each text may well have a class of its own.
_FEWEST_FOR_SHORT_LABELS = 200
_ACCEPT = Flag("--accept-mismatch")


def attach(
    name: str,
    given: object,
    data: Dataset | ColumnRoles,
    progress: Progress = silent,
    notes: Sequence[str] = (),
    task: object = None,
    classes: Sequence[str] | None = None,
    *,
    pixel_scaling: str | None = None,
    accept_mismatch: bool = False,
) -> TrainedModel:
    """`given` is anything that `ex.explain` takes as a model. It is not changed.

    Raises `MismatchError` if its outputs do not fit the labels, it knows the file's words in
    another encoding, or nothing shows which text or pixel scaling it wants, unless that is
    accepted.
    """
    try:
        given = as_estimator(given)
        model, schema = as_model(given), schema_of(given)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(
            f"{name} is not a complete, fitted model, or is from another version of its "
            f"library ({type(error).__name__}: {error})."
        ) from error
    data = data.plan if isinstance(data, OwnDataset) else data
    data = _without_guessed_text(data, schema) if isinstance(data, ColumnRoles) else data
    is_number = data.quantity if isinstance(data, Dataset) else data.choices.task == "regression"
    model = copy.copy(model).for_task(task or ("regression" if is_number else None))
    if isinstance(model, Generator):
        return _with_contexts(name, model, data)
    fit = partial(_fit, name, model, schema, progress, classes, pixel_scaling)
    if isinstance(data, ColumnRoles):
        data = for_regression(data) if model.task == "regression" else data
        with causes.naming_the_encoding(schema, data):
            data = roles_for(data, schema, model.classes)
        trained, doubts = fit(data) if model.is_costly else with_best_label(fit, data)
    else:
        trained, doubts = fit(data)
    dataset = trained.dataset
    # A function's copies share what is known of its outputs, so `model` has their width now.
    if task is None and classes is None and _may_predict_the_number(model, dataset):
        regressor = attach(name, given, data, progress, notes, "regression", accept_mismatch=True)
        if _is_near_the_labels(regressor):
            return regressor
    if doubts and not accept_mismatch:
        question = Message(doubts[0], " If all is as you meant, explain it anyway", _ACCEPT, ".")
        raise MismatchError(question, dataset.plan if isinstance(dataset, OwnDataset) else None)
    return replace(trained, is_own=True, notes=(*notes, *trained.notes, *doubts))


def _fit(
    name: str,
    given: Model,
    schema: InputSchema,
    progress: Progress,
    classes: Sequence[str] | None,
    pixel_scaling: str | None,
    data: Dataset | ColumnRoles,
) -> Trial:
    model = copy.copy(given)
    model.classes = list(model.classes)
    aligned = partial(align_data, data, schema, tuple(model.classes))
    with causes.naming_the_encoding(schema, data):
        dataset, assumed = aligned(classes or model.classes)
    dataset, whole_file, test = _with_test_set(dataset)
    chosen, about_pixels = choose_scaling(model, pixel_scaling, dataset, test, progress)
    assumed += chosen
    try:
        outputs = model.settled(partial(_trial, model, dataset, test, progress))
    except SeveralOutputs as several:
        if not (dataset.quantity and all(test.labels)):
            raise
        model, outputs = _closest_output(model, several.count, dataset, test, progress)
        assumed.append(
            f"The model returns {several.count} numbers. Its {model.quantity} is explained, "
            f"which is the closest to {cited(dataset.quantity)}."
        )
    except ModelError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        misread = why_misread(model, schema, dataset)
        hint = (
            Message(" ", misread)
            if misread
            else Message(causes.of_failure(dataset), causes.on_encoding(data))
        )
        raise ModelError(Message(f"{cause}.", hint)) from error
    if isinstance(model, FunctionModel) and isinstance(dataset, OwnDataset):
        # Only the trial shows which classes a function has.
        names = classes or model.classes
        if placeholders_for(dataset.plan, names) != dataset.plan.placeholders:
            dataset, whole_file, test = _with_test_set(aligned(names)[0])
            outputs = model.settled(partial(_trial, model, dataset, test, progress))
    if isinstance(model, FunctionModel) and dataset.kind == "text":
        texts = test.collection.first(len(outputs.predicted)).batch()
        if set(map(str, model.classes)).isdisjoint(dataset.classes):
            model.check_has_classes(texts, outputs, _FEWEST_FOR_SHORT_LABELS)
    match = None
    if model.task == "regression":
        model.quantity = dataset.quantity or model.quantity
        trained = with_accuracy(name, dataset, model, outputs, whole_file)
    else:
        match = match_classes(
            model.classes,
            dataset.classes,
            test.labels[: len(outputs.predicted)],
            outputs,
            classes,
            may_guess=isinstance(dataset, OwnDataset),
            column=dataset.plan.label if isinstance(dataset, OwnDataset) else None,
        )
        trained = _named(name, dataset, model, outputs, whole_file, match)
    about_labels = _doubt_about_labels(trained, schema, match, is_named=classes is not None)
    about_inputs = why_misread(model, schema, dataset) or why_another_text(trained)
    doubts = [*filter(None, [about_pixels, about_inputs or about_labels])]
    return Trial(replace(trained, notes=(*assumed, *trained.notes)), doubts)


def _doubt_about_labels(
    model: TrainedModel, schema: InputSchema, match: Match | None, *, is_named: bool
) -> str | None:
    dataset, doubt = model.dataset, match.doubt if match else None
    is_own = isinstance(dataset, OwnDataset)
    is_doubtful = isinstance(dataset, OwnDataset) and NO_LABEL in dataset.plan.rival_labels
    unnamed = dataset.kind == "table" and schema.columns is None and (schema.width or 0) > 1
    fact = why_no_better_than_chance(
        model, is_strict=unnamed, is_named=is_named, is_label_doubtful=is_doubtful
    )
    # A model may borrow the catalogue's data without being meant to predict its labels.
    if not (fact and (unnamed or is_own)):
        return doubt and Message(doubt, causes.on_label(dataset) if is_doubtful else "")
    if match and doubt and not match.is_open:
        return Message(fact, " ", doubt)
    cause = causes.of_poor_fit(dataset, has_unnamed_columns=unnamed)
    return Message(fact, causes.on_label(dataset), " ", cause)


def _with_test_set(dataset: Dataset) -> tuple[Dataset, Ints | None, Split]:
    """The data set, the indices to test on if those are the whole file's, and their instances."""
    if not isinstance(dataset, OwnDataset) or dataset.has_given_split:
        return dataset, None, dataset.test
    dataset, whole_file = dataset.for_trained_model()
    return dataset, whole_file, dataset.whole.take(whole_file)


def _may_predict_the_number(model: Model, dataset: Dataset) -> bool:
    """For a function with one output, and a numeric label that nobody asked us to cut."""
    if not (isinstance(model, FunctionModel) and isinstance(dataset, OwnDataset)):
        return False
    roles = dataset.plan
    label, choices = roles.columns.get(roles.label or ""), roles.choices
    is_guess = choices.task is None and not (choices.classes or choices.cuts)
    is_cut = label is not None and label.kind == "number" and must_be_cut(label)
    return model.task != "regression" and model.outputs.width == 1 and is_guess and is_cut


def _is_near_the_labels(regressor: TrainedModel) -> bool:
    """Nearer than their median is, as a classifier's score has no reason to be."""
    if (errors := regressor.test_errors) is None:
        return False
    labels = regressor.test_predictions.numbers - errors
    return bool(np.median(np.abs(errors)) < np.median(np.abs(labels - np.median(labels))))


def _with_contexts(name: str, model: Generator, data: Dataset | ColumnRoles) -> TrainedModel:
    """A language model predicts no label, so there is nothing to try it against."""
    if isinstance(data, ColumnRoles):
        choices = replace(data.choices, label="", with_columns=False)
        data = assign_roles(data.raw, choices, data.columns)
        data = roles_for(data, InputSchema("text"), ())
    dataset, assumed = align_data(data, InputSchema("text"), ())
    dataset, whole_file, _ = _with_test_set(dataset)
    return replace(
        untested(name, dataset, model), is_own=True, notes=tuple(assumed), whole_file=whole_file
    )


def _closest_output(
    model: Model, n_outputs: int, dataset: Dataset, test: Split, progress: Progress
) -> tuple[Model, Predictions]:
    """Of a regressor's several numbers, the one that predicts the label."""
    picked = [model.for_target(index) for index in range(n_outputs)]
    found = [_trial(each, dataset, test, progress) for each in picked]
    errors = [np.abs(each.numbers - test.numbers[: len(each.numbers)]).mean() for each in found]
    best = int(np.argmin(errors))
    return picked[best], found[best]


def _without_guessed_text(roles: ColumnRoles, schema: InputSchema) -> ColumnRoles:
    """Whether a text goes with the columns is for the model to say, and not for our guess."""
    if not roles.with_columns or roles.choices.with_columns:
        return roles
    text = roles.text_column if schema.kind == "text" and not schema.text_column else ""
    return assign_roles(roles.raw, replace(roles.choices, text_column=text), roles.columns)


def _named(
    name: str,
    dataset: Dataset,
    model: Model,
    outputs: Predictions,
    whole_file: Ints | None,
    match: Match,
) -> TrainedModel:
    own_classes, names = tuple(map(written, model.classes)), match.names
    dataset = dataset.relabelled(match.renamed) if match.renamed else dataset
    if isinstance(model, FunctionModel):
        model = NamedFunction(model, names)
        outputs = model.complete(outputs)
    if len(names) < 2:
        raise ModelError(
            Message(
                f"The model predicts {quoted(names)} for all the data, and lists no other class. "
                "Make it return class scores.",
                causes.on_stand_in(dataset),
            )
        )
    model.classes = list(names)
    trained = with_accuracy(name, dataset, model, outputs, whole_file)
    return replace(trained, notes=tuple(match.notes), own_classes=own_classes)


def _trial(model: Model, dataset: Dataset, test: Split, progress: Progress) -> Predictions:
    if model.slow or dataset.kind == "image":
        tested = Dataset(dataset.name, dataset.classes, dataset.train, test)
        return pretrained.first_predictions(model, tested, progress)
    is_function = isinstance(model, FunctionModel)
    if is_function and dataset.kind == "table" and len(test) < dataset.size:
        # A function's classes are learned from its outputs, so collect them all now.
        model.predict(dataset.collection.batch())
    most = _TRIAL_TEXTS if is_function and dataset.kind == "text" else len(test)
    return model.predict(test.collection.first(most).batch())
