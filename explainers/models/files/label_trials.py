"""Trying a user's model with each column that could be the label, when our guess is doubtful."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from explainers.core.errors import DataError, ModelError
from explainers.data.files.own_dataset import OwnDataset
from explainers.data.files.roles import NO_LABEL, ColumnRoles
from explainers.models.catalogue import TrainedModel
from explainers.models.files.evidence import skill_of
from explainers.models.files.label_guess import is_group, with_rival

_SOME_SKILL, _GOOD_SKILL, _FULL_SKILL = 0.2, 0.5, 0.9999


class Trial(NamedTuple):
    """A model with its data, and the reasons to doubt that they belong together."""

    model: TrainedModel
    doubts: list[str]

    @property
    def skill(self) -> float:
        return skill_of(self.model)

    @property
    def has_other_classes(self) -> bool:
        """Whether the labels hold several classes that the model lacks."""
        labels, classes = set(self.model.dataset.classes), set(self.model.classes)
        is_multi_label = self.model.test_predictions.present is not None
        return not is_multi_label and len(labels - classes) > 1


def with_best_label(fit: Callable[[ColumnRoles], Trial], roles: ColumnRoles) -> Trial:
    """A label that fits poorly gives way only to one that fits. Otherwise its doubt stands."""
    if NO_LABEL not in roles.rival_labels:
        return fit(roles)
    rivals = [name for name in roles.rival_labels if name and not is_group(name)]

    def tried(label: str) -> Trial | None:
        with contextlib.suppress(ModelError, DataError):
            return fit(with_rival(roles, label))
        return None

    def best_of(labels: list[str], least: float = _SOME_SKILL) -> Trial | None:
        trials = (each for each in map(tried, labels) if each and not each.doubts)
        best = max(trials, key=lambda each: each.skill, default=None)
        return best if best and best.skill > least else None

    try:
        first = fit(roles)
    except ModelError:
        # We may have withheld one of its inputs.
        if found := best_of(rivals) or tried(NO_LABEL):
            return found
        raise
    # To take an input as the label changes the predictions, so that needs more evidence.
    assert isinstance(first.model.dataset, OwnDataset)
    inputs = [name for name in rivals if name in first.model.dataset.plan.features]
    unused = [name for name in rivals if name not in inputs]
    if first.doubts:
        return best_of(unused) or best_of(inputs, _GOOD_SKILL) or first
    if first.has_other_classes:
        return best_of(unused) or best_of(inputs, _GOOD_SKILL) or tried(NO_LABEL) or first
    if first.skill > _FULL_SKILL:
        # It may be the model's own output, which people add after the label.
        place = list(roles.columns).index
        return best_of([name for name in unused if place(name) < place(str(roles.label))]) or first
    best = best_of(unused, first.skill)
    return best if best and best.skill < _FULL_SKILL else first
