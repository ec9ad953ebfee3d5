"""Closed forms for shortcut models, which predict a class only if all of some words are present."""

from explainers.models.glass_box import RuleHead
from explainers.models.glass_box.rules import Clause, Expression
from explainers.theory.enumeration import Groups
from explainers.theory.structure import TextStructure


def rarest_first(structure: TextStructure | None, groups: Groups, target: int) -> Groups | None:
    """The copies of each required word, if the model is a shortcut that the text meets."""
    if structure is None or not isinstance(head := structure.head, RuleHead) or target != 1:
        return None
    is_met = len(groups) == len(head.words) == structure.feature_map.counts.shape[0]
    return sorted(groups, key=len) if is_met and _is_conjunction(head.expression) else None


def survival(groups: Groups, p: float) -> float:
    """The probability that each of these words keeps a copy, if a copy is hidden at rate p."""
    probability = 1.0
    for copies in groups:
        probability *= 1 - p ** len(copies)
    return probability


def _is_conjunction(expression: Expression) -> bool:
    if not isinstance(expression, Clause):
        return True
    return expression.operator == "and" and all(map(_is_conjunction, expression.operands))
