"""Our default search on a table: tighten until precise, widen while precise, then certify."""

from itertools import count

import numpy as np

from explainers.game.game import Game
from explainers.maskers.boxes import Box, Interval, fine_cuts, intervals_around
from explainers.maskers.table import TableMasker
from explainers.methods.anchors.table_precision import TablePrecision, try_boxes
from explainers.methods.rules.certificate import Certificate, certify

_TIGHTENING_SAMPLES = 100
_WIDENING_SAMPLES = 300
_CUTS = 16
_TRIED_A_SIDE = 3
_MOST_TRIED = 40
_WIDENINGS = 2
_MOST_ATTEMPTS = 12

# The search aims this share of the way from the threshold to 1, so that a proof is cheap.
_HEADROOM = 0.4


class _Search:
    def __init__(self, game: Game[TableMasker], seed: int, longest: int) -> None:
        self.game, self.seed, self.longest = game, seed, longest
        self.rounds = count()
        row = game.masker.row
        # For each column and side, the faces on offer, from the loosest to the tightest.
        self.candidates: list[list[Interval]] = []
        for j in range(row.size):
            intervals = intervals_around(row, j, fine_cuts(row, j, _CUTS))
            lower = sorted(interval for interval in intervals if interval.low > -np.inf)
            upper = sorted(
                (interval for interval in intervals if interval.low == -np.inf), reverse=True
            )
            self.candidates += [side for side in (lower, upper) if side]

    def coverage(self, box: Box) -> float:
        rows = self.game.masker.table.by_column[:, :20_000]
        return (int(box.holds(rows).sum()) + 0.5) / len(rows.T)

    def box(self, chosen: dict[int, int]) -> Box:
        return Box.of(self.candidates[side][level] for side, level in chosen.items())

    def tighten(
        self, chosen: dict[int, int], aim: float, *, may_stay: bool
    ) -> tuple[dict[int, int], float] | None:
        """The next condition: the widest that reaches the aim, or else the best for its cost."""
        options = [chosen]
        for side, intervals in enumerate(self.candidates):
            if left := range(chosen.get(side, -1) + 1, len(intervals)):
                picks = np.linspace(len(left) / 4, len(left) - 1, _TRIED_A_SIDE).astype(int)
                options += [chosen | {side: left[pick]} for pick in np.unique(picks).tolist()]
        options = [o for o in options if len(self.box(o).intervals) <= self.longest]
        if len(options) == 1:
            return None
        boxes = [self.box(option) for option in options]
        n = max(20, _TIGHTENING_SAMPLES * _MOST_TRIED // max(len(boxes), _MOST_TRIED))
        rates, margins = self._try(boxes, n)
        if may_stay and rates[0] >= aim:
            return chosen, float(rates[0])
        coverages = np.array([self.coverage(box) for box in boxes])
        if (rates[1:] >= aim).any() and rates[0] < aim:
            merit = np.where(rates >= aim, coverages, -1)
        else:
            gains = (rates - rates[0]) + 0.05 * np.tanh(margins - margins[0])
            merit = gains / (1 + np.log(coverages[0] / coverages))
        best = 1 + int(merit[1:].argmax())
        return options[best], float(rates[best])

    def widen(self, chosen: dict[int, int], aim: float) -> dict[int, int]:
        """Loosen or drop the one condition that gains most coverage and keeps the aim."""
        if list(chosen.values()) in ([], [0]):
            # Only the empty anchor is wider, and that has been tried.
            return chosen
        options = []
        for side, level in chosen.items():
            options.append({other: at for other, at in chosen.items() if other != side})
            looser = {level - 1, level - 2, 3 * level // 4, level // 2, level // 4}
            options += [chosen | {side: at} for at in sorted(looser) if 0 <= at < level]
        boxes = [self.box(option) for option in options]
        coverages = np.array([self.coverage(box) for box in boxes])
        merit = np.where(self._try(boxes, _WIDENING_SAMPLES)[0] >= aim, coverages, -1)
        return options[int(merit.argmax())] if merit.max() >= 0 else chosen

    def _try(self, boxes: list[Box], n: int) -> tuple[np.ndarray, np.ndarray]:
        return try_boxes(self.game, boxes, self.seed, f"search {next(self.rounds)}", n)


def search(
    game: Game[TableMasker], threshold: float, longest: int, n_samples: int, seed: int
) -> tuple[Box, Certificate]:
    state, aim = _Search(game, seed, longest), threshold + _HEADROOM * (1 - threshold)
    chosen: dict[int, int] = {}
    rate = 0.0
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        while rate < aim and (tighter := state.tighten(chosen, aim, may_stay=attempt == 1)):
            chosen, rate = tighter
        is_stuck = rate < aim
        if attempt == 1 and not is_stuck:
            for _ in range(_WIDENINGS):
                before, chosen = chosen, state.widen(chosen, aim)
                if chosen is before:
                    break
        box = state.box(chosen)
        estimator = TablePrecision(game, box.intervals, seed)
        found = certify(estimator, range(estimator.size), threshold, attempt, n_samples)
        if is_stuck or found.settles(threshold, attempt, n_samples):
            break
        rate = 0.0
    return box, found
