"""What each method should return, from the model's weights or from every possible mask."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explainers.core.results import Finding, InputKind
from explainers.theory import anchors, fred, lime, shap, tables
from explainers.theory.base import Options
from explainers.theory.lime import images


@dataclass(frozen=True)
class Theory:
    """`run` takes the method's own settings, and then `options` that only theory has."""

    run: Callable[[Any, Any, Any], Finding]
    options: type[Options] = Options


THEORIES: dict[InputKind, dict[str, Theory]] = {
    "text": {
        "lime": Theory(lime.expected),
        "anchors": Theory(anchors.expected, anchors.AnchorOptions),
        "fred": Theory(fred.expected),
        "maire": Theory(anchors.expected_of_words, anchors.AnchorOptions),
        "shap": Theory(shap.expected),
    },
    "table": {
        "lime": Theory(tables.lime_limit),
        "anchors": Theory(tables.leaf_rule),
        "maire": Theory(tables.leaf_rule),
        "shap": Theory(tables.shapley_values),
    },
    "image": {
        "lime": Theory(images.expected),
        "anchors": Theory(anchors.expected_of_words, anchors.AnchorOptions),
        "fred": Theory(fred.expected_under_mask),
        "maire": Theory(anchors.expected_of_words, anchors.AnchorOptions),
        "shap": Theory(shap.expected),
    },
}
