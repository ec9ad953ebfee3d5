"""Reading tree ensembles as sums over their leaves.

Types are matched exactly, because a subclass may have changed anything.
"""

from collections.abc import Callable
from typing import Any

from explainers.models.structure.ensembles.catboost_trees import read_catboost
from explainers.models.structure.ensembles.lightgbm_trees import read_lightgbm
from explainers.models.structure.ensembles.scikit_learn import (
    read_boosting,
    read_forest,
    read_histogram_boosting,
)
from explainers.models.structure.ensembles.tree import Ensemble
from explainers.models.structure.ensembles.xgboost_trees import read_xgboost

# By the library, and the class's name without "Classifier" or "Regressor".
_READERS: dict[str, Callable[[Any], Ensemble]] = {
    "sklearn.DecisionTree": read_forest,
    "sklearn.ExtraTree": read_forest,
    "sklearn.RandomForest": read_forest,
    "sklearn.ExtraTrees": read_forest,
    "sklearn.GradientBoosting": read_boosting,
    "sklearn.HistGradientBoosting": read_histogram_boosting,
    "xgboost.XGB": read_xgboost,
    "xgboost.XGBRF": read_xgboost,
    "lightgbm.LGBM": read_lightgbm,
    "catboost.CatBoost": read_catboost,
    "explainers.CatBoostBooster": read_catboost,
    "explainers.XGBoostBooster": read_xgboost,
    "explainers.LightGBMBooster": read_lightgbm,
}


def reader_of(estimator: Any) -> Callable[[Any], Ensemble] | None:
    """The function that reads this estimator's trees, if it has any. It may raise `Unreadable`."""
    kind = type(estimator)
    name = kind.__name__.removesuffix("Classifier").removesuffix("Regressor")
    return _READERS.get(f"{kind.__module__.partition('.')[0]}.{name}")
