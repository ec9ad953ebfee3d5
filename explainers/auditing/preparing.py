"""From what a caller passes to `audit`, to its models and its `Cases`."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from explainers.api.in_memory import in_each_form, in_order_of
from explainers.api.loading import group_columns, load_dataset, load_model, load_roles
from explainers.auditing.cases import Training
from explainers.core import one_hot
from explainers.core.arrays import Ints
from explainers.core.errors import (
    DataError,
    ExplainError,
    InputError,
    MismatchError,
    ModelError,
    SettingsError,
)
from explainers.core.messages import Flag, Message, message_of
from explainers.core.prose import quoted
from explainers.data.catalogue import DATASETS
from explainers.data.dataset import Dataset
from explainers.data.files import splitting
from explainers.data.files.folders import LABEL
from explainers.data.files.labels import evident_label
from explainers.data.files.options import ColumnType
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import ColumnRoles, assign_roles
from explainers.data.files.spelling import find_name, match_name
from explainers.models.adapters.boosters import as_estimator
from explainers.models.catalogue import TrainedModel, as_model
from explainers.models.files.classes import key_of
from explainers.models.files.evidence import shares_mapping
from explainers.models.files.input_schema import schema_of
from explainers.models.files.loading import Loaded

if TYPE_CHECKING:
    import pandas as pd

_MODEL_OPTIONS = (
    "trust classes tolerance decision_threshold threshold_class accept_mismatch pixel_scaling"
).split()
_PEOPLE = "applicant borrower client customer member participant patient person user".split()
_FEWEST_PEOPLE = 100
_MOST_TRAINING_TEXTS, _MOST_TRAINING_CHARACTERS = 20_000, 3_000_000


def groups_of(groups: Any, data: Any) -> tuple[list[str], "pd.DataFrame | None"]:
    """The names of the columns that give the groups, and their values if those are given."""
    if hasattr(groups, "iloc"):
        groups = in_order_of(data, groups, "groups")
        values = groups.to_frame(groups.name or "group") if groups.ndim == 1 else groups
        return list(map(str, values.columns)), values.rename(columns=str)
    names = np.ravel(np.array(groups, dtype=object))
    if not all(isinstance(name, str | int) for name in names):
        raise SettingsError("groups takes names of columns, or a Series or DataFrame of values.")
    return list(dict.fromkeys(map(str, names))), None


def opened(
    model: object,
    data: Any,
    label: Any,
    groups: Sequence[str],
    train: Any,
    options: Mapping[str, Any],
) -> Dataset | ColumnRoles:
    """The data, not yet aligned with a model. `groups` name columns that cannot be the label."""
    reading = {name: value for name, value in options.items() if name not in _MODEL_OPTIONS}
    data = model.dataset if data is None and isinstance(model, TrainedModel) else data
    if data is None:
        raise InputError("An audit needs data: a DataFrame, a file, texts, images or a data set.")
    if isinstance(data, str) and data in DATASETS:
        data = load_dataset(data)
    if isinstance(data, Dataset):
        is_its_own = (
            isinstance(data, OwnDataset) and isinstance(label, str) and label == data.plan.label
        )
        given = {**reading, "task": None, "label": None if is_its_own else label, "train": train}
        for name in (name for name, value in given.items() if value is not None):
            raise SettingsError(f"{data.name} is loaded already, so it takes no {name}.")
        return data
    labels = None if isinstance(label, str | None) else label
    if labels is not None and (train is not None or isinstance(data, str | PathLike)):
        raise SettingsError("With a file, or with train, label must be the name of a column.")
    if labels is not None:
        label = LABEL
    elif label is None and not isinstance(data, str | PathLike) and not hasattr(data, "columns"):
        # Bare rows, texts or images hold nothing but what the model reads.
        label = ""
    if label and hasattr(train, "columns") and not match_name(label, list(map(str, train.columns))):
        raise DataError(f"train has no column “{label}”. Pass the training rows with their labels.")
    if train is not None:
        data, reading["split"] = train, data
    roles = load_roles(data, labels, label=label, **reading)
    return _sparing_groups(model, roles, groups)


def _sparing_groups(model: object, roles: ColumnRoles, groups: Sequence[str]) -> ColumnRoles:
    """A group's column is never taken for the label, nor sent to a model with no room for it."""
    own = [found for name in groups if (found := match_name(name, list(roles.columns)))]
    choices, unread = roles.choices, []
    if own and not isinstance(model, str | PathLike):
        schema = schema_of(as_estimator(_bare(model)))
        if schema.columns:
            unread = [name for name in own if not match_name(name, schema.columns)]
        elif schema.width and schema.width < len(roles.features) + (roles.label in own):
            unread = own
    if unread:
        ignored: dict[str, ColumnType] = dict.fromkeys(unread, "ignore")
        choices = replace(choices, types=ignored | dict(choices.types))
    elif choices.label is None and roles.label in own:
        choices = replace(choices, label="")
    return roles if choices is roles.choices else assign_roles(roles.raw, choices, roles.columns)


