"""Reading tree ensembles as sums over their leaves.

Types are matched exactly, because a subclass may have changed anything.
"""

from collections.abc import Callable
from typing import Any

from explainers.models.structure.ensembles.lightgbm_trees import read_lightgbm
from explainers.models.structure.ensembles.scikit_learn import (
    read_boosting,
    read_forest,
    read_histogram_boosting,
)
from explainers.models.structure.ensembles.tree import Ensemble
from explainers.models.structure.ensembles.xgboost_trees import read_xgboost

_READERS: dict[str, Callable[[Any], Ensemble]] = {
    "sklearn.DecisionTreeClassifier": read_forest,
    "sklearn.ExtraTreeClassifier": read_forest,
    "sklearn.RandomForestClassifier": read_forest,
    "sklearn.ExtraTreesClassifier": read_forest,
    "sklearn.GradientBoostingClassifier": read_boosting,
    "sklearn.HistGradientBoostingClassifier": read_histogram_boosting,
    "xgboost.XGBClassifier": read_xgboost,
    "xgboost.XGBRFClassifier": read_xgboost,
    "lightgbm.LGBMClassifier": read_lightgbm,
}


def reader_of(estimator: Any) -> Callable[[Any], Ensemble] | None:
    """The function that reads this estimator's trees, if it has any. It may raise `Unreadable`."""
    kind = type(estimator)
    return _READERS.get(f"{kind.__module__.partition('.')[0]}.{kind.__name__}")
