"""Evidence on whether a smaller set of parts would do: as a rule, or as a subset to remove.

A set is enough if the mean outcome, with its parts forced, reaches a threshold. Ruling sets out
needs no allowance for their number: the claim "none is enough" is wrong only if the test of one
set that is enough goes wrong.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.core.diagnostics import Remeasured, SubsetDiagnostics
from explainers.game.output import Values
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks, row_draws
from explainers.theory.base import Request

Parts: TypeAlias = tuple[int, ...]

# In standard errors. Confirming a set takes more, because the best of many is picked.
_TO_RULE_OUT, _TO_CONFIRM = 2.6, 3.3
# Every set of up to 1, 2 or 3 parts is counted, among up to so many parts.
_MOST_PARTS = (np.inf, 1500, 150)
_FEWEST_SAMPLES, _POOL_SAMPLES, _MOST_SAMPLES = 25, 4000, 5000
_MOST_CANDIDATES, _MOST_LISTED = 300, 5
_ROUNDS = 4


@dataclass(frozen=True)
class Experiment:
    """`measure` takes sets, a number of samples and a stream's name, and gives a row for each set.

    `pool` draws samples with nothing forced: which parts are in the forced state by chance, each
    with probability `chance`, and the outcomes. No standard deviation is taken under `spread`.
    """

    threshold: float
    spread: float
    measure: Callable[[Sequence[Parts], int, str], Floats]
    size: int = 0
    chance: float = 0.0
    pool: Callable[[int], tuple[Masks, Floats]] | None = None


@dataclass(frozen=True)
class Evidence:
    """`best` is a smaller set that was confirmed, or else the method's own."""

    best: Parts
    outcomes: Floats
    diagnostics: SubsetDiagnostics


