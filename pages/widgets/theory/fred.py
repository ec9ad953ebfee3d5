"""FRED against its theory: sampled and exact drops."""

import numpy as np
import streamlit as st

from explainers.core.diagnostics import FredDiagnostics
from explainers.core.prose import amount, count
from explainers.core.results import Explanation
from explainers.experiments.sweeps import fred_searches, weights_of
from explainers.figures import theory_charts
from explainers.figures.describe import removals
from explainers.figures.describe.references import style_of
from explainers.maskers.text import TextMasker
from pages.widgets import show
from pages.widgets.selection import Selection
from pages.widgets.theory.common import Settings, plot, reference_of

_SEARCHES = {"published": "Published: plain means", "confirmed": "Ours"}


def panel(selection: Selection[TextMasker], given: Settings) -> None:
    reference = reference_of(selection, "fred", given)
    with st.grid(2, min_column_width=480):
        _drops(selection, given, reference)
        if reference.basis != "estimate" or FredDiagnostics.of(reference).best_drops:
            _sizes(reference)


def _drops(selection: Selection[TextMasker], given: Settings, reference: Explanation) -> None:
    is_estimate = reference.basis == "estimate"
    with plot(
        f"Sampled against {'an independent estimate' if is_estimate else 'exact'}",
        "One point for each token. A point on the line has no error.",
        r"\Delta(i) = E[f(x)] - E[f(x) \mid i \text{ perturbed}]",
        "**Published** (Lopardo, Precioso and Garreau 2023): the drop, from two plain means. "
        "**Derived here:** its exact value, and an estimate by regression, which takes out the "
        "noise that the other words add.",
    ):
        found = selection.measured("Running FRED", fred_searches, given, selection.view.seed)
        runs = {_SEARCHES[search]: run for search, run in found.items()}
        show.chart(theory_charts.drops_chart(reference, runs), "Sampled against exact drops")
        published, ours = (
            amount(np.sqrt(np.mean((weights_of(run) - weights_of(reference)) ** 2)))
            for run in runs.values()
        )
        show.remark(f"The RMS error is {published} with plain means, and {ours} with ours.")
        if is_estimate:
            show.remark("No theory applies here, so the true drops are estimated too.")


def _sizes(reference: Explanation) -> None:
    with plot(
        "How many words must go?",
        "The subset is the first size whose best drop is enough.",
        r"n = \Big\lceil \frac{\ln(1 - \alpha)}{\ln(1 - p^{\ell})} \Big\rceil",
        r"**From the authors' code:** with $n$ samples, a given set of $\ell$ words is perturbed "
        r"at least once with probability $\alpha$. One sample is far from an accurate drop.",
    ):
        show.chart(theory_charts.sizes_chart(reference), "The best drop at each size")
        style = style_of(reference)
        show.html(removals.subset(f"{style.mark} Subset", reference, style.frame))
        if reference.basis == "estimate":
            return
        needed, size = (
            FredDiagnostics.of(reference).sample_size,
            reference.provenance.settings["max_size"],
        )
        show.remark(
            f"To perturb a given {count(size, 'word')} together even once, with 99% confidence, "
            f"takes {count(needed, 'sample') if needed else 'more samples than can be drawn'}."
        )
