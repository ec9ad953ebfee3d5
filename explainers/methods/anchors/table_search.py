"""Our default search on a table: tighten until precise, widen while precise, then certify."""

import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from explainers.game.game import Game
from explainers.maskers.boxes import Box, Interval, fine_cuts, intervals_around
from explainers.maskers.table import TableMasker
from explainers.methods.anchors.screening import promising_columns
from explainers.methods.anchors.table_precision import try_boxes
from explainers.methods.low_budget import FIRST_ESTIMATE_UNDER, LOW_BUDGET_UNDER
from explainers.methods.rules.boxes import PerturbedCertificate, on_perturbed_rows
from explainers.methods.rules.certificate import attempt_error

_TIGHTENING_SAMPLES = 100
_WIDENING_SAMPLES = 300
_CUTS = 16
_TRIED_PER_SIDE = 3
_ONE_TRY_UNDER, _ONE_TRY_OVER_COLUMNS = 0.1, 300
_MOST_TRIED = 40
_WIDENINGS = 2
_MOST_ATTEMPTS = 12
# A certificate's first check draws enough samples for a rule at the threshold to miss this many.
_MISSES_AT_THRESHOLD = 75
# Beyond so many samples for each unseen row, more of them hardly narrow the interval.
_SAMPLES_PER_ROW = 5

# The search aims this share of the way from the threshold to 1, so that a proof is cheap.
_HEADROOM = 0.4


# A box, as the index of the chosen condition for each side of a column that it limits.
_Levels = dict[int, int]


class _Search:
    def __init__(self, game: Game[TableMasker], seed: int, longest: int, n_samples: int) -> None:
        self.game, self.seed, self.longest = game, seed, longest
        # In low-budget mode, every step of the search shrinks with the certificate.
        self.effort = min(1.0, n_samples / LOW_BUDGET_UNDER)
        self.rounds = count()
        row = game.masker.row
        self.tries_once = self.effort < _ONE_TRY_UNDER or row.size > _ONE_TRY_OVER_COLUMNS
        # For each column and side, the candidate conditions, from the loosest to the tightest.
        self.sides: list[list[Interval]] = []
        for j in promising_columns(game, self.effort):
            intervals = intervals_around(row, j, fine_cuts(row, j, _CUTS))
            lower = sorted(interval for interval in intervals if interval.low > -np.inf)
            upper = sorted(
                (interval for interval in intervals if interval.low == -np.inf), reverse=True
            )
            self.sides += [side for side in (lower, upper) if side]

    def coverage(self, box: Box) -> float:
        rows = self.game.masker.table.by_column[:, :20_000]
        return (int(box.holds(rows).sum()) + 0.5) / len(rows.T)

    def box(self, chosen: _Levels) -> Box:
        return Box.of(self.sides[side][level] for side, level in chosen.items())

    def candidates(self, aim: float) -> Iterator[Box]:
        """The widest box found that reaches the aim, and then ever more precise ones.

        They depend on the search rows alone, so the unseen rows can test each in turn.
        """
        chosen: _Levels = {}
        tried: list[_Levels] = []
        while True:
            rate = 0.0
            while rate < aim and (tighter := self.tighten(chosen, aim, may_stay=not tried)):
                chosen, rate = tighter
            # Tightening overshoots. Each failed attempt halves the misses that widening allows.
            strict_aim = 1 - (1 - aim) / 2 ** len(tried)
            for _ in range(_WIDENINGS if rate >= aim else 0):
                wider = self.widen(chosen, strict_aim, tried)
                if wider is chosen:
                    break
                chosen = wider
            if chosen not in tried:
                yield self.box(chosen)
            if rate < aim:
                return
            tried.append(chosen)

    def tighten(
        self, chosen: _Levels, aim: float, *, may_stay: bool
    ) -> tuple[_Levels, float] | None:
        """The next condition: the widest that reaches the aim, or else the most cost-effective."""
        options = [chosen]
        for side, intervals in enumerate(self.sides):
            if left := range(chosen.get(side, -1) + 1, len(intervals)):
                picks = np.linspace(len(left) / 4, len(left) - 1, _TRIED_PER_SIDE).astype(int)
                picks = picks[1:2] if self.tries_once else picks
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

    def widen(self, chosen: _Levels, aim: float, tried: list[_Levels]) -> _Levels:
        """Loosen or drop the one condition that gains most coverage and keeps the aim."""
        if list(chosen.values()) in ([], [0]):
            # Only the empty anchor is wider, and that has been tried.
            return chosen
        options = []
        for side, level in chosen.items():
            options.append({other: at for other, at in chosen.items() if other != side})
            looser = {level - 1, level - 2, 3 * level // 4, level // 2, level // 4}
            options += [chosen | {side: at} for at in sorted(looser) if 0 <= at < level]
        options = [option for option in options if option not in tried]
        if not options:
            return chosen
        boxes = [self.box(option) for option in options]
        coverages = np.array([self.coverage(box) for box in boxes])
        merit = np.where(self._try(boxes, _WIDENING_SAMPLES)[0] >= aim, coverages, -1)
        return options[int(merit.argmax())] if merit.max() >= 0 else chosen

    def _try(self, boxes: list[Box], n: int) -> tuple[np.ndarray, np.ndarray]:
        n = max(1, round(self.effort * n))
        return try_boxes(self.game, boxes, self.seed, f"search {next(self.rounds)}", n)


def search(
    game: Game[TableMasker], threshold: float, longest: int, n_samples: int, seed: int
) -> tuple[Box, PerturbedCertificate]:
    """The first box that is certified; or else the first that meets the threshold, or the last."""
    boxes = _Search(game, seed, longest, n_samples).candidates(
        threshold + _HEADROOM * (1 - threshold)
    )
    first_met, attempts = None, _MOST_ATTEMPTS if n_samples >= FIRST_ESTIMATE_UNDER else 1
    for attempt, box in enumerate(islice(boxes, attempts), start=1):
        found = _certify(game, box, threshold, n_samples, seed, attempt)
        if found.proves(threshold):
            return box, found
        if first_met is None and found.precision >= threshold:
            first_met = box, found
        # With so few rows, a later attempt could not prove the threshold even without a miss.
        if first_met and threshold**found.n_rows > attempt_error(attempt + 1):
            break
    return first_met or (box, found)


def _certify(
    game: Game[TableMasker], box: Box, threshold: float, n_samples: int, seed: int, attempt: int
) -> PerturbedCertificate:
    """One check, and a larger one if that leaves the threshold open and more samples can help."""
    first = min(n_samples, math.ceil(_MISSES_AT_THRESHOLD / max(1 - threshold, 1e-9)))
    most = min(n_samples, _SAMPLES_PER_ROW * len(game.masker.table.unseen))
    sizes = [first, most] if most >= 2 * first else [first]
    error = attempt_error(attempt) / len(sizes)
    for n in sizes:
        found = on_perturbed_rows(game, box, seed, f"certificate {attempt}", n, error)
        if found.proves(threshold) or found.precision < threshold:
            break
    return found