def examine(experiment: Experiment, own: Parts, largest: int, calls: int) -> Evidence:
    """Measure the method's set, and look for another of up to `largest` parts that is enough."""
    n = min(_MOST_SAMPLES, calls // 3 if largest >= 0 else calls)
    outcomes = experiment.measure([own], n, "estimate")[0]
    again = Remeasured(
        value=float(outcomes.mean()), error=float(outcomes.std() / np.sqrt(n)), samples=n
    )
    calls -= n
    n_pool = min(_POOL_SAMPLES, calls // 2)
    depth = _depth(experiment, largest, n_pool)
    candidates: list[Parts] = [()] if largest >= 0 else []
    if depth:
        assert experiment.pool
        candidates, depth = _survivors(experiment, *experiment.pool(n_pool), depth)
        calls -= n_pool
    if len(own) - 1 > depth and len(own) - 1 <= largest:
        # The method lists its most important parts first, so the last are likeliest to be spare.
        candidates += combinations(own, len(own) - 1)
    confirmed, undecided = _race(experiment, [c for c in candidates if set(c) != set(own)], calls)
    best = min(confirmed, key=lambda parts: (len(parts), -confirmed[parts].mean()), default=own)
    diagnostics = SubsetDiagnostics(
        remeasured=again,
        shortest_possible=min([min(depth, largest) + 1, *map(len, (*undecided, *confirmed))]),
        undecided=[list(parts) for parts in undecided[:_MOST_LISTED]],
    )
    return Evidence(best, confirmed.get(best, outcomes), diagnostics)


def _depth(experiment: Experiment, largest: int, n: int) -> int:
    """The size up to which every set is forced by chance in enough of the pool's samples."""
    return sum(
        size <= largest and experiment.size <= most and n * experiment.chance**size >= 40
        for size, most in enumerate(_MOST_PARTS, 1)
    )


def _distance(experiment: Experiment, n: Floats, total: Floats, squares: Floats) -> Floats:
    """By how many standard errors a mean passes the threshold; 0 if there are too few samples."""
    enough = np.maximum(n, _FEWEST_SAMPLES)
    mean = total / enough
    variance = np.maximum(squares / enough - mean**2, max(experiment.spread, 1e-9) ** 2)
    distance = (mean - experiment.threshold) * np.sqrt(enough / variance)
    return np.where(n >= _FEWEST_SAMPLES, distance, 0.0)


def _survivors(
    experiment: Experiment, forced: Masks, outcomes: Floats, depth: int
) -> tuple[list[Parts], int]:
    """The sets that the pool does not rule out, and the size up to which all are listed."""
    survivors: list[Parts] = []
    for size in range(depth + 1):
        found: list[tuple[float, Parts]] = []
        for sets, sums in _sums(forced, outcomes, size):
            distances = _distance(experiment, *sums)
            left = np.flatnonzero(distances > -_TO_RULE_OUT)
            left = left[np.argsort(-distances[left], kind="stable")[: _MOST_CANDIDATES + 1]]
            found += zip(distances[left].tolist(), map(tuple, sets[left].tolist()), strict=True)
        survivors += [parts for _, parts in sorted(found, reverse=True)[:_MOST_CANDIDATES]]
        if len(found) > _MOST_CANDIDATES:
            return survivors, size - 1
    return survivors, depth


def _sums(forced: Masks, outcomes: Floats, size: int) -> Iterator[tuple[np.ndarray, Floats]]:
    """Blocks of all the sets of this size, each with its samples' count, total and squares."""
    d = forced.shape[1]
    powers = np.array([np.ones(len(outcomes)), outcomes, outcomes**2], dtype=np.float32)
    columns = forced.astype(np.float32)
    if size == 0:
        yield np.zeros((1, 0), dtype=int), powers.sum(axis=1, keepdims=True, dtype=float)
    elif size == 1:
        yield np.arange(d)[:, None], (powers @ columns).astype(float)
    else:
        for start in [()] if size == 2 else [(j,) for j in range(d - 2)]:
            rows, first = forced[:, list(start)].all(axis=1), max(start, default=-1) + 1
            later = columns[rows, first:]
            a, b = np.triu_indices(d - first, 1)
            sums = [((later.T * power) @ later)[a, b] for power in powers[:, rows]]
            sets = np.column_stack([*(np.full(len(a), j) for j in start), first + a, first + b])
            yield sets, np.array(sums, dtype=float)


def _race(
    experiment: Experiment, candidates: list[Parts], calls: int
) -> tuple[dict[Parts, Floats], list[Parts]]:
    """Spend fresh samples on the sets that are still open. Returns the confirmed and the open."""
    seen: dict[Parts, Floats] = {parts: np.empty(0) for parts in candidates}
    distances = dict.fromkeys(candidates, 0.0)
    for left in range(_ROUNDS, 0, -1):
        still_open = [parts for parts, z in distances.items() if z > -_TO_RULE_OUT]
        if not still_open or max(distances.values()) >= _TO_CONFIRM:
            break
        still_open.sort(key=lambda parts: -distances[parts])
        # A short first round settles the clear cases cheaply.
        share = calls // (2 * left if left == _ROUNDS else left)
        if not (racing := still_open[: share // _FEWEST_SAMPLES]):
            continue
        n = min(share // len(racing), _MOST_SAMPLES // left**2)
        calls -= n * len(racing)
        for parts, new in zip(racing, experiment.measure(racing, n, f"race {left}"), strict=True):
            y = seen[parts] = np.concatenate([seen[parts], new])
            distances[parts] = float(_distance(experiment, *np.array([len(y), y.sum(), y @ y])))
    confirmed = {parts: seen[parts] for parts, z in distances.items() if z >= _TO_CONFIRM}
    still_open = [parts for parts, z in distances.items() if -_TO_RULE_OUT < z < _TO_CONFIRM]
    return confirmed, sorted(still_open, key=lambda parts: (len(parts), -distances[parts]))


# Experiments on masks, in which a set of parts is always kept or always hidden.


def experiment(
    request: Request[Masker],
    masker: Masker,
    keep: float | Floats,
    outcome: Callable[[Values], Floats],
    threshold: float,
    spread: float,
    *,
    is_kept: bool,
) -> Experiment:
    """Each free part is kept with probability `keep`. `is_kept` is the state of a forced part."""

    def sample(masks: Masks, stream: str) -> Floats:
        draws = row_draws(request.seed, stream, len(masks))
        return outcome(request.game.evaluate(masks, masker, draws))

    def measure(sets: Sequence[Parts], n: int, stream: str) -> Floats:
        masks = bernoulli_masks(request.seed, stream, len(sets) * n, masker.size, keep)
        for some, parts in zip(masks.reshape(len(sets), n, -1), sets, strict=True):
            some[:, list(parts)] = is_kept
        return sample(masks, stream).reshape(len(sets), n)

    def pool(n: int) -> tuple[Masks, Floats]:
        masks = bernoulli_masks(request.seed, "estimate pool", n, masker.size, keep)
        return masks == is_kept, sample(masks, "estimate pool")

    chance = float(np.min(keep if is_kept else 1 - keep))
    return Experiment(threshold, spread, measure, masker.size, chance, pool)
