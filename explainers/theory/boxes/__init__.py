"""References for rules on tables."""

from explainers.core.capabilities import Capability
from explainers.theory.base import Reference
from explainers.theory.boxes.leaf import leaf_rule
from explainers.theory.boxes.proof import widest_box

REFERENCES = [
    Reference("anchors", Capability.ROWS, leaf_rule),
    Reference("maire", Capability.ROWS, widest_box),
]
