"""The last step of a pipeline that predicts a number."""

from typing import Any

from explainers.core.errors import ModelError
from explainers.core.results import Label
from explainers.models.calls import answer_of, one_number
from explainers.models.predictions import Predictions
from explainers.models.structure.pipelines import own_name, steps_of


def is_regressor(estimator: Any) -> bool:
    last = steps_of(estimator)[-1]
    if getattr(last, "_estimator_type", None) == "regressor":
        return True
    if not hasattr(last, "__sklearn_tags__"):
        return False
    from sklearn import base

    return isinstance(last, base.BaseEstimator) and bool(base.is_regressor(last))


class Regressor:
    """Turns features into predictions."""

    threshold = None

    def __init__(self, estimator: Any) -> None:
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        self._last = steps_of(estimator)[-1]
        self.classes: list[Label] = []
        try:
            if own_name(self._last):
                check_is_fitted(self._last)
        except NotFittedError:
            raise ModelError(f"The model ({own_name(self._last)}) has not been fitted.") from None

    def predict(self, features: Any, n: int) -> Predictions:
        return Predictions.of_numbers(one_number(answer_of(self._last.predict, features, n)))
