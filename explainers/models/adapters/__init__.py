"""Users' functions and estimators, behind the `Model` interface."""

from explainers.models.adapters.estimator import EstimatorModel
from explainers.models.adapters.function import FunctionModel, OutputTypeChanged

__all__ = ["EstimatorModel", "FunctionModel", "OutputTypeChanged"]
