"""Users' functions and estimators, behind the `Model` interface."""

from typing import Any

from explainers.core.errors import ModelError
from explainers.models.adapters.estimator import EstimatorModel, MultiLabelModel
from explainers.models.adapters.function import FunctionModel
from explainers.models.adapters.multi_label import label_count
from explainers.models.adapters.outputs import OutputTypeChanged
from explainers.models.base import Model
from explainers.models.neural.classifiers import of_pipeline
from explainers.models.structure.pipelines import steps_of

__all__ = ["EstimatorModel", "FunctionModel", "OutputTypeChanged", "adapt"]


def adapt(model: Any) -> Model:
    """The adapter for a user's object. This is the one place that chooses it."""
    if type(model).__module__.startswith("transformers.pipelines."):
        return of_pipeline(model)
    if hasattr(model, "fit") or hasattr(model, "classes_"):
        return MultiLabelModel(model) if label_count(steps_of(model)[-1]) else EstimatorModel(model)
    if callable(function := getattr(model, "predict_proba", model)):
        return FunctionModel(function)
    raise ModelError(
        "The model must be a scikit-learn classifier, a function from a batch to class "
        f"scores, or a glass-box model; this is a {type(model).__name__}."
    )
