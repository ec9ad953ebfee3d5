"""MAIRE on synthetic shapes: the box as it grows, and the smooth approximations that guide it."""

from collections.abc import Sequence

import numpy as np
import streamlit as st
from numpy.typing import ArrayLike

from explainers.core.prose import percent
from explainers.experiments import shapes
from explainers.figures import markup, table_charts
from pages.widgets import show, url
from pages.widgets.theory.common import plot

_SHAPES = {"rectangle": "Rectangle", "disc": "Disc", "levels": "Five levels"}
_CONSTANTS = {"paper": "The paper's", "provable": "Within the lemma"}
_ascend = st.cache_resource(max_entries=50, show_spinner=False)(shapes.ascend)
_PLACES = [step / 20 for step in range(1, 20)]


def panel() -> None:
    row = st.container(horizontal=True, gap="small")
    with row:
        shape, constants = (
            _switch("shape", "Class", _SHAPES),
            _switch("constants", "Constants", _CONSTANTS),
        )
        query = _slide("qx", "Query across", _PLACES, 0.5), _slide("qy", "Query up", _PLACES, 0.5)
        threshold = _slide("P", "Precision P", [0.6, 0.7, 0.8, 0.9, 0.95, 0.99], 0.95)
        lambda2 = _slide("lambda2", "λ₂, to keep the query", [0.0, 0.5, 1.0, 5.0, 20.0], 5.0)
    ascent = _ascend(shape, query, threshold, lambda2, constants)
    with st.grid(2, min_column_width=480):
        _growth(ascent)
        _approximations(
            "Exact against smooth",
            "Along the ascent.",
            "Step",
            np.arange(shapes.STEPS),
            ascent.trace,
        )
    _conditions(ascent.trace)
    _approximations(
        "In one dimension",
        "The class is [0.3, 0.7], and the box grows around 0.5.",
        "Width of the box",
        *shapes.widening(constants),
    )


def _switch(name: str, label: str, titles: dict[str, str]) -> str:
    default = next(iter(titles))
    value = url.choice(name, list(titles), default)
    st.segmented_control(
        label,
        list(titles),
        format_func=titles.__getitem__,
        required=True,
        **url.bind(name, value, default),
    )
    return value


def _slide(name: str, label: str, stops: Sequence[float], default: float) -> float:
    return url.slider(st, name, label, stops, default, width=135)


def _growth(ascent: shapes.Ascent) -> None:
    run = ascent.run
    with plot(
        "The box grows",
        "Drag through the steps of the ascent.",
        r"\hat C + \lambda_1 \hat P\,(1 + \mathrm{sign}(P - \mathrm{Pre}))"
        r" - \lambda_2 \sum_j [l_j - q_j]_+ + [q_j - u_j]_+",
        "**Published** (Sharma et al. 2021): Adam climbs this. The iterates swing around the "
        "threshold, so **we** return the best precise one, not the last.",
    ):
        step = url.whole_number("step", shapes.STEPS - 1, shapes.STEPS)
        st.slider("Step", 0, shapes.STEPS - 1, **url.bind("step", step, shapes.STEPS - 1))
        best = None if run.best is None else run.boxes[run.best]
        chart = table_charts.shape_chart(
            ascent.rows, ascent.same_class, ascent.query, run.boxes[step], best
        )
        show.chart(chart, "The box over the unit square")
        now = run.measures[step]
        outcome = "No step was precise enough."
        if run.best is not None:
            widest = percent(run.measures[run.best].coverage)
            outcome = f"The best precise box, at step {run.best}, covers {widest}."
        show.remark(
            f"Now: coverage {percent(now.coverage)}, precision {percent(now.precision)}. {outcome}"
        )


def _approximations(
    title: str, caption: str, x_title: str, x: ArrayLike, trace: shapes.Trace
) -> None:
    with plot(
        title,
        caption,
        r"\Gamma(z) = c_1\,\sigma(c_2 z) + (1 - c_1)\,\tfrac{\mathrm{sign}(z) + 1}{2}",
        r"**Published.** $\Gamma$ approximates each comparison with a side of the box, and also "
        "their “and”. Only its logistic part has a slope. Sidelight reports the exact figures.",
    ):
        grid = st.grid(2, min_column_width=400)
        for name, exact, smooth, bounds in (
            ("Coverage", trace.coverage, trace.smooth_coverage, trace.coverage_bounds),
            ("Precision", trace.precision, trace.smooth_precision, trace.precision_bounds),
        ):
            chart = table_charts.approximation_chart(x_title, name, x, exact, smooth, bounds)
            with grid:
                show.chart(chart, f"Exact and smooth {name.lower()}: {caption}")


def _conditions(trace: shapes.Trace) -> None:
    with plot(
        "Do the bounds apply?",
        "They are drawn only when every condition holds. Here D = 2.",
        r"r\,\mathrm{Cov} \le \hat C \le \tfrac{1}{4D} + r\,\mathrm{Cov}, \quad"
        r" \hat P \le \mathrm{Pre}\,\big(1 + \tfrac{1}{r\,\mathrm{Cov}}\big)",
        r"**Published**, with $r = 1 - 1/(4D)$. **Corrected here:** the paper prints the third "
        "condition the wrong way round, and its proof also needs the fourth.",
    ):
        rows = [
            (text, "✓ holds" if holds else "✗ fails") for text, holds in trace.conditions.items()
        ]
        show.html(markup.table(("Condition", "Here"), rows))
        if trace.coverage_bounds is None:
            show.remark("The paper's own constants do not meet them. Try those within the lemma.")
