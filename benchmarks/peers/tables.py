"""lime, anchor-exp and shap on a table, through one pipeline."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shap
from anchor.anchor_base import AnchorBaseBeam
from anchor.anchor_tabular import AnchorTabularExplainer
from lime.lime_tabular import LimeTabularExplainer

import explainers as ex
from benchmarks.peers.match import (
    LONG_RUN_SEED,
    Answer,
    Counted,
    Match,
    error_against,
    failures_among,
    weights_from,
)
from explainers.core.arrays import Floats
from explainers.models.catalogue import TrainedModel

_LONG_RUN, _TRUTH_SAMPLES = 100_000, 40_000


class Coded:
    """The peers need categories as numbers, which are mapped back for the pipeline."""

    def __init__(self, model: TrainedModel) -> None:
        self._pipeline, dataset = model.pipeline, model.dataset
        everything = pd.concat([dataset.test.instances, dataset.train.instances])
        self.columns = list(everything)
        self._levels = {
            j: pd.Index(everything[name].unique())
            for j, name in enumerate(self.columns)
            if not pd.api.types.is_numeric_dtype(everything[name])
        }
        self.names = {j: list(map(str, levels)) for j, levels in self._levels.items()}
        self.train = self.encode(dataset.train.instances)

    def encode(self, rows: pd.DataFrame) -> Floats:
        columns = [
            self._levels[j].get_indexer(rows[name]) if j in self._levels else rows[name]
            for j, name in enumerate(self.columns)
        ]
        return np.column_stack(columns).astype(float)

    def probabilities(self, rows: Floats) -> Any:
        columns = {
            name: self._levels[j].take(rows[:, j].astype(int)) if j in self._levels else rows[:, j]
            for j, name in enumerate(self.columns)
        }
        return self._pipeline.predict_proba(pd.DataFrame(columns))

    def classes(self, rows: Floats) -> Any:
        return self.probabilities(rows).argmax(axis=1)


def matches(model: TrainedModel) -> Iterator[Match]:
    """Each peer's explainer is built from the training rows beforehand, and that is not timed."""
    coded = Coded(model)
    ours = partial(weights_from, model, target=model.classes[1])
    long_run = partial(ours, n_samples=_LONG_RUN, seed=LONG_RUN_SEED)
    lime = LimeTabularExplainer(
        coded.train,
        categorical_features=list(coded.names),
        feature_selection="none",
        random_state=0,
    )

    def by_lime(row: pd.DataFrame) -> Answer:
        counted = Counted(coded.probabilities)
        found = dict(lime.explain_instance(coded.encode(row)[0], counted).local_exp[1])
        return Answer(counted.calls, np.array([found[column] for column in range(len(found))]))

    # The two bin a column differently, so they have no limit in common.
    yield Match("lime", by_lime, ours("lime"), lambda rows, answers: "–")
    yield _anchors(model, coded)

    def by_shap(row: pd.DataFrame) -> Answer:
        counted = Counted(lambda rows: coded.probabilities(rows)[:, 1])
        values = shap.Explainer(counted, background, seed=0)(coded.encode(row), silent=True).values
        return Answer(counted.calls, values[0])

    background = shap.maskers.Independent(coded.train)
    to_shapley = error_against(lambda row: long_run("shap")(row).content)
    yield Match("shap", by_shap, ours("shap"), to_shapley)


def _anchors(model: TrainedModel, coded: Coded) -> Match:
    """Each answer is a function that measures its anchor on new samples, from its own sampler."""
    explainer = AnchorTabularExplainer(model.classes, coded.columns, coded.train, coded.names)

    def theirs(row: pd.DataFrame) -> Answer:
        """What `explain_instance` does at its defaults, but keeping the anchor as data."""
        counted = Counted(coded.classes)
        np.random.seed(0)
        sample = explainer.get_sample_fn(coded.encode(row)[0], counted)[0]
        held = AnchorBaseBeam.anchor_beam(
            sample, delta=0.1, epsilon=0.15, batch_size=100, desired_confidence=0.95
        )["feature"]
        return Answer(counted.calls, lambda: sample(held, _TRUTH_SAMPLES)[2].mean())

    def ours(row: pd.DataFrame) -> Answer:
        found = ex.explain(model, row, "anchors")
        return Answer(found.provenance.model_calls, partial(true_precision, model, row, found))

    def judge(rows: Sequence[Any], precisions: Sequence[Any]) -> str:
        return failures_among([precision() for precision in precisions])

    return Match("anchor-exp", theirs, ours, judge)


def true_precision(model: Any, row: pd.DataFrame, found: ex.Explanation) -> float:
    """Precision under Anchors' sampler, with pandas and the printed conditions alone."""
    assert found.rule
    train, random = model.dataset.train.instances, np.random.default_rng(0)
    rows = train.sample(_TRUTH_SAMPLES, replace=True, random_state=random).reset_index(drop=True)
    for condition in found.rule.box or ():
        allowed = train.loc[condition.holds(train), condition.column]
        allowed = allowed if len(allowed) else row[condition.column]
        breaking = ~condition.holds(rows)
        rows.loc[breaking, condition.column] = random.choice(allowed.to_numpy(), breaking.sum())
    return float(np.mean(model.pipeline.predict(rows) == model.pipeline.predict(row)[0]))
