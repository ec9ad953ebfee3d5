"""Linear models and small networks, cut down to the features that one text holds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.models.predictions import Predictions, both_scores, softmax_link
from explainers.models.structure.feature_map import FeatureMap, as_columns

# From a masker's samples to the model's predictions for them.
FastPath = Callable[[Any], Predictions]

_BLOCK_CELLS = 1 << 15
_MIN_BLOCK_ROWS = 256

# Each activation in place, and its derivative in terms of its output.
ACTIVATIONS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "identity": (lambda x: x, np.ones_like),
    # NumPy compares with a row of zeros three times sooner than with a single one.
    "relu": (lambda x: np.maximum(x, np.zeros(x.shape[-1]), out=x), lambda y: (y > 0) * 1.0),
    "tanh": (lambda x: np.tanh(x, out=x), lambda y: 1 - y * y),
    "logistic": (lambda x: np.divide(1 + np.tanh(x / 2), 2, out=x), lambda y: y * (1 - y)),
}


class Head(ABC):
    """The classifier that sits on a bag of words."""

    @abstractmethod
    def restrict(self, feature_map: FeatureMap) -> FastPath: ...


@dataclass(frozen=True, eq=False)
class LinearHead(Head):
    """`weights` has a row for each class, or a single row for the second of two."""

    weights: Floats
    intercepts: Floats
    gives_probabilities: bool
    gives_scores: bool = True

    def restrict(self, feature_map: FeatureMap) -> FastPath:
        product = _product(feature_map, self.weights[:, feature_map.columns])
        return lambda masks: self.outputs(_in_blocks(product, masks, 1) + self.intercepts[:, None])

    def outputs(self, scores: Floats) -> Predictions:
        return Predictions.of(
            softmax_link(scores) if self.gives_probabilities else None,
            both_scores(scores) if self.gives_scores else None,
        )


@dataclass(frozen=True, eq=False)
class NetworkHead(Head):
    """A multilayer perceptron. Each matrix of `weights` is inputs by outputs."""

    weights: Sequence[Floats]
    biases: Sequence[Floats]
    activation: str

    def restrict(self, feature_map: FeatureMap) -> FastPath:
        first, n_parts = self.weights[0][feature_map.columns].T, feature_map.n_parts
        # Scaling and biases go in on the side of the inputs, so the wide layer is written once.
        joined = np.column_stack(
            [feature_map.switched_map(first), first[:, feature_map.shared], self.biases[0]]
        )

        def logits(masks: Masks) -> Floats:
            inputs = np.empty((joined.shape[1], len(masks)))
            kept, shared = inputs[:n_parts], inputs[n_parts:-1]
            kept[:], inputs[-1] = masks.view(np.uint8).T, 1
            shared[:] = feature_map.shared_features(kept)
            if feature_map.vectoriser.norm is not None:
                inputs[:-1] *= 1 / feature_map.lengths(kept, shared)
            return self.layers(joined @ inputs)[-1]

        return lambda masks: Predictions.of(
            softmax_link(_in_blocks(logits, masks, len(joined) // 2))
        )

    def layers(self, first: Floats) -> list[Floats]:
        """From the first layer before its activation: each hidden layer, and last the logits."""
        activate = ACTIVATIONS[self.activation][0]
        outputs = [first]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            outputs.append(weights.T @ activate(outputs[-1]) + biases[:, None])
        return outputs


def _in_blocks(function: Callable[[Masks], Floats], masks: Masks, width: int) -> Floats:
    """A few hundred rows at a time, so that they and `width` numbers for each stay in the cache."""
    block = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // max(width, masks.shape[1]))
    if len(masks) <= block:
        return function(masks)
    starts = range(0, len(masks), block)
    return np.concatenate([function(masks[start : start + block]) for start in starts], axis=1)


def _product(feature_map: FeatureMap, weights: Floats) -> Callable[[Masks], Floats]:
    """The map from masks to `weights @ features`, which never writes the features out."""
    is_additive, is_normalised = (
        feature_map.vectoriser.is_additive,
        feature_map.vectoriser.norm is not None,
    )
    if is_additive:
        slopes, offset = feature_map.linear_map(weights)
    else:
        slopes, offset = feature_map.switched_map(weights), np.zeros(len(weights))
    has_offset = offset.any()

    def product(masks: Masks) -> Floats:
        kept = as_columns(masks)
        result = slopes @ kept
        if has_offset:
            result += offset[:, None]
        if is_normalised or not is_additive:
            shared = feature_map.shared_features(kept)
            if not is_additive:
                result += weights[:, feature_map.shared] @ shared
            if is_normalised:
                result *= 1 / feature_map.lengths(kept, shared)
        return result

    return product
