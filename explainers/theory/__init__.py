"""References: what each method should return, worked out without the method's own code."""

from explainers.core.capabilities import Capability
from explainers.maskers.base import Masker
from explainers.theory import anchors, boxes, fred, lime, shap, tables
from explainers.theory.base import Reference

# For each method, the strongest comes first.
REFERENCES = [
    Reference("lime", Capability.MASKS, lime.expected),
    Reference("anchors", Capability.MASKS, anchors.expected_anchor, anchors.AnchorOptions),
    Reference("fred", Capability.MASKS, fred.expected),
    Reference("maire", Capability.MASKS, anchors.expected_rule, anchors.AnchorOptions),
    Reference("shap", Capability.MASKS, shap.expected),
    *boxes.REFERENCES,
    *tables.REFERENCES,
]


def references_for(method: str, masker: Masker) -> list[Reference]:
    return [r for r in REFERENCES if r.method == method and r.requires in masker.capabilities]
