"""How far an explanation lies from its other runs, and from its theory."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from explainers.core.results import Explanation
from explainers.evaluation.rankings import PartIndex, Ranking

_ZERO = 1e-12


def jaccard(left: Iterable[Hashable], right: Iterable[Hashable]) -> float:
    a, b = set(left), set(right)
    return len(a & b) / len(a | b) if a or b else 1.0


def stability(found: Ranking, reruns: Sequence[Ranking], top: int) -> float:
    """FRED's robustness: the mean Jaccard similarity of what is cited to what other seeds cite."""
    return float(np.mean([jaccard(found.cited(top), other.cited(top)) for other in reruns]))


def theory_distance(part_index: PartIndex, found: Explanation, theory: Explanation) -> float | None:
    """For weights, the relative error. For a rule, the Jaccard distance to the nearest best one.

    There is none from weights that are all zero, nor from a rule that is only there to be beaten.
    """
    if found.attribution and theory.attribution:
        ours, theirs = part_index.weights(found), part_index.weights(theory)
        gap, length = float(np.linalg.norm(ours - theirs)), float(np.linalg.norm(theirs))
        if length > _ZERO:
            return gap / length
        return 0.0 if gap <= _ZERO else None
    if found.rule and theory.rule and not theory.diagnostics.is_floor:
        named = part_index.among(found, found.rule.parts)
        best = [theory.rule.parts, *theory.diagnostics.ties]
        return 1 - max(jaccard(named, part_index.among(theory, parts)) for parts in best)
    return None
