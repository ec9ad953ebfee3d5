"""Inputs close to the instance that the model puts in another class."""

from collections.abc import Sequence

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.results import Counterfactual
from explainers.game.output import Values
from explainers.methods.fred.sample import Perturber, Sample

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
