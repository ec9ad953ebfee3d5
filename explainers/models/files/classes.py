"""Matching a user's model's classes with their data's, by their names or by the evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from explainers.core.arrays import Ints
from explainers.core.conditions import written
from explainers.core.errors import SettingsError
from explainers.core.messages import Flag, Message
from explainers.core.prose import quoted
from explainers.core.results import Label
from explainers.data.files.labels import is_placeholder
from explainers.data.files.spelling import cited, fold
from explainers.models.adapters import FunctionModel
from explainers.models.allowance import Allowance
from explainers.models.base import Model
from explainers.models.files.evidence import Evidence
from explainers.models.predictions import Predictions

_SAME = {"false": "0", "true": "1"}
_CITED = 5


class NamedFunction(Model):
    """A function with renamed classes. It may return new classes later, which keep their names.

    If the function returns only a class, that class gets probability 1.
    """

    def __init__(self, function: FunctionModel, names: Sequence[str]) -> None:
        self._function, self._names = function, list(names)
        self.classes = list(names)
        self.slow, self.allowance = function.slow, function.allowance
        self.batch_size, self.has_gradients = function.batch_size, function.has_gradients
        self.scaling = function.scaling

    def predict(self, batch: Any) -> Predictions:
        return self.complete(self._function.predict(batch))

    def predict_within(
        self, batch: Any, allowance: Allowance, *, again: bool = False
    ) -> Predictions:
        return self.complete(self._function.predict_within(batch, allowance, again=again))

    @property
    def corrections(self) -> int:
        return self._function.corrections

    @property
    def source(self) -> Any:
        return self._function.source

    def complete(self, outputs: Predictions) -> Predictions:
        self.classes = self._names + list(map(written, self._function.classes[len(self._names) :]))
        if outputs.probabilities is None and outputs.scores is None:
            return Predictions(outputs.predicted, np.eye(len(self.classes))[:, outputs.predicted])
        return outputs

    def caveat(self, target: int, predicted: int) -> str | None:
        return self._function.caveat(target, predicted)


def key_of(label: Label) -> str:
    key = fold(written(label)).removeprefix("label_")
    return _SAME.get(key, key)


class Match(NamedTuple):
    """`names` are for the model's classes, and `renamed` has new names for the data's, if any.

    `doubt` says why the match cannot be relied on. It `is_open` if no match stands out.
    """

    names: list[str]
    renamed: dict[str, str]
    notes: list[str]
    doubt: str | None = None
    is_open: bool = False


def match_classes(
    model_classes: Sequence[Label],
    data_classes: Sequence[str],
    labels: Sequence[str],
    outputs: Predictions,
    given: Sequence[str] | None = None,
    *,
    may_guess: bool = True,
    column: str | None = None,
) -> Match:
    """`outputs` are for instances with these `labels`, from `column`. `given` are a user's names.

    Where the evidence does not decide, the classes keep their own names, unless it `may_guess`.
    """
    if given is not None:
        if len(set(given)) != len(given) or len(given) != len(model_classes):
            raise SettingsError(
                f"The model has {len(model_classes)} classes, so they need as many different names."
            )
        model_classes = list(given)
    spelled = {key_of(label): label for label in data_classes}
    plain = list(map(written, model_classes))
    names = [name if name in data_classes else spelled.get(key_of(name), name) for name in plain]
    names = names if len(set(names)) == len(names) else plain
    unseen = [label for label in data_classes if label not in names]
    if not data_classes:
        return Match(names, {}, [])
    if outputs.present is not None and (are_numbered(plain) or are_numbered(data_classes)):
        return _several_labels(plain, data_classes, column or "label")
    evidence = Evidence.of(outputs, len(names), labels, data_classes)
    if not unseen:
        by_name = np.array([names.index(label) for label in data_classes])
        if given is None and evidence.refutes(by_name, best := evidence.best()):
            return Match(names, {}, [], _misnamed(plain, data_classes, evidence, by_name, best))
        return Match(names, {}, [])
    is_disjoint = len(unseen) == len(data_classes)
    is_numbered = are_numbered(plain) and (given is None or is_disjoint)
    if len(data_classes) == len(names) and (
        is_numbered or (are_numbered(data_classes) and is_disjoint)
    ):
        paired, note, doubt = _by_evidence(plain, data_classes, evidence)
        if may_guess or not doubt:
            if is_numbered:
                return Match(paired, {}, [note], doubt, bool(doubt))
            return Match(plain, dict(zip(paired, plain, strict=True)), [note], doubt, bool(doubt))
    note = (
        f"The model's classes are {quoted(names)}. It never predicts the data's "
        f"{quoted(unseen)}, so {'it has no accuracy' if is_disjoint else 'those count as wrong'}."
    )
    doubt = _minus_one(plain, data_classes) or _shifted(plain, data_classes)
    return Match(names, {}, [note], doubt if given is None else None)


def _several_labels(names: list[str], data_classes: Sequence[str], column: str) -> Match:
    """A multi-label model's label 1 is not a column's value 1, so the two are kept apart."""
    note = Message(
        f"The model gives each instance any of {len(names)} labels, so it has no accuracy against "
        f"{cited(column)} alone.",
        Message(" You can name its labels", Flag("--class-name"), ".")
        if are_numbered(names)
        else "",
    )
    apart = {each: f"{column} = {each}" for each in data_classes}
    return Match(names, apart if any(key_of(each).isdecimal() for each in apart) else {}, [note])


def placeholders_among(labels: Sequence[str], model_classes: Sequence[Label]) -> tuple[str, ...]:
    """Those labels, such as "pending", that are no class of the model. The commonest come first.

    A model that only numbers its classes has one for "pending" if the other labels are too few.
    """
    keys = set(map(key_of, model_classes))
    lacking = [name for name in labels if is_placeholder(name) and key_of(name) not in keys]
    n_spare = len(model_classes) - (len(labels) - len(lacking))
    has_room = 0 < n_spare <= len(lacking) and are_numbered(model_classes)
    return tuple(lacking[n_spare:] if has_room else lacking)


def are_numbered(labels: Sequence[Label]) -> bool:
    """From 0 or from 1; or as -1 and 1."""
    keys, n = set(map(key_of, labels)), len(labels)
    return keys in (set(map(str, range(n))), set(map(str, range(1, n + 1))), {"-1", "1"})


def _ranks(labels: Sequence[str]) -> Ints:
    """Each label's place in the order in which libraries number them: by size, or by alphabet."""
    try:
        keys: list[Any] = [float(key_of(label)) for label in labels]
    except ValueError:
        keys = list(labels)
    return np.argsort(np.argsort(keys))


