"""Three searches for the smallest subset whose drop from the mean reaches `needed`."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.drops import NOISE
from explainers.core.subsets import best_smallest, members, sizes
from explainers.methods.fred.counterfactuals import along_ranking
from explainers.methods.fred.sample import NO_SUBSET, Drops, Perturber, Sample, Subset

_BEAM = 4
_EXTENSIONS = 10
_TRUSTED_SUPPORT = 50


def exhaustive(drops: Floats, needed: float, largest: int) -> Subset:
    """From the exact drop of every subset."""
    lengths = sizes(len(drops).bit_length() - 1)
    allowed = (lengths >= 1) & (lengths <= largest)
    reachable = min(needed, float(drops[allowed].max()))
    best = int(best_smallest(drops, lengths, allowed & (drops >= reachable - NOISE))[0])
    positions = sorted(members(best), key=lambda position: -drops[1 << position])
    return Subset(tuple(positions), float(drops[best]), 0.0, 0)


def published(sample: Sample, singles: Drops, needed: float, largest: int) -> Subset:
    """The authors' beam search. Its winner is chosen and measured on the same samples."""
    best = None
    for subset in islice(_beam(sample, singles), largest):
        if best is None or subset.drop > best.drop:
            best = subset
        if best.drop >= needed:
            break
    return best or NO_SUBSET


def confirmed(
    perturber: Perturber, sample: Sample, singles: Drops, needed: float, largest: int
) -> Subset:
    """At each size, measure up to three proposals on fresh samples, and keep the best.

    The first adds the best remaining position to the last winner. The second is the beam search's,
    if enough samples perturb all of it. The third is the start of a counterfactual, which finds
    words that matter only when nearly all of them are gone.
    """
    fresh = perturber.sample(
        "confirmation", max(10, len(sample.values) // (8 if perturber.is_low_budget else 2))
    )
    order = np.argsort(-singles.values, kind="stable")
    ranking, beam = order.tolist(), _beam(sample, singles)
    rank = np.argsort(order).tolist()
    is_predicted = perturber.game.output.is_predicted
    flipping = (
        along_ranking(perturber, order, int(sample.draws[0])).tolist() if is_predicted else []
    )
    flipping.sort(key=rank.__getitem__)
    best = winner = NO_SUBSET
    for size in range(1, min(largest, len(ranking)) + 1):
        grown = (*winner.positions, next(p for p in ranking if p not in winner.positions))
        found = next(beam, NO_SUBSET)
        from_beam = found.positions if found.support >= _TRUSTED_SUPPORT else ()
        proposals = [grown, from_beam, flipping[:size]]
        ordered = {tuple(sorted(p, key=rank.__getitem__)) for p in proposals if len(p) == size}
        measured = (_measure(perturber, fresh, singles, positions) for positions in sorted(ordered))
        winner = max(measured, key=lambda subset: subset.drop)
        if winner.drop >= needed - NOISE:
            return winner
        if size == 1 or winner.drop > best.drop + 2 * winner.error + NOISE:
            best = winner
    return best


def _measure(
    perturber: Perturber, fresh: Sample, singles: Drops, positions: tuple[int, ...]
) -> Subset:
    """The subset's drop, from each fresh sample with and without the subset perturbed."""
    columns = list(positions)
    masks = fresh.masks.copy()
    masks[:, columns] = False
    gaps = fresh.values - perturber.score(masks, fresh.draws).values
    # A control variate: how often the subset is kept has a known mean, so that noise is removed.
    gaps -= (fresh.masks[:, columns] - perturber.keep) @ singles.values[columns] / perturber.keep
    return Subset(positions, float(gaps.mean()), float(gaps.std() / np.sqrt(len(gaps))), len(gaps))


def _beam(sample: Sample, singles: Drops) -> Iterator[Subset]:
    """The best candidate of each size, from one position upwards."""
    ranking = np.argsort(-singles.values, kind="stable").tolist()
    centred = sample.values - singles.mean
    beam: list[tuple[tuple[int, ...], Ints]] = [((), np.arange(len(centred)))]
    while True:
        candidates: dict[frozenset[int], tuple[tuple[float, float], tuple[int, ...], Ints]] = {}
        for positions, rows in beam:
            outside = (position for position in ranking if position not in positions)
            for position in islice(outside, _EXTENSIONS):
                supporting = rows[~sample.masks[rows, position]]
                if len(supporting):
                    grown = (*positions, position)
                    merit = -centred[supporting].mean(), float(singles.values[list(grown)].sum())
                    candidates.setdefault(frozenset(grown), (merit, grown, supporting))
        best = sorted(candidates.values(), key=lambda candidate: candidate[0], reverse=True)[:_BEAM]
        if not best:
            return
        beam = [(positions, rows) for _, positions, rows in best]
        (drop, _), positions, rows = best[0]
        spread = centred[rows].std(ddof=1) if len(rows) > 1 else centred.std()
        yield Subset(positions, float(drop), float(spread / np.sqrt(len(rows))), len(rows))
