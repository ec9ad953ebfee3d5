"""The lesson on precision and coverage: a box around one seedling, among made-up others."""

import dataclasses
from typing import Any

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.api.proposals import try_box
from explainers.core.arrays import Masks
from explainers.core.diagnostics import BoxDiagnostics
from explainers.core.prose import percent
from explainers.core.results import Explanation, Rule
from explainers.game.problem import Problem
from explainers.lessons.once import once
from explainers.maskers.boxes import Box, Interval
from explainers.maskers.sampling import uniforms
from explainers.maskers.table import TableMasker

RANGES = {"warmth": (0, 40), "water": (0, 100)}
SEEDLING = {"warmth": 25.0, "water": 44.0}
CLASSES = ("thrives", "wilts")
THRESHOLD = 0.95
SEARCHES: dict[str, tuple[str, dict[str, object]]] = {
    "MAIRE": ("maire", {}),
    "Anchors, on quartiles": ("anchors", {"search": "published"}),
    "Anchors, on finer cuts": ("anchors", {}),
}
Ends = tuple[tuple[float, float], ...]
FIRST_BOX: Ends = ((7, 39), (8, 88))

_ROWS = 2400


def _model(rows: Any) -> Any:
    # The box between the outer quartiles must clear the threshold by more than chance.
    distance = abs((rows["warmth"] - 23) / 14) ** 3 + abs((rows["water"] - 48) / 34) ** 3
    return np.where(distance < 1, *CLASSES)


@once
def seedling_problem() -> Problem[TableMasker]:
    import pandas as pd

    highest = [high for _, high in RANGES.values()]
    rows = pd.DataFrame((uniforms(0, "seedlings", _ROWS, 2) * highest).round(1), columns=[*RANGES])
    made = make_problem(_model, SEEDLING, rows)
    made.on_reference()
    return made


@once
def same_class() -> Masks:
    """Which of the unseen rows the model puts in the seedling's class."""
    problem = seedling_problem()
    return np.asarray(problem.holds_on_reference()[problem.masker.row.table.n_search :])


@once
def found_by(search: str) -> Rule:
    return _on_unseen_rows(runner.explain(seedling_problem(), *SEARCHES[search]))


def drawn(ends: Ends) -> Rule:
    box = Box.of(Interval(column, *pair) for column, pair in enumerate(ends))
    return _on_unseen_rows(try_box(seedling_problem(), box, {}))


def holds_seedling(ends: Ends) -> bool:
    return all(low < at <= high for (low, high), at in zip(ends, SEEDLING.values(), strict=True))


def _on_unseen_rows(found: Explanation) -> Rule:
    """With the precision that can be counted in the image, whichever one the search went by."""
    assert found.rule
    precision = BoxDiagnostics.of(found).precision_on["unseen rows"]["precision"]
    return dataclasses.replace(found.rule, precision=precision, met=precision >= THRESHOLD)


@once
def facts() -> dict[str, str]:
    names = ("maire", "quartiles", "finer")
    rules = dict(zip(names, map(found_by, SEARCHES), strict=True)) | {"wide": drawn(FIRST_BOX)}
    return {
        f"{name}_{figure}": percent(getattr(rule, figure))
        for name, rule in rules.items()
        for figure in ("precision", "coverage")
    }
