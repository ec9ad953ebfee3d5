"""Users' functions and estimators, behind the `Model` interface."""

from typing import Any

from explainers.core.errors import ModelError
from explainers.models.adapters.boosters import as_estimator
from explainers.models.adapters.estimator import EstimatorModel, MultiLabelModel
from explainers.models.adapters.function import FunctionModel
from explainers.models.adapters.last_step import is_regressor
from explainers.models.adapters.margins import label_count
from explainers.models.adapters.torch_module import TorchModel
from explainers.models.base import Model
from explainers.models.neural.classifiers import of_pipeline
from explainers.models.neural.tensors import is_module
from explainers.models.structure.pipelines import steps_of

__all__ = ["EstimatorModel", "FunctionModel", "adapt"]


def adapt(model: Any) -> Model:
    """The adapter for a user's object. This is the one place that chooses it."""
    if type(model).__module__.startswith("transformers.pipelines."):
        return of_pipeline(model)
    if is_module(model):
        return TorchModel(model)
    model = as_estimator(model)
    if getattr(model, "__name__", None) == "predict" and hasattr(model, "__self__"):
        # Read as a class score, a regressor's negative prediction would have its signs reversed.
        owner = as_estimator(model.__self__)
        model = owner if is_regressor(owner) else model
    if hasattr(model, "fit") or hasattr(model, "classes_") or is_regressor(model):
        is_multi_label = not is_regressor(model) and label_count(steps_of(model)[-1])
        return MultiLabelModel(model) if is_multi_label else EstimatorModel(model)
    if callable(function := getattr(model, "predict_proba", model)):
        return FunctionModel(function)
    hint = " Pass its `predict` method as the function." if hasattr(model, "predict") else ""
    raise ModelError(
        "The model must be a scikit-learn estimator, a Booster, a torch module, a function of a "
        f"batch, or a glass-box model; this is a {type(model).__name__}.{hint}"
    )
