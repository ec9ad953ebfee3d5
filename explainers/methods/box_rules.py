"""Reporting a box as a rule, under both of the laws that precision is measured by.

MAIRE counts real rows inside the box. Anchors forces the box on rows, which also makes rows that
never occur. Both figures are given for every rule, so that rules can be compared.
"""

from collections.abc import Sequence

import numpy as np

from explainers.core.results import Finding, Rule
from explainers.maskers.boxes import Box, perturbed_rows
from explainers.maskers.histograms import histogram
from explainers.maskers.sampling import row_draws
from explainers.methods.anchors.certificate import Certificate
from explainers.models.table_scorer import TableScorer

_CROSS_CHECK_SAMPLES = 1500
_FEW_ROWS = 100


def on_unseen_rows(scorer: TableScorer, box: Box, most: int | None = None) -> Certificate:
    inside = np.flatnonzero(box.holds(scorer.table.unseen.T))[:most]
    return Certificate.of(scorer.hits_among(scorer.table.n_search + inside))


def on_perturbed_rows(scorer: TableScorer, box: Box, seed: int) -> Certificate:
    draws = row_draws(seed, "cross-check", _CROSS_CHECK_SAMPLES)
    return Certificate.of(scorer.keeps_class(perturbed_rows(scorer.row, box, draws)))


def anchors_finding(
    scorer: TableScorer, box: Box, found: Certificate, threshold: float, notes: Sequence[str] = ()
) -> Finding:
    said = [*found.notes(threshold, len(box.intervals), "condition"), *notes]
    real = on_unseen_rows(scorer, box, _CROSS_CHECK_SAMPLES)
    return _finding(scorer, box, threshold, found, real, found, said)


def maire_finding(scorer: TableScorer, box: Box, threshold: float, seed: int) -> Finding:
    real = on_unseen_rows(scorer, box)
    said = real.notes(threshold, len(box.intervals), "condition")
    if not real.samples:
        said = ["No unseen row falls inside this rule, so nothing is known of its precision."]
    elif real.samples < _FEW_ROWS and not real.proves(threshold):
        said.append("With so few unseen rows inside the rule, little is proved either way.")
    return _finding(scorer, box, threshold, real, real, on_perturbed_rows(scorer, box, seed), said)


def _finding(
    scorer: TableScorer,
    box: Box,
    threshold: float,
    own: Certificate,
    real: Certificate,
    perturbed: Certificate,
    notes: Sequence[str],
) -> Finding:
    row, unseen = scorer.row, scorer.table.unseen
    conditions = box.conditions(row)
    rule = Rule(
        box.columns,
        tuple(map(str, conditions)),
        own.precision,
        own.interval,
        float(box.holds(unseen.T).mean()),
        own.precision >= threshold,
        own.proves(threshold),
        conditions,
    )
    laws = {"unseen rows": real, "perturbed rows": perturbed}
    details = {
        "samples": own.samples,
        "unseen_rows": len(unseen),
        "histograms": [histogram(row, interval) for interval in box.intervals],
        "precision_on": {
            law: {"precision": c.precision, "interval": list(c.interval), "samples": c.samples}
            for law, c in laws.items()
        },
    }
    return Finding(row.parts, "estimated", rule=rule, notes=(*notes, *row.notes), details=details)
