"""Reporting a box as a rule, under both of the laws that precision is measured by.

MAIRE counts real rows inside the box. Anchors forces the box on rows, which also makes rows that
never occur. Both figures are given for every rule, so that rules can be compared.
"""

from collections.abc import Sequence

import numpy as np

from explainers.core.diagnostics import Diagnostics
from explainers.core.results import Finding, Rule
from explainers.game.game import Game
from explainers.maskers.boxes import Box, perturbed_rows
from explainers.maskers.histograms import histogram
from explainers.maskers.sampling import row_draws
from explainers.maskers.table import TableMasker
from explainers.methods.rules.certificate import Certificate

_CROSS_CHECK_SAMPLES = 1500
_FEW_ROWS = 100


def on_unseen_rows(game: Game[TableMasker], box: Box, most: int | None = None) -> Certificate:
    inside = np.flatnonzero(box.holds(game.masker.table.unseen.T))[:most]
    return Certificate.of(game.holds_on_reference(game.masker.table.n_search + inside))


def on_perturbed_rows(game: Game[TableMasker], box: Box, seed: int) -> Certificate:
    draws = row_draws(seed, "cross-check", _CROSS_CHECK_SAMPLES)
    return Certificate.of(
        game.output.holds(game.evaluate_rows(perturbed_rows(game.masker.row, box, draws)))
    )


def anchors_finding(
    game: Game[TableMasker],
    box: Box,
    found: Certificate,
    threshold: float,
    notes: Sequence[str] = (),
) -> Finding:
    said = [*found.notes(threshold, len(box.intervals), "condition", "anchor"), *notes]
    real = on_unseen_rows(game, box, _CROSS_CHECK_SAMPLES)
    return _finding(game, box, threshold, found, real, found, said)


def maire_finding(game: Game[TableMasker], box: Box, threshold: float, seed: int) -> Finding:
    real = on_unseen_rows(game, box)
    said = real.notes(threshold, len(box.intervals), "condition", "rule")
    if not real.samples:
        said = ["No unseen row falls inside this rule, so nothing is known of its precision."]
    elif real.samples < _FEW_ROWS and not real.proves(threshold):
        said.append("With so few unseen rows inside the rule, little is proved either way.")
    return _finding(game, box, threshold, real, real, on_perturbed_rows(game, box, seed), said)


def _finding(
    game: Game[TableMasker],
    box: Box,
    threshold: float,
    own: Certificate,
    real: Certificate,
    perturbed: Certificate,
    notes: Sequence[str],
) -> Finding:
    row, unseen = game.masker.row, game.masker.table.unseen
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
    diagnostics = Diagnostics(
        samples=own.samples,
        unseen_rows=len(unseen),
        histograms=[histogram(row, interval) for interval in box.intervals],
        precision_on={
            rows: {"precision": c.precision, "interval": list(c.interval), "samples": c.samples}
            for rows, c in (("unseen rows", real), ("perturbed rows", perturbed))
        },
    )
    said = (*notes, *row.notes)
    return Finding(row.parts, "estimated", rule=rule, notes=said, diagnostics=diagnostics)
