"""LIME against its limit: over seeds, sample sizes and bandwidths."""

import numpy as np
import streamlit as st

from explainers.core.diagnostics import Diagnostics
from explainers.core.prose import amount, count, quoted
from explainers.core.results import Explanation
from explainers.experiments import sweeps
from explainers.experiments.papers.lime import SIGN_CHANGE_EXAMPLE
from explainers.figures import lime_charts
from explainers.maskers.text import TextMasker
from explainers.methods.lime.masks import LimeSettings
from pages.widgets import instances, show, url
from pages.widgets.selection import Selection
from pages.widgets.theory.common import Settings, computed, plot, theory_of

_SEEDS = 30
_SEEDS_A_SIZE = 3
_BOXES = 8
_LINES = 5


def panel(selection: Selection[TextMasker], given: Settings) -> None:
    chosen = LimeSettings(**given)  # type: ignore[arg-type]
    theory = theory_of(selection, "lime", {**given, "n_samples": chosen.n_samples})
    with st.grid(2, min_column_width=480):
        _runs(selection, given, theory)
        _bandwidth(selection, given, chosen)
        _convergence(selection, given)
        _constants(selection, chosen)


def _runs(selection: Selection[TextMasker], given: Settings, theory: Explanation | None) -> None:
    with plot(
        "Run it again",
        f"The strongest words' weights over {_SEEDS} seeds.",
        r"\beta_j = \frac{\sigma_1 G_0 + \sigma_2 G_j + \sigma_3 \sum_{k \ne j} G_k}{c_d}",
        r"**Published** (Mardaoui and Garreau 2021): the limit, with $G_0 = E[\pi f]$ and "
        r"$G_j = E[\pi z_j f]$; and for a normalised linear score, $\beta_j \approx 1.36\,"
        r"\lambda_j \varphi_j$. **Derived here:** the marked mean at this sample size, and the "
        r"corrected rule $\kappa(\nu)(\lambda_j\varphi_j - \varphi_j^2\,\lambda\cdot\varphi/2)$.",
    ):
        runs = computed(
            selection,
            given,
            "Running LIME",
            lambda p: sweeps.lime_runs(selection.problem, given, _SEEDS, p),
        )
        shown = np.argsort(-np.abs(runs.mean(axis=0)), kind="stable")[:_BOXES]
        words = [selection.problem.masker.text.words[i].label for i in shown]
        known = theory.diagnostics if theory else Diagnostics()
        thumb = {
            "Published 1.36 rule": known.published_rule,
            "Our corrected rule": known.derived_rule,
        }
        rules = {title: np.array(values)[shown] for title, values in thumb.items() if values}
        marks = sweeps.weights_of(theory)[shown] if theory else None
        runs = runs[:, shown]
        show.chart(lime_charts.runs_chart(words, runs, marks, rules), "Weights over many seeds")
        if known.sampling_errors:
            show.remark(
                f"For {quoted(words[:1])}, theory predicts a standard deviation of "
                f"{amount(known.sampling_errors[shown[0]])} and a bias of "
                f"{amount(known.ridge_bias[shown[0]], signed=True)} from the ridge. "
                f"The runs' standard deviation is {amount(float(runs[:, 0].std(ddof=1)))}."
            )


def _convergence(selection: Selection[TextMasker], given: Settings) -> None:
    with plot(
        "More samples",
        "How far single runs are from the limit.",
        r"\mathrm{Cov}(\hat\beta) \approx \tfrac1n\,\Sigma^{-1}\,"
        r"E\big[\pi^2 (f - \beta \cdot Z)^2 Z Z^\top\big]\,\Sigma^{-1}",
        "**Derived here.** Noise falls as $1/\\sqrt n$, and the ridge's bias as $1/n$. On texts of "
        "more than 13 words the inner mean is an estimate.",
    ):
        found = computed(
            selection,
            given,
            "Running LIME at each size",
            lambda p: sweeps.lime_convergence(selection.problem, given, _SEEDS_A_SIZE, p),
        )
        chart = lime_charts.convergence_chart(found.sizes, found.measured, found.predicted)
        show.chart(chart, "Distance to the limit against the number of samples")
        if found.predicted is None:
            show.remark("With no theory here, the limit is estimated by a long run.")


def _bandwidth(selection: Selection[TextMasker], given: Settings, chosen: LimeSettings) -> None:
    with plot(
        "How local is local?",
        "The limit at every bandwidth. Can you find a sign that changes?",
        r"\psi(t) = \exp\Big(-\frac{(1 - \sqrt{1 - t})^2}{2\nu^2}\Big)",
        r"**Published.** A sample lacking a share $t$ of the words has weight $\psi(t)$. A small "
        r"$\nu$ looks only at nearly whole texts, and a large one at all lengths alike.",
    ):
        sweep = computed(
            selection,
            given,
            "Sweeping",
            lambda p: sweeps.lime_bandwidths(selection.problem, chosen.scale, p),
        )
        changes = sweep.sign_changes()
        by_size = np.argsort(-np.abs(sweep.limits).max(axis=0), kind="stable").tolist()
        shown = list(dict.fromkeys([*list(changes)[:2], *by_size]))[:_LINES]
        words = [selection.problem.masker.text.words[i].label for i in shown]
        chart = lime_charts.bandwidth_chart(
            words, sweep.bandwidths, sweep.limits[:, shown], chosen.bandwidth
        )
        show.chart(chart, "Weights against the bandwidth")
        if sweep.errors is not None:
            show.remark("With no theory here, these lines are estimates from long runs.")
        if changes:
            show.remark(
                f"{quoted(words[:1])} changes sign near ν = {changes[shown[0]]:.2g}. "
                f"In all, that happens to {count(len(changes), 'word')}."
            )
            return
        rule, text = SIGN_CHANGE_EXAMPLE
        example = {"model": "rule", "rule": rule, "show": "own", "text": text}
        forget = dict.fromkeys(instances.TIED_TO_INSTANCE)
        row = st.container(horizontal=True, vertical_alignment="center")
        row.caption("No weight changes sign here.")
        row.button(
            "Show me one that does",
            on_click=url.on_click(**example, **forget, **{"class": None}),
        )


def _constants(selection: Selection[TextMasker], chosen: LimeSettings) -> None:
    d = selection.problem.masker.size
    if d < 2:
        return
    with plot(
        "The constants",
        f"They depend only on the bandwidth and the {d} distinct words.",
        r"\alpha_p = \frac1d \sum_{s=1}^d \psi(s/d) \prod_{k=0}^{p-1} \frac{d-s-k}{d-k}",
        r"**Published.** $\Sigma = E[\pi Z Z^\top]$ is made of $\alpha_0, \alpha_1, \alpha_2$, and "
        r"its inverse of $\sigma_0 \dots \sigma_3$ over $c_d$. Large entries of the inverse mean "
        "noisy weights.",
    ):
        bandwidths, families = sweeps.lime_constants(d)
        for tab, (title, lines) in zip(st.tabs(list(families)), families.items(), strict=True):
            chart = lime_charts.constants_chart(title, bandwidths, lines, chosen.bandwidth)
            with tab:
                show.chart(chart, f"{title} against the bandwidth")
