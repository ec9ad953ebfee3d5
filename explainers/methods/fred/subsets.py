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
    sampler: Perturber, sample: Sample, singles: Drops, needed: float, largest: int
) -> Subset:
    """At each size, measure a few proposals on fresh samples, all of which perturb them.

    One adds the best position left to the last winner. One is the beam's, while it has support.
    One is part of a counterfactual, which finds words that matter only when nearly all are gone.
    """
    fresh = sampler.sample(
        "confirmation", max(10, len(sample.values) // (8 if sampler.is_low_budget else 2))
    )
    order = np.argsort(-singles.values, kind="stable")
    ranking, beam = order.tolist(), _beam(sample, singles)
    rank = np.argsort(order).tolist()
    is_supported = sampler.game.output.is_predicted
    flipping = along_ranking(sampler, order, int(sample.draws[0])).tolist() if is_supported else []
    flipping.sort(key=rank.__getitem__)
    best = winner = NO_SUBSET
    for size in range(1, min(largest, len(ranking)) + 1):
        grown = (*winner.positions, next(p for p in ranking if p not in winner.positions))
        found = next(beam, NO_SUBSET)
        proposals = [grown, found.positions * (found.support >= _TRUSTED_SUPPORT), flipping[:size]]
        ordered = {tuple(sorted(p, key=rank.__getitem__)) for p in proposals if len(p) == size}
        measured = (_measure(sampler, fresh, singles, positions) for positions in sorted(ordered))
        winner = max(measured, key=lambda subset: subset.drop)
        if winner.drop >= needed - NOISE:
            return winner
        if size == 1 or winner.drop > best.drop + 2 * winner.error + NOISE:
            best = winner
    return best


def _measure(
    sampler: Perturber, fresh: Sample, singles: Drops, positions: tuple[int, ...]
) -> Subset:
    """Each fresh text against itself with the subset perturbed."""
    columns = list(positions)
    masks = fresh.masks.copy()
    masks[:, columns] = False
    gaps = fresh.values - sampler.score(masks, fresh.draws).values
    # A control variate: the subset's own coins have a known mean, so their luck can be taken out.
    gaps -= (fresh.masks[:, columns] - sampler.keep) @ singles.values[columns] / sampler.keep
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