def _bare(model: object) -> object:
    return as_model(model).source if isinstance(model, TrainedModel) else model


def attached(
    model: object, data: Dataset | ColumnRoles, held: object, options: Mapping[str, Any]
) -> TrainedModel:
    """The model with this data, which the caller holds as `held`.

    One that was loaded with other data keeps its threshold and its groups.
    """
    given = {name: options[name] for name in (*_MODEL_OPTIONS, "task") if name in options}
    if isinstance(model, str | PathLike):
        return load_model(data, model, **given)
    name = getattr(model, "__name__", type(model).__name__)
    if isinstance(model, TrainedModel):
        if _is_same_data(model.dataset, data):
            named = ("tolerance", "decision_threshold", "threshold_class")
            return model.with_output_settings(**{name: given.get(name) for name in named})
        task = None if model.classes else "regression"
        given = {"task": task, "groups": list(model.groups), **model.output_settings, **given}
        given["pixel_scaling"] = given.get("pixel_scaling") or as_model(model).scaling
        name = model.name
    loaded, failures = Loaded(name, _bare(model)), []
    is_in_memory = isinstance(data, ColumnRoles) and not isinstance(held, str | PathLike)
    for each in in_each_form(loaded, held) if is_in_memory else [loaded]:
        try:
            return load_model(data, each, **given)
        except MismatchError:
            raise
        except ModelError as error:
            failures.append(error)
    raise failures[0]


def attached_beside(
    first: TrainedModel,
    model: object,
    data: Dataset | ColumnRoles,
    held: object,
    options: Mapping[str, Any],
) -> TrainedModel:
    """A second model, which takes the first's `classes` only if it numbers its own in that way.

    It takes the first's pixel scaling unless that does not suit it.
    """

    def with_own_classes(given: Mapping[str, Any]) -> TrainedModel:
        if given.get("classes"):
            with contextlib.suppress(ExplainError):
                if shares_mapping(second := attached(model, data, held, given), first):
                    return second
        return attached(model, data, held, {**given, "classes": None})

    if options.get("pixel_scaling"):
        with contextlib.suppress(ExplainError):
            return with_own_classes(options)
    try:
        return with_own_classes({**options, "pixel_scaling": None})
    except MismatchError as error:
        raise MismatchError(Message("Of the second model: ", message_of(error))) from error


def _is_same_data(one: Dataset, other: Dataset | ColumnRoles) -> bool:
    """A user's model has a data set of its own, which is made from the same file or catalogue."""
    if not isinstance(one, OwnDataset):
        return one is other or (
            type(other) is Dataset
            and one.name == other.name
            and one.train.labels == other.train.labels
        )
    if not isinstance(plan := other.plan if isinstance(other, OwnDataset) else other, ColumnRoles):
        return False
    first, second = one.plan.raw, plan.raw
    is_same_file = first is second or (not first.images and first.columns == second.columns)
    return is_same_file and one.plan.label == plan.label


