"""Anchors for tables."""

import dataclasses
from typing import Any

from explainers.core import limits
from explainers.core.results import Finding
from explainers.maskers.bins import SHARES
from explainers.maskers.boxes import intervals_around, quantile_cuts
from explainers.methods.anchors import published, table_search
from explainers.methods.anchors.certificate import measure
from explainers.methods.anchors.precision import Anchor
from explainers.methods.anchors.table_precision import TablePrecision
from explainers.methods.anchors.text import ANCHORS, SearchSettings
from explainers.methods.base import Method
from explainers.methods.box_rules import anchors_finding
from explainers.models.table_scorer import TableScorer

_PUBLISHED_BATCH = 100
_PUBLISHED_CHECK_SAMPLES = 2500
_COVERAGE_ROWS = 10_000


def run(scorer: TableScorer, settings: SearchSettings, seed: int) -> Finding:
    scorer.check_room(settings.n_samples)
    if settings.search == "published":
        return _published(scorer, settings, seed)
    longest = settings.max_conditions or scorer.row.size
    box, found = table_search.search(scorer, settings.threshold, longest, settings.n_samples, seed)
    return anchors_finding(scorer, box, found, settings.threshold)


def _published(scorer: TableScorer, settings: SearchSettings, seed: int) -> Finding:
    row, table, threshold = scorer.row, scorer.table, settings.threshold
    intervals = [
        interval
        for j in range(row.size)
        for interval in intervals_around(row, j, quantile_cuts(table, j, SHARES["quartiles"]))
    ]
    estimator = TablePrecision(scorer, intervals, seed)

    def coverage(anchor: Anchor) -> float:
        return float(estimator.box(anchor).holds(table.by_column[:, :_COVERAGE_ROWS]).mean())

    longest = min(settings.max_conditions or len(intervals), len(intervals))
    budget = min(limits.PUBLISHED_SEARCH_CALLS, limits.MAX_ROW_CELLS // row.size)
    anchor: list[int] = []
    ending = "exhausted"
    if intervals:
        with scorer.limited_to(budget):
            anchor, ending = published.search(
                estimator, threshold, longest, settings.beam, _PUBLISHED_BATCH, coverage
            )
    found = measure(estimator, anchor, min(settings.n_samples, _PUBLISHED_CHECK_SAMPLES))
    notes = published.notes_on(ending, budget, met=found.precision >= threshold)
    return anchors_finding(scorer, estimator.box(anchor), found, threshold, notes)


TABLE_ANCHORS: Method[Any] = dataclasses.replace(
    ANCHORS,
    question="Which conditions are enough?",
    summary=(
        "An anchor is a rule that, forced on any row of the data, keeps the prediction. Forcing it "
        "makes rows that may never occur, so an anchor must hold where MAIRE's rule need not."
    ),
    formula=r"\max_A \mathrm{Cov}(A) :\; P(f(x) = f(\xi) \mid A \text{ forced}) \ge T",
    settings=SearchSettings,
    run=run,
    takes="table",
)
