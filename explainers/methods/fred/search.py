"""FRED's samples, and its searches for a subset and for counterfactuals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from explainers.core.arrays import Bits, Floats, Ints, Masks
from explainers.core.drops import NOISE
from explainers.core.results import Counterfactual
from explainers.core.subsets import best_smallest, members, sizes
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks, row_draws
from explainers.methods import regression

# A regression needs several samples per position to be more accurate than plain means.
_SAMPLES_PER_POSITION = 4


@dataclass(frozen=True)
class Perturber:
    """How instances are perturbed, and which output is explained."""

    game: Game[Masker]
    masker: Masker
    keep: float
    scale: str
    seed: int
    is_low_budget: bool = False

    def sample(self, purpose: str, n: int) -> "Sample":
        masks = bernoulli_masks(self.seed, purpose, n, self.masker.size, self.keep)
        return self.score(masks, row_draws(self.seed, purpose, n))

    def score(self, masks: Masks, draws: Bits) -> "Sample":
        scored = self.game.evaluate(masks, self.masker, draws)
        return Sample(masks, draws, scored, scored.on(self.scale))


@dataclass(frozen=True)
class Sample:
    masks: Masks
    draws: Bits
    scored: Values
    values: Floats


@dataclass(frozen=True)
class Drops:
    """Each position's drop from the mean output over perturbed texts, and that mean."""

    values: Floats
    errors: Floats
    mean: float
    mean_error: float


@dataclass(frozen=True)
class Subset:
    """Positions, their drop from the mean, and how many samples it rests on (0 if exact)."""

    positions: tuple[int, ...]
    drop: float
    error: float
    support: int


NO_SUBSET = Subset((), 0.0, 0.0, 0)


def mean_drops(sample: Sample) -> Drops:
    """The published estimate: the mean of all samples minus the mean where a position is gone."""
    n = len(sample.values)
    mean = float(sample.values[0] + (sample.values - sample.values[0]).mean())
    centred = sample.values - mean
    powers = np.array([np.ones(n), centred, centred**2])
    kept = regression.sums_where(sample.masks, powers)
    gone = powers.sum(axis=1, keepdims=True) - kept
    (kept_mean, kept_variance), (gone_mean, gone_variance) = map(_mean_and_variance, (kept, gone))
    # The drop is the share of samples that keep the position, times the gap between the groups.
    share = np.where(gone[0] > 0, kept[0] / n, 0.0)
    errors = share * np.sqrt(kept_variance + gone_variance)
    return Drops(share * (kept_mean - gone_mean), errors, mean, float(centred.std() / np.sqrt(n)))


def fitted_drops(sample: Sample, keep: float) -> Drops:
    """The same drops with less noise: a regression takes out what the other positions add.

    Positions are perturbed independently, so each slope estimates the gap between the same two
    groups whatever the model is.
    """
    n, size = sample.masks.shape
    if min(keep, 1 - keep) * n < 0.5 * _SAMPLES_PER_POSITION * size:
        return mean_drops(sample)
    fit = regression.fit(sample.masks, sample.values, np.ones(n), 0.0)
    mean = fit.intercept + keep * float(fit.values.sum())
    mean_error = float(np.sqrt(fit.residuals @ fit.residuals / (n - size - 1) / (n - size)))
    return Drops(keep * fit.values, keep * fit.errors, mean, mean_error)


def _mean_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    """From the sums of 1, y and y², a group's mean and the variance of that mean."""
    n = np.maximum(sums[0], 1)
    mean = sums[1] / n
    return mean, np.maximum(sums[2] / n - mean**2, 0) / np.maximum(n - 1, 1)


# Inputs close to the instance that the model puts in another class.

_CUTS = 48
_STARTS_PER_COUNTERFACTUAL = 2
# Undoing changes one by one takes about the square of their number in model calls.
_UNDO_UP_TO, _LOW_BUDGET_UNDO_UP_TO = 600, 12


