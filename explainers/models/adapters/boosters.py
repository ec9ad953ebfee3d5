"""The native Booster objects of XGBoost and LightGBM, with scikit-learn's interface."""

import json
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.models.predictions import softmax_link


def as_estimator(model: Any) -> Any:
    """A Booster as an estimator. Any other model is returned as it is."""
    kind = f"{type(model).__module__.partition('.')[0]}.{type(model).__name__}"
    wrappers = {"xgboost.Booster": XGBoostBooster, "lightgbm.Booster": LightGBMBooster}
    return wrappers[kind](model) if kind in wrappers else model


class _Booster(ABC):
    """Its objective makes it a classifier, with numbered classes. Any other is a regressor."""

    def __init__(self, n_classes: int, names: list[str] | None, width: int) -> None:
        self._estimator_type = "classifier" if n_classes else "regressor"
        self.n_features_in_ = width
        if n_classes:
            self.classes_ = np.arange(n_classes)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)

    @abstractmethod
    def _output(self, rows: Any, *, raw: bool) -> Floats: ...

    def decision_function(self, rows: Any) -> Floats:
        return self._output(rows, raw=True)

    def predict_proba(self, rows: Any) -> Floats:
        found = self._output(rows, raw=False)
        return np.column_stack([1 - found, found]) if found.ndim == 1 else found

    def predict(self, rows: Any) -> Floats | Ints:
        if self._estimator_type == "regressor":
            return self._output(rows, raw=False)
        return np.asarray(self.predict_proba(rows).argmax(axis=1))


class XGBoostBooster(_Booster):
    missing = np.nan

    def __init__(self, booster: Any) -> None:
        learner = json.loads(booster.save_config())["learner"]
        self._booster, self._objective = booster, learner["objective"]["name"]
        n_classes = 2 if self._objective.startswith("binary:") else 0
        n_classes = max(n_classes, int(learner["learner_model_param"]["num_class"]))
        super().__init__(n_classes, booster.feature_names, booster.num_features())
        # A Booster predicts with all its trees. One that was saved from an estimator stops at its
        # best round, as the estimator does.
        self.best_round = booster.attr("best_iteration") if booster.attr("scikit_learn") else None

    def get_booster(self) -> Any:
        return self._booster

    def predict_proba(self, rows: Any) -> Floats:
        if self._objective in ("multi:softmax", "binary:logitraw"):
            # These return classes or margins.
            return softmax_link(np.atleast_2d(self.decision_function(rows).T)).T
        return super().predict_proba(rows)

    def _output(self, rows: Any, *, raw: bool) -> Floats:
        import xgboost

        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        rounds = (0, 0 if self.best_round is None else int(self.best_round) + 1)
        # Columns were matched by name before, where both sides have names.
        found = self._booster.predict(
            matrix, output_margin=raw, validate_features=False, iteration_range=rounds
        )
        return np.asarray(found, dtype=float)


class LightGBMBooster(_Booster):
    def __init__(self, booster: Any) -> None:
        self.booster_ = booster
        objective = booster.dump_model(num_iteration=1).get("objective", "")
        n_classes = 2 if objective.startswith(("binary", "cross_entropy")) else 0
        if objective.startswith("multiclass"):
            n_classes = booster.num_model_per_iteration()
        super().__init__(n_classes, booster.feature_name(), booster.num_feature())

    def _output(self, rows: Any, *, raw: bool) -> Floats:
        return np.asarray(self.booster_.predict(rows, raw_score=raw))
