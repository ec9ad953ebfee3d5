"""The conjecture for differentiable models: anchors follow gradient times IDF."""

from bisect import bisect_left
from functools import cache

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.bounds import clopper_pearson
from explainers.core.diagnostics import AnchorDiagnostics
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks
from explainers.models.structure.heads import ACTIVATIONS, LinearHead, NetworkHead
from explainers.theory.anchors import answer
from explainers.theory.anchors.answer import BestRule, RuleGoal
from explainers.theory.base import Request
from explainers.theory.structure import TextStructure

_SAMPLES = 2000
_SHOWN_BEYOND_ANCHOR = 8


def position_weights(structure: TextStructure, target: int) -> Floats | None:
    """For each position, IDF times the gradient of the class's margin over the next best."""
    head, feature_map = structure.head, structure.feature_map
    features = feature_map.features(np.ones((1, feature_map.n_parts), dtype=bool))
    if isinstance(head, NetworkHead):
        first = head.weights[0][feature_map.columns]
        *hidden, logits = head.layers(first.T @ features + head.biases[0][:, None])
        slope = _margin_weights(logits[:, 0], target)
        for weights, output in zip(head.weights[:0:-1], hidden[::-1], strict=True):
            slope = weights @ slope * ACTIVATIONS[head.activation][1](output[:, 0])
        gradient = first @ slope
    elif isinstance(head, LinearHead):
        weights = head.weights[:, feature_map.columns]
        gradient = _margin_weights(weights @ features[:, 0] + head.intercepts, target) @ weights
    else:
        return None
    return np.asarray(feature_map.linear_map(gradient[None])[0][0])


def by_gradient(
    request: Request[Masker], masker: Masker, weights: Floats, goal: RuleGoal
) -> BestRule:
    order = np.argsort(-weights, kind="stable")

    @cache
    def successes(length: int, purpose: str = "conjecture") -> int:
        masks = bernoulli_masks(request.seed, purpose, _SAMPLES, masker.size, goal.keep)
        masks[:, order[:length]] = True
        return int(request.game.output.holds(request.game.evaluate(masks, masker)).sum())

    def passes(length: int) -> bool:
        return successes(length) >= goal.threshold * _SAMPLES

    most = 0
    while most < goal.longest and not passes(most):
        most = min(2 * most + 1, goal.longest)
    length = bisect_left(range(most), True, lo=(most + 1) // 2, key=passes)
    same_class = successes(length, "conjecture, measured again")
    shown = order[: length + _SHOWN_BEYOND_ANCHOR]
    return BestRule(
        order[:length].tolist(),
        same_class / _SAMPLES,
        clopper_pearson(same_class, _SAMPLES, 0.05),
        "estimated",
        answer.GRADIENT,
        AnchorDiagnostics(
            prefixes={"positions": shown.tolist(), "weights": weights[shown].tolist()}
        ),
        ("This is a conjecture, not a theorem.",),
    )


def _margin_weights(logits: Floats, target: int) -> Floats:
    """The combination of the logits that is the target's margin over the next best class."""
    if len(logits) == 1:
        return np.array([1.0 if target else -1.0])
    classes = np.arange(len(logits))
    rival = np.where(classes == target, -np.inf, logits).argmax()
    return np.asarray((classes == target) * 1.0 - (classes == rival))
