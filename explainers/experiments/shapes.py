"""MAIRE on the paper's synthetic classes in the unit square."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Masks
from explainers.maskers.sampling import uniforms
from explainers.methods.maire import gradient
from explainers.theory import maire

STEPS = 1200
_POINTS = 1500

CONSTANTS = {
    "paper": gradient.PAPER,
    "provable": gradient.SmoothingConstants(c1=0.2, c_l=0.0, c_h=0.89),
}
SHAPES: dict[str, Callable[[Floats, Floats], Masks]] = {
    "rectangle": lambda x, y: (abs(x - 0.5) < 0.25) & (abs(y - 0.5) < 0.2),
    "disc": lambda x, y: np.hypot(x - 0.5, y - 0.5) < 0.3,
    "levels": lambda x, y: abs(x - 0.5) < 0.25,
}


@dataclass(frozen=True)
class Trace:
    """Exact and smooth measures of a sequence of boxes. Bounds are None unless proved."""

    coverage: Floats
    precision: Floats
    smooth_coverage: Floats
    smooth_precision: Floats
    conditions: dict[str, bool]
    coverage_bounds: tuple[Floats, Floats] | None
    precision_bounds: tuple[Floats, Floats] | None


@dataclass(frozen=True)
class Ascent:
    rows: Floats
    same_class: Masks
    query: Floats
    run: gradient.Run
    trace: Trace


def ascend(
    shape: str, query: tuple[float, float], threshold: float, lambda2: float, constants: str
) -> Ascent:
    """In "levels" the first attribute has five ordered values."""
    points = np.vstack([query, uniforms(0, "shapes", _POINTS, 2)]).T
    if shape == "levels":
        points[0] = (np.minimum(np.floor(5 * points[0]), 4) + 1) / 6
    classes = SHAPES[shape](*points)
    at, rows, same_class = points[:, 0], points[:, 1:], classes[1:] == classes[0]
    chosen = CONSTANTS[constants]
    run = gradient.optimise(
        at, rows, same_class, threshold, steps=STEPS, lambda2=lambda2, constants=chosen
    )
    return Ascent(
        rows, same_class, at, run, _trace(run.measures, chosen, 2, float(same_class.mean()))
    )


def widening(constants: str) -> tuple[Floats, Trace]:
    """One attribute, the class [0.3, 0.7], and a box that grows around 0.5."""
    rows = (np.arange(_POINTS)[None] + 0.5) / _POINTS
    same_class, widths, chosen = (
        abs(rows[0] - 0.5) <= 0.2,
        np.linspace(0.02, 1, 50),
        CONSTANTS[constants],
    )
    measures = [
        gradient.measure(0.5 + np.array([[-w], [w]]) / 2, rows, same_class, chosen) for w in widths
    ]
    return widths, _trace(measures, chosen, 1, float(same_class.mean()))


def _trace(
    measures: list[gradient.Measures],
    constants: gradient.SmoothingConstants,
    d: int,
    base_rate: float,
) -> Trace:
    coverage, precision, *smooths = np.array(
        [(m.coverage, m.precision, m.smooth_coverage, m.smooth_precision) for m in measures]
    ).T
    conditions = maire.conditions(constants, d)
    if not all(conditions.values()):
        return Trace(coverage, precision, smooths[0], smooths[1], conditions, None, None)
    ceiling = 0 * precision, maire.precision_bound(coverage, precision, base_rate, d)
    return Trace(
        coverage,
        precision,
        smooths[0],
        smooths[1],
        conditions,
        maire.coverage_bounds(coverage, d),
        ceiling,
    )