def _by_evidence(
    names: Sequence[str], data_classes: Sequence[str], evidence: Evidence
) -> tuple[list[str], str, str | None]:
    """The data's class for each of the model's, a note on that, and any doubt about it."""
    in_order, best = np.argsort(_ranks(names))[_ranks(data_classes)], evidence.best()
    # Of many classes some are rare or alike, so the evidence need only bear the usual order out.
    is_borne_out = len(names) > 2 and evidence.supports(in_order)
    if is_borne_out and not evidence.prefers(best, in_order):
        best, is_decided = in_order, True
    else:
        is_decided = evidence.decides(best)
    pairs = _pairs(names, data_classes, best)
    note = Message(
        f"The model's classes were matched to the data's by agreement "
        f"({evidence.accuracy(best):.0%}): {pairs}. You can name them yourself",
        Flag("--class-name"),
        ".",
    )
    doubt = Message(
        f"The labels do not show which of the model's classes is which. The likeliest is that "
        f"{pairs}. If you know better, name them",
        Flag("--class-name"),
        ".",
    )
    return [data_classes[at] for at in np.argsort(best)], note, None if is_decided else doubt


def _misnamed(
    names: Sequence[str], data_classes: Sequence[str], evidence: Evidence, named: Ints, best: Ints
) -> str:
    return Message(
        f"The model's classes seem to be named otherwise than the data's. It is right on "
        f"{evidence.accuracy(named):.0%} of the labels, but on {evidence.accuracy(best):.0%} if "
        f"{_pairs(names, data_classes, best)}. If so, name its classes",
        Flag("--class-name"),
        ".",
    )


def _minus_one(names: Sequence[str], data_classes: Sequence[str]) -> str | None:
    """The doubt about labels that number the model's classes from 0, and also hold -1."""
    wanted = set(map(str, range(-1, len(names))))
    if set(map(key_of, data_classes)) != wanted or "-1" in map(key_of, names):
        return None
    return Message(
        f"The model has {len(names)} classes, and the labels are -1 to {len(names) - 1}. If -1 "
        "means that a row has no label, count it as blank",
        Flag("--blank-label"),
        ".",
    )


def _shifted(names: Sequence[str], data_classes: Sequence[str]) -> str | None:
    """The doubt about a model that numbers from 0, on data with only some of the classes 1 to n."""
    keys = [key_of(name) for name in names]
    below = {str(number + 1): str(number) for number in range(len(names))}
    wanted = [below.get(key_of(label)) for label in data_classes]
    if not set(wanted) <= set(keys) or not are_numbered(names):
        return None
    return Message(
        f"The model numbers its classes from 0, and the data seems to number them from 1. If so, "
        f"{_pairs(names, data_classes, np.array([keys.index(str(key)) for key in wanted]))}: name "
        "its classes",
        Flag("--class-name"),
        ".",
    )


def _pairs(names: Sequence[str], data_classes: Sequence[str], match: Ints) -> str:
    pairs = [f"{cited(names[match[at]])} is {cited(data_classes[at])}" for at in np.argsort(match)]
    return ", ".join(pairs[:_CITED]) + (" and so on" if len(pairs) > _CITED else "")