def test_sets(models: Sequence[TrainedModel]) -> list[Ints]:
    """For each of one or two models, its indices of the instances that are in every test set."""
    ours = theirs = models[0].test_indices
    if len(models) == 1:
        return [ours]
    one, other = (each.dataset for each in models)
    if isinstance(one, OwnDataset) and isinstance(other, OwnDataset):
        index_of_row = np.full(len(one.plan.raw.places), -1)
        index_of_row[other.rows] = np.arange(other.size)
        theirs = index_of_row[one.rows[ours]]
    is_shared = np.isin(theirs, models[1].test_indices)
    return [ours[is_shared], theirs[is_shared]]


def labels_of(trained: TrainedModel, indices: Ints) -> Any:
    """None if there are none, or if they are not what the model predicts."""
    labels = np.array(trained.dataset.whole.labels, dtype=object)[indices]
    if not trained.classes:
        return None if trained.test_errors is None else labels.astype(float)
    if trained.accuracy is None:
        _refuse_other_classes(trained)
        return None
    return None if (labels == "").any() else labels.astype(str)


def _refuse_other_classes(trained: TrainedModel) -> None:
    """An audit that left the user's own labels unused would pass a model that is wrong."""
    if not isinstance(dataset := trained.dataset, OwnDataset) or not dataset.classes:
        return
    plan = dataset.plan
    if plan.label and (plan.choices.label or plan.label == evident_label(plan.columns)):
        raise DataError(
            Message(
                f"The label “{plan.label}” holds {quoted(dataset.classes)}, and the model predicts "
                f"{quoted(trained.classes)}, so its errors cannot be counted. Name its classes",
                Flag("--class-name"),
                ", or audit it without labels",
                Flag("--no-label"),
                ".",
            )
        )


def _copies(dataset: Dataset) -> Ints:
    import pandas as pd

    if dataset.kind == "table":
        return splitting.copies_of_rows(dataset.collection.batch())
    instances = dataset.collection.plain
    contents = instances if dataset.kind == "text" else [each.tobytes() for each in instances]
    return np.asarray(pd.factorize(np.array(contents, dtype=object))[0])


def clusters_of(dataset: Dataset) -> Ints:
    """For each of the data set's indices, a number that its copies and its id's rows share."""
    if not isinstance(dataset, OwnDataset):
        return _copies(dataset)
    clusters = np.arange(dataset.size) if dataset.groups is None else dataset.groups
    for ids in _ids(dataset, _people(dataset)):
        together = splitting.merged(clusters, ids)
        clusters = clusters if together is None else together
    return clusters


def _people(dataset: OwnDataset) -> list[str]:
    """Columns such as "customer", which say whose row it is without being called an id."""
    return [
        name
        for name, column in dataset.plan.columns.items()
        if name.casefold() in _PEOPLE
        and name not in (dataset.plan.label, *dataset.plan.ids)
        and len(column.cells.distinct) > _FEWEST_PEOPLE
    ]


def _ids(dataset: OwnDataset, names: Sequence[str]) -> list[Ints]:
    """For each of these columns, a number below the data set's size that one id's rows share."""
    plan, is_joined = dataset.plan, isinstance(dataset.plan.raw, splitting.JoinedTable)
    numbers = (splitting.sharing_an_id(plan.columns[name].cells, is_joined) for name in names)
    return [np.unique(each[dataset.rows], return_inverse=True)[1] for each in numbers]


def text_column_of(trained: TrainedModel) -> str | None:
    """The first column of a table that the model reads as free text."""
    if trained.dataset.kind != "table":
        return None
    named = as_model(trained).text_columns() or trained.dataset.text_columns
    return next((name for name in named if name in trained.dataset.test.instances), None)


