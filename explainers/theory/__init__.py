"""References: what each method should return, worked out without the method's own code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explainers.core.capabilities import Capability
from explainers.core.results import Finding
from explainers.maskers.base import Masker
from explainers.theory import anchors, fred, lime, shap, tables
from explainers.theory.base import Options


@dataclass(frozen=True)
class Reference:
    """One way to work out what a method should return.

    `run` takes a `Request`, the method's settings and the reference's own `options`. Where its
    assumptions do not hold, it raises `NoTheory`.
    """

    method: str
    requires: Capability
    run: Callable[[Any, Any, Any], Finding]
    options: type[Options] = Options


# For each method, the strongest comes first.
REFERENCES = [
    Reference("lime", Capability.MASKS, lime.expected),
    Reference("lime", Capability.ROWS, tables.lime_limit),
    Reference("anchors", Capability.MASKS, anchors.expected_anchor, anchors.AnchorOptions),
    Reference("anchors", Capability.ROWS, tables.leaf_rule),
    Reference("fred", Capability.MASKS, fred.expected),
    Reference("maire", Capability.MASKS, anchors.expected_rule, anchors.AnchorOptions),
    Reference("maire", Capability.ROWS, tables.leaf_rule),
    Reference("shap", Capability.MASKS, shap.expected),
    Reference("shap", Capability.ROWS, tables.shapley_values),
]


def references_for(method: str, masker: Masker) -> list[Reference]:
    return [r for r in REFERENCES if r.method == method and r.requires in masker.capabilities]
