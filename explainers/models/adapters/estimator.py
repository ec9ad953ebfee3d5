"""A scikit-learn estimator or pipeline as a model."""

import operator
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from explainers.core.arrays import Floats
from explainers.core.errors import ModelError
from explainers.maskers.base import Masker
from explainers.maskers.table import TableMasker
from explainers.models.adapters.features import (
    features_of,
    match_columns,
    names_read,
    vectorised_columns,
)
from explainers.models.adapters.last_step import (
    Classifier,
    MultiLabelClassifier,
    Regressor,
    is_regressor,
)
from explainers.models.base import Model
from explainers.models.calls import SeveralOutputs
from explainers.models.predictions import Predictions
from explainers.models.structure import table_features
from explainers.models.structure.bag_of_words import BagOfWords
from explainers.models.structure.heads import FastPath
from explainers.models.structure.pipelines import (
    LINEAR_REGRESSORS,
    PREDICT_THE_HIGHEST,
    Unreadable,
    agrees,
    own_name,
    read_pipeline,
    steps_of,
    threshold_wrapper_of,
    treats_columns_apart,
)

_CHECKED_MASKS = 6


class BaseEstimatorModel(Model):
    """Transformers and then a classifier, taken out of any pipelines, searches and wrappers."""

    def __init__(
        self,
        estimator: Any,
        steps: list[Any],
        classifier: Classifier | MultiLabelClassifier | Regressor,
    ) -> None:
        self.steps = steps
        self.classes = list(classifier.classes)
        self.image_size = getattr(self.steps[0], "image_size", None)
        self._estimator, self._classifier = estimator, classifier
        self._attributes = _attributes_of(estimator)

    def predict(self, batch: Any) -> Predictions:
        return self._classifier.predict(self.features(batch), len(batch))

    def features(self, batch: Any) -> Any:
        """What the last step is given."""
        return features_of(self.steps, batch, self.convert)

    def unread_columns(self, keys: Sequence[Any]) -> list[int]:
        places = match_columns(names_read(self.steps[0]), keys)
        return [] if places is None else sorted(set(range(len(keys))) - set(places))

    def text_columns(self) -> list[str] | None:
        return vectorised_columns(self.steps[0])

    @property
    def source(self) -> Any:
        return self._estimator

    def current(self) -> Model:
        if _are_same(self._attributes, _attributes_of(self._estimator)):
            return self
        picked = () if self.output_index is None else (self.output_index,)
        model = type(self)(self._estimator, *picked)
        if model._classifier.classes != self._classifier.classes:
            raise ModelError(
                "The model has been fitted to other classes since it was loaded. Load it again."
            )
        model.classes, model.quantity = self.classes, self.quantity
        return model


class MultiLabelModel(BaseEstimatorModel):
    """A fitted multi-label classifier or pipeline."""

    opaque_reason = "it has several labels"

    def __init__(self, estimator: Any) -> None:
        steps = steps_of(estimator)
        super().__init__(estimator, steps, MultiLabelClassifier(steps[-1]))


class EstimatorModel(BaseEstimatorModel):
    """A fitted estimator or pipeline that gives each input one class, or one number.

    `threshold` is a wrapper's decision threshold, if there is one. The predicted class then
    follows from it, and need not be the one with the highest score.
    """

    can_pick_output = True

    def __init__(self, estimator: Any, output: int | None = None) -> None:
        """`output` picks one of a regressor's several numbers."""
        self.task = "regression" if is_regressor(estimator) else "classification"
        self.output_index, steps = output, steps_of(estimator)
        members = getattr(steps[-1], "estimators_", ())
        if own_name(steps[-1]) == "MultiOutputRegressor" and output in range(len(members)):
            # Each output has a model of its own, which may have a formula.
            assert output is not None
            steps, output = [*steps[:-1], *steps_of(members[output])], None
        self._own_output = output
        last = Regressor(steps[-1], output) if self.task == "regression" else Classifier(estimator)
        super().__init__(estimator, steps, last)
        self.threshold, self.score_link = last.threshold, getattr(last, "link", None)
        is_shared = len(steps) > 1 and self.output_index is None
        self._read_structure(_structures.get(estimator) if is_shared else None)

    def place_of(self, index: int) -> int:
        """Where the explained output is among those of the last step, given `Output.index`."""
        return index if self._own_output is None else self._own_output

    def _of_output(self, index: int) -> Model:
        return EstimatorModel(self._estimator, index)

    @property
    def needs_trial(self) -> bool:
        if self.model_id or (self.structure and self.structure.head):
            return False
        *transformers, last = self.steps
        # A calibrated classifier may hold any other.
        is_known = (
            own_name(last) in PREDICT_THE_HIGHEST - {"CalibratedClassifierCV"} | LINEAR_REGRESSORS
        )
        return not (is_known and all(map(treats_columns_apart, transformers)))

    def checked_fast_path(self, masker: Masker) -> FastPath | None:
        """Fitting again replaces attributes, but an edit in place shows only in the answers."""
        for is_read_again in (False, True):
            if is_read_again:
                self._read_structure(None)
            found = self.fast_path(masker)
            if found is None or agrees(found, self.predict, masker, _CHECKED_MASKS):
                return found
        self.structure = None
        self.opaque_reason = "its pipeline treats this text in a way that we cannot reproduce"
        return None

    def fast_path(self, masker: Masker) -> FastPath | None:
        if not isinstance(masker, TableMasker):
            return super().fast_path(masker)
        if self.convert:
            return None
        encoder = table_features.read(self.steps, self.features, masker.row)
        if encoder is None:
            return None

        def predict(rows: Floats) -> Predictions:
            features = encoder.encode(rows)
            if features is None:
                return self.predict(masker.render(rows))
            return self._classifier.predict(features, len(rows))

        return predict

    def _read_structure(self, known: "_Structure | None") -> None:
        if known and _are_same(known.attributes, self._attributes):
            self.structure, self.opaque_reason = known.structure, known.reason
            return
        if len(self.steps) < 2:
            self.opaque_reason = "it is not a pipeline that starts with a word vectoriser"
            return
        try:
            self.structure = read_pipeline(
                self.steps,
                self._classifier.predict,
                self.predict,
                self._own_output,
                has_threshold=self.threshold is not None,
            )
            self.opaque_reason = ""
        except (Unreadable, SeveralOutputs) as error:
            self.structure, self.opaque_reason = None, str(error)
        # A vectoriser sets attributes of its own on first use.
        self._attributes = _attributes_of(self._estimator)
        if self.output_index is None:
            _structures[self._estimator] = _Structure(
                self._attributes, self.structure, self.opaque_reason
            )


class _Structure(NamedTuple):
    attributes: list[Any]
    structure: BagOfWords | None
    reason: str


# Reading a pipeline can take longer than explaining it, so it is done once for each.
_structures: "weakref.WeakKeyDictionary[Any, _Structure]" = weakref.WeakKeyDictionary()


def _attributes_of(estimator: Any) -> list[Any]:
    """The objects that fitting or `set_params` would replace."""
    steps = steps_of(estimator)
    holders = [*steps, *(getattr(step, "_tfidf", None) for step in steps)]
    values = [value for each in holders for value in getattr(each, "__dict__", {}).values()]
    wrapper = threshold_wrapper_of(estimator)
    return values + [
        getattr(wrapper, name, None)
        for name in ("threshold", "best_threshold_", "pos_label", "response_method")
    ]


def _are_same(some: list[Any], others: list[Any]) -> bool:
    return len(some) == len(others) and all(map(operator.is_, some, others))