def training_of(trained: TrainedModel, indices: Ints, clusters: Ints) -> Training | None:
    """None unless the data says which instances the model learned from."""
    dataset = trained.dataset
    learned = splitting.shuffled(np.setdiff1d(dataset.train_indices, dataset.test_indices))
    if trained.whole_file is not None or not len(learned):
        return None
    copies, labels = _copies(dataset), np.array(dataset.whole.labels, dtype=object)
    twin = np.full(dataset.size, -1)
    twin[copies[learned]] = learned
    twins, shares_id = twin[copies[indices]], np.zeros(len(indices), dtype=bool)
    if isinstance(dataset, OwnDataset):
        for ids in _ids(dataset, [*dataset.plan.ids, *_people(dataset)]):
            shares_id |= np.isin(ids[indices], ids[learned])
    texts: list[str] = []
    if (column := text_column_of(trained)) or dataset.kind == "text":
        plain = dataset.collection.take(learned[:_MOST_TRAINING_TEXTS].tolist()).plain
        texts = [
            text if isinstance(text, str) else "" for text in (plain[column] if column else plain)
        ]
        texts = texts[: np.cumsum(list(map(len, texts))).searchsorted(_MOST_TRAINING_CHARACTERS)]
    used = learned[: len(texts)]
    is_relabelled = (twins >= 0) & (labels[twins] != labels[indices])
    return Training(
        len(learned),
        shares_id,
        np.bincount(copies[learned], minlength=dataset.size)[copies[indices]],
        is_relabelled,
        texts,
        labels[used].tolist(),
        clusters[used],
    )


def groups_named(
    trained: TrainedModel, data: Dataset | ColumnRoles, names: Sequence[str], indices: Ints
) -> "pd.DataFrame":
    """These columns of the data, whether or not the model reads them."""
    import pandas as pd

    if not names:
        return pd.DataFrame(index=pd.RangeIndex(len(indices)))
    dataset = trained.dataset
    # A model of the catalogue's data is given only its own columns.
    known = group_columns(data if type(data) is Dataset else dataset)
    if dataset.kind == "table":
        rows = dataset.collection.batch()
        encoded = one_hot.find_groups(rows)
        known |= {each.name: one_hot.collapsed(rows, [each])[each.name] for each in encoded}
    if not known:
        raise DataError(f"A group is a column of the data, and {dataset.name} has none.")
    found = [find_name("column for a group", name, list(known)) for name in names]
    return pd.DataFrame({name: known[name].iloc[indices].reset_index(drop=True) for name in found})


def groups_given(dataset: Dataset, values: "pd.DataFrame", indices: Ints) -> "pd.DataFrame":
    """The values are for the rows that are audited, in the order of the caller's data."""
    if not isinstance(dataset, OwnDataset):
        raise SettingsError(f"With {dataset.name}, groups must be names of its columns.")
    raw = dataset.plan.raw
    start = raw.n_first if isinstance(raw, splitting.JoinedTable) else 0
    if len(values) != (n := len(raw.places) - start):
        raise InputError(f"groups has {len(values):,} values, and the data {n:,} instances.")
    return values.iloc[dataset.rows[indices] - start].reset_index(drop=True)


def renamed_like(
    second: TrainedModel, theirs: Ints, first: TrainedModel, ours: Ints, options: Mapping[str, Any]
) -> TrainedModel:
    """The second model, with the first's names for the classes of the same labels.

    A `decision_threshold` among the `options` is for the same class in both.
    """
    if bool(first.classes) != bool(second.classes):
        raise SettingsError("One of the two models predicts a class and the other a number.")
    pairs = zip(
        map(second.dataset.label, theirs.tolist()),
        map(first.dataset.label, ours.tolist()),
        strict=True,
    )
    names = (
        dict(pairs)
        if first.classes and first.accuracy is not None and second.accuracy is not None
        else {}
    )
    spelled = {key_of(name): name for name in first.classes}
    classes = tuple(
        names.get(name, name if name in first.classes else spelled.get(key_of(name), name))
        for name in second.classes
    )
    if classes and set(classes).isdisjoint(first.classes):
        raise SettingsError(
            f"The two models have no class in common: one has {', '.join(first.classes[:6])}, and "
            f"the other {', '.join(classes[:6])}."
        )
    threshold = first.chosen_threshold if options.get("decision_threshold") is not None else None
    if threshold and (positive := first.classes[threshold.positive]) in classes:
        second = second.with_output_settings(
            decision_threshold=threshold.value,
            threshold_class=as_model(second).classes[classes.index(positive)],
        )
    return replace(second, classes=classes)
