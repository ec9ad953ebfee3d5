"""References: what each method should return, worked out without the method's own code."""

from explainers.core.capabilities import Capability
from explainers.maskers.base import Masker
from explainers.theory import anchors, boxes, counterfactuals, estimates, fred, lime, shap, tables
from explainers.theory.base import Reference
from explainers.theory.lime.selection import allowing_selection

# For each method, the strongest comes first.
_THEORY = [
    Reference("lime", Capability.MASKS, lime.expected),
    Reference("anchors", Capability.MASKS, anchors.expected_anchor, anchors.AnchorOptions),
    Reference("fred", Capability.MASKS, fred.expected),
    Reference("maire", Capability.MASKS, anchors.expected_rule, anchors.AnchorOptions),
    Reference("shap", Capability.MASKS, shap.expected),
    Reference("counterfactual", Capability.ROWS, counterfactuals.fewest_changes),
    *boxes.REFERENCES,
    *tables.REFERENCES,
]


def theory_for(method: str, masker: Masker) -> list[Reference]:
    return _applying(_THEORY, method, masker)


def estimates_for(method: str, masker: Masker) -> list[Reference]:
    return _applying(estimates.REFERENCES, method, masker)


def _applying(references: list[Reference], method: str, masker: Masker) -> list[Reference]:
    return [
        allowing_selection(reference)
        for reference in references
        if reference.method == method and reference.requires in masker.capabilities
    ]
