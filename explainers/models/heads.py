"""Linear models and small networks, cut down to the features that one text holds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.models.bag_of_words import Layout
from explainers.models.outputs import Outputs, both_scores, softmax_link

FastPath = Callable[[Masks], Outputs]

_BLOCK_CELLS = 1 << 15
_MIN_BLOCK_ROWS = 256

# Each activation in place, and its derivative in terms of its output.
ACTIVATIONS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "identity": (lambda x: x, np.ones_like),
    "relu": (lambda x: np.maximum(x, 0, out=x), lambda y: (y > 0) * 1.0),
    "tanh": (lambda x: np.tanh(x, out=x), lambda y: 1 - y * y),
    "logistic": (lambda x: np.divide(1 + np.tanh(x / 2), 2, out=x), lambda y: y * (1 - y)),
}


class Head(ABC):
    """The classifier that sits on a bag of words."""

    @abstractmethod
    def restrict(self, layout: Layout) -> FastPath: ...


@dataclass(frozen=True, eq=False)
class LinearHead(Head):
    """`weights` has a row for each class, or a single row for the second of two."""

    weights: Floats
    intercepts: Floats
    gives_probabilities: bool
    gives_scores: bool = True

    def restrict(self, layout: Layout) -> FastPath:
        product = _product(layout, self.weights[:, layout.columns])
        return lambda masks: self.outputs(_in_blocks(product, masks) + self.intercepts[:, None])

    def outputs(self, scores: Floats) -> Outputs:
        return Outputs.of(
            softmax_link(scores) if self.gives_probabilities else None,
            both_scores(scores) if self.gives_scores else None,
        )


@dataclass(frozen=True, eq=False)
class NetworkHead(Head):
    """A multilayer perceptron. Each matrix of `weights` is inputs by outputs."""

    weights: Sequence[Floats]
    biases: Sequence[Floats]
    activation: str

    def restrict(self, layout: Layout) -> FastPath:
        product = _product(layout, self.weights[0][layout.columns].T)

        def logits(masks: Masks) -> Floats:
            return self.layers(product(masks))[-1]

        return lambda masks: Outputs.of(softmax_link(_in_blocks(logits, masks)))

    def layers(self, first_product: Floats) -> list[Floats]:
        """The output of each hidden layer, and last the logits."""
        activate = ACTIVATIONS[self.activation][0]
        first_product += self.biases[0][:, None]
        outputs = [first_product]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            outputs.append(weights.T @ activate(outputs[-1]) + biases[:, None])
        return outputs


def _in_blocks(function: Callable[[Masks], Floats], masks: Masks) -> Floats:
    """A few hundred rows at a time, whose intermediate arrays stay in the CPU's cache."""
    block = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // masks.shape[1])
    starts = range(0, len(masks), block)
    return np.concatenate([function(masks[start : start + block]) for start in starts], axis=1)


def _product(layout: Layout, weights: Floats) -> Callable[[Masks], Floats]:
    """The map from masks to `weights @ features`, skipping the features where that is exact."""
    vectoriser = layout.vectoriser
    if not vectoriser.is_additive or vectoriser.norm is not None:
        return lambda masks: weights @ layout.features(masks)
    slopes, offset = layout.linear_map(weights)
    return lambda masks: slopes @ masks.astype(float).T + offset[:, None]