def find(
    perturber: Perturber, sample: Sample, drops: Floats, wanted: int
) -> tuple[Counterfactual, ...]:
    """Up to `wanted` distinct counterfactuals, fewest changes first.

    When a class other than the predicted one is explained, they are texts that get that class.
    """
    if not wanted:
        return ()
    game = perturber.game
    support = drops if game.output.is_predicted else -drops
    starts = wanted * (1 if perturber.is_low_budget else _STARTS_PER_COUNTERFACTUAL)
    found = _search(perturber, sample, np.argsort(-support, kind="stable"), starts)
    texts = sorted(found, key=lambda text: len(found[text][0]))[:wanted]
    if not texts:
        return ()
    changes, draws = zip(*(found[text] for text in texts), strict=True)
    confirmed = game.confirm(
        _rows(perturber, changes), perturber.masker, np.array(draws, dtype=np.uint64)
    )
    counterfactuals = []
    for row in np.flatnonzero(perturber.game.output.flips(confirmed)):
        changed, draw = found[texts[row]]
        counterfactuals.append(
            Counterfactual(
                texts[row],
                float(confirmed.on(perturber.scale)[row]),
                game.output.label(confirmed.predicted[row]),
                tuple(changed.tolist()),
                tuple(perturber.masker.replacement(position, draw) for position in changed),
            )
        )
    return tuple(counterfactuals)


def _search(
    perturber: Perturber, sample: Sample, ranking: Ints, starts: int
) -> dict[str, tuple[Ints, int]]:
    """Minimal counterfactuals, keyed by their text, each with its changed positions and draw."""
    found: dict[str, tuple[Ints, int]] = {}
    rows = np.flatnonzero(perturber.game.output.flips(sample.scored))
    rows = rows[np.argsort(-sample.masks[rows].sum(axis=1), kind="stable")]

    def add(changed: Ints, draw: int) -> Ints:
        changed = np.sort(_shrink(perturber, changed, draw))
        draws = np.array([draw], dtype=np.uint64)
        stored = perturber.masker.stored_sample(_rows(perturber, [changed]), draws)
        found.setdefault(stored, (changed, draw))
        return changed

    draw = int(sample.draws[0])
    latest = along_ranking(perturber, ranking, draw)
    if len(latest):
        add(latest, draw)
    for _ in range(starts):
        if len(latest) and not perturber.masker.is_random:
            # A sample that makes all of these changes could shrink to the same text again.
            rows = rows[sample.masks[np.ix_(rows, latest)].any(axis=1)]
        if not len(rows):
            break
        row, rows = rows[0], rows[1:]
        latest = add(ranking[~sample.masks[row, ranking]], int(sample.draws[row]))
    return found


def along_ranking(perturber: Perturber, ranking: Ints, draw: int) -> Ints:
    """The shortest prefix that changes the class, with needless changes undone; or nothing.

    This can change the class of a long text on which no random sample does.
    """
    prefixes = [ranking[:length] for length in _cuts(len(ranking))]
    flips = perturber.game.output.flips(_score(perturber, prefixes, draw))
    return _shrink(perturber, prefixes[flips.argmax()], draw) if flips.any() else ranking[:0]


def _shrink(perturber: Perturber, changed: Ints, draw: int) -> Ints:
    """Undo changes, from the end of the list, until no single one can be, unless they are many."""
    toward_flip = 1 if perturber.game.output.is_predicted else -1
    while len(changed) > 1:
        prefixes = [changed[:length] for length in _cuts(len(changed))]
        changed = prefixes[perturber.game.output.flips(_score(perturber, prefixes, draw)).argmax()]
        if len(changed) > (_LOW_BUDGET_UNDO_UP_TO if perturber.is_low_budget else _UNDO_UP_TO):
            break
        scored = _score(perturber, [np.delete(changed, i) for i in range(len(changed))], draw)
        can_undo = perturber.game.output.flips(scored)
        if not can_undo.any():
            break
        changed = changed[np.lexsort((-toward_flip * scored.margin, can_undo))][:-1]
    return changed


def _cuts(length: int) -> Ints:
    """Prefix lengths from 1 to `length`: all if they are few, or else some on a log scale."""
    if length <= _CUTS:
        return np.arange(1, length + 1)
    return np.unique(np.geomspace(1, length, _CUTS).round().astype(np.intp))


def _rows(perturber: Perturber, changes: Sequence[Ints]) -> Masks:
    masks = np.ones((len(changes), perturber.masker.size), dtype=bool)
    for row, changed in zip(masks, changes, strict=True):
        row[changed] = False
    return masks


def _score(perturber: Perturber, changes: list[Ints], draw: int) -> Values:
    return perturber.score(
        _rows(perturber, changes), np.full(len(changes), draw, dtype=np.uint64)
    ).scored


# Three searches for the smallest subset whose drop from the mean reaches `needed`.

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
