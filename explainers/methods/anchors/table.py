"""Anchors for tables."""

from explainers.core import limits
from explainers.core.diagnostics import Ending
from explainers.core.results import Finding
from explainers.game.bins import SHARES
from explainers.game.game import Game
from explainers.maskers.boxes import intervals_around, quantile_cuts
from explainers.maskers.table import TableMasker
from explainers.methods.anchors import published, table_search
from explainers.methods.anchors.settings import SearchSettings
from explainers.methods.anchors.table_precision import TablePrecision
from explainers.methods.rules.boxes import anchors_finding, on_perturbed_rows
from explainers.methods.rules.precision import Anchor

_PUBLISHED_BATCH = 100
_PUBLISHED_CHECK_SAMPLES = 2500
_COVERAGE_ROWS = 10_000


def run_on_rows(game: Game[TableMasker], settings: SearchSettings, seed: int) -> Finding:
    game.masker.check_sample_size(settings.n_samples)
    if settings.search == "published":
        return _published(game, settings, seed)
    longest = settings.max_conditions or game.masker.row.size
    box, found = table_search.search(game, settings.threshold, longest, settings.n_samples, seed)
    return anchors_finding(game, box, found, settings.threshold, settings.n_samples)


def _published(game: Game[TableMasker], settings: SearchSettings, seed: int) -> Finding:
    row, table, threshold = game.masker.row, game.masker.table, settings.threshold
    intervals = [
        interval
        for j in range(row.size)
        for interval in intervals_around(row, j, quantile_cuts(table, j, SHARES["quartiles"]))
    ]
    estimator = TablePrecision(game, intervals, seed)

    def coverage(anchor: Anchor) -> float:
        return float(estimator.box(anchor).holds(table.by_column[:, :_COVERAGE_ROWS]).mean())

    longest = min(settings.max_conditions or len(intervals), len(intervals))
    budget = min(limits.PUBLISHED_SEARCH_CALLS, limits.MAX_ROW_CELLS // row.size)
    anchor: list[int] = []
    ending: Ending = "exhausted"
    if intervals:
        with game.limited_to(budget):
            anchor, ending = published.search(
                estimator, threshold, longest, settings.beam, _PUBLISHED_BATCH, coverage
            )
    box, n = estimator.box(anchor), min(settings.n_samples, _PUBLISHED_CHECK_SAMPLES)
    found = on_perturbed_rows(game, box, seed, "measurement", n)
    notes = published.notes_on(ending, budget, met=found.precision >= threshold)
    return anchors_finding(game, box, found, threshold, settings.n_samples, notes)
