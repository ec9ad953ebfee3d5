"""Independent estimates of what a method should return, for where there is no theory.

They draw samples of their own, and share no estimator or search with the methods.
"""

from explainers.core.capabilities import Capability
from explainers.theory.base import Reference
from explainers.theory.estimates import masks, removal, rows, rules, selection

REFERENCES = [
    Reference("lime", Capability.MASKS, masks.lime),
    Reference("lime", Capability.ROWS, rows.lime),
    Reference("anchors", Capability.MASKS, rules.mask_rule),
    Reference("anchors", Capability.ROWS, rules.table_anchor),
    Reference("fred", Capability.MASKS, removal.fred),
    Reference("maire", Capability.MASKS, rules.mask_rule),
    Reference("shap", Capability.MASKS, masks.shap),
    Reference("shap", Capability.ROWS, rows.shap),
    Reference("l2x", Capability.WORDS, selection.on_text),
    Reference("l2x", Capability.ROWS, selection.on_table),
]
