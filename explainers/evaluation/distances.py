"""How far an explanation lies from its other runs, and from its reference."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from explainers.core.diagnostics import SubsetDiagnostics
from explainers.core.results import Explanation
from explainers.evaluation.rankings import PartIndex, Ranking

_ZERO = 1e-12


def jaccard(left: Iterable[Hashable], right: Iterable[Hashable]) -> float:
    a, b = set(left), set(right)
    return len(a & b) / len(a | b) if a or b else 1.0


def stability(found: Ranking, reruns: Sequence[Ranking], top: int) -> float:
    """FRED's robustness: the mean Jaccard similarity of what is cited to what other seeds cite."""
    return float(np.mean([jaccard(found.cited(top), other.cited(top)) for other in reruns]))


def reference_distance(
    part_index: PartIndex, found: Explanation, reference: Explanation
) -> float | None:
    """For weights, the relative error. For a rule, the Jaccard distance to the nearest best one.

    There is none from weights that are all zero, nor from a rule that is not known to be the best:
    a box that is there to be matched, or a rule that an estimate has only measured again.
    """
    if found.attribution and reference.attribution:
        ours, theirs = part_index.weights(found), part_index.weights(reference)
        gap, length = float(np.linalg.norm(ours - theirs)), float(np.linalg.norm(theirs))
        if length > _ZERO:
            return gap / length
        return 0.0 if gap <= _ZERO else None
    if (
        found.rule
        and reference.rule
        and reference.rule.box is None
        and reference.basis != "estimate"
    ):
        named = part_index.among(found, found.rule.parts)
        best = [reference.rule.parts, *SubsetDiagnostics.of(reference).ties]
        return 1 - max(jaccard(named, part_index.among(reference, parts)) for parts in best)
    return None
