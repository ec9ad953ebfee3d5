"""Our default search: exact on few parts, and otherwise greedy with a fresh certificate."""

from bisect import bisect_left
from itertools import count

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.bounds import without_rounding_error
from explainers.core.subsets import best_smallest, contract, index_of, members, sizes
from explainers.methods.base import FIRST_ESTIMATE_UNDER
from explainers.methods.rules.certificate import Certificate, certify, is_hopeless
from explainers.methods.rules.precision import Batch, MarginRegression, MaskPrecision

# Up to this many calls, enumeration costs no more than a sampled search and its certificate.
_EXHAUSTIVE_CALLS = 2**11
_RANKING_SAMPLES = 600

# An anchor goes to certification when its rough precision is within this of the threshold.
_NEAR_THRESHOLD = 0.01
_PRUNE_UP_TO = 12


def can_exhaust(estimator: MaskPrecision, n_samples: int) -> bool:
    calls = min(4 * n_samples, _EXHAUSTIVE_CALLS) if estimator.is_low_budget else _EXHAUSTIVE_CALLS
    return estimator.can_enumerate([], calls)


def ranking_samples(n_samples: int) -> int:
    """The number of samples, with nothing held fixed, for the first ranking of the parts."""
    return min(_RANKING_SAMPLES, 3 * n_samples if n_samples >= FIRST_ESTIMATE_UNDER else n_samples)


def search_exhaustively(
    estimator: MaskPrecision, threshold: float, longest: int
) -> tuple[list[int], Certificate]:
    """The shortest anchor that passes; of those the most precise; of those the widest margin."""
    every = estimator.enumerate([])
    free_or_held = [(keep, 1.0) for keep in np.broadcast_to(estimator.keep, estimator.size)]
    precisions = without_rounding_error(contract(every.same_class * 1.0, free_or_held))
    lengths = sizes(estimator.size)
    allowed = lengths <= longest
    reachable = min(threshold, float(precisions[allowed].max()))
    ties = best_smallest(precisions, lengths, allowed & (precisions >= reachable))
    margins = contract(every.margins, free_or_held)[ties].round(9) if len(ties) > 1 else ties
    best = int(ties[margins.argmax()])
    anchor: list[int] = []
    left = list(members(best))
    while left:
        estimator.estimates[frozenset(anchor)] = float(precisions[index_of(anchor)])
        anchor.append(max(left, key=lambda position: precisions[index_of([*anchor, position])]))
        left.remove(anchor[-1])
    return anchor, Certificate.exact(float(precisions[best]))


def search_greedily(
    estimator: MaskPrecision, threshold: float, longest: int, n_samples: int
) -> tuple[list[int], Certificate]:
    """Grow an anchor along the ranking until fresh samples certify it."""
    ranking = MarginRegression(estimator)
    anchor: list[int] = []
    added: list[int] = []
    attempt = 0
    # Few samples can prove only a precision well over the threshold.
    promising = (1 + threshold) / 2 if estimator.is_low_budget else threshold - _NEAR_THRESHOLD
    for step in count():
        n = (
            ranking_samples(n_samples)
            if estimator.is_low_budget and not step
            else estimator.estimate_samples
        )
        if estimator.can_enumerate(anchor, 2 * estimator.estimate_samples):
            batch = estimator.enumerate(anchor)
        else:
            batch = estimator.sample(anchor, estimator.stream(f"search {step}"), n)
        ranking.add(batch)
        rate = estimator.estimates[frozenset(anchor)] = batch.precision
        is_last = len(anchor) >= longest
        if is_last or rate >= promising:
            for candidate in _candidates(estimator, anchor, len(added), threshold):
                attempt += 1
                may_skip = estimator.is_low_budget and not is_last
                if may_skip and is_hopeless(estimator, candidate, threshold, attempt, n_samples):
                    continue
                found = certify(estimator, candidate, threshold, attempt, n_samples)
                if found.settles(threshold, attempt, n_samples):
                    return candidate, found
            if is_last:
                break
        added = _next_positions(ranking.effects(), batch, anchor, threshold)
        anchor = (anchor + added)[:longest]
    return anchor, found


def _next_positions(
    effects: Floats, batch: Batch, anchor: list[int], threshold: float
) -> list[int]:
    """The best remaining positions, half as many as the regression says are still needed."""
    effects[anchor] = -np.inf
    order = np.argsort(-effects, kind="stable")[: len(effects) - len(anchor)]
    helpful = order[effects[order] > 0]
    missed = ~batch.same_class
    lifted = batch.margins[missed, None] + np.cumsum(
        ~batch.masks[missed][:, helpful] * effects[helpful], axis=1
    )
    weights = batch.weights
    enough = np.flatnonzero(weights[missed] @ (lifted <= 0) <= (1 - threshold) * weights.sum())
    needed = enough[0] + 1 if len(enough) else len(anchor)
    # The regression may be wrong, so one step at most doubles the anchor.
    return list(order[: max(1, min(needed // 2, len(anchor)))].tolist())


def _candidates(
    estimator: MaskPrecision, anchor: list[int], n_added: int, threshold: float
) -> list[list[int]]:
    """The anchors to certify: a shorter one first, if some of the words look needless."""
    clearly = min(1.0, threshold + _NEAR_THRESHOLD)
    lengths = range(len(anchor) - n_added + 1, len(anchor))
    first = bisect_left(lengths, clearly, key=lambda n: estimator.estimate([anchor[:n]])[0])
    shorter = anchor[: lengths[first]] if first < len(lengths) else anchor
    while 2 <= len(shorter) <= _PRUNE_UP_TO and not estimator.is_low_budget:
        # Dropping the last word would only return to an anchor that has already failed.
        options = [[p for p in shorter if p != dropped] for dropped in shorter[:-1]]
        rates = estimator.estimate(options)
        if max(rates) < clearly:
            break
        shorter = options[int(np.argmax(rates))]
    return [anchor] if shorter == anchor else [shorter, anchor]
