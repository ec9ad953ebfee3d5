"""Anchors against its theory: the ranked words, their prefixes, and what searches return."""

from collections import Counter

import streamlit as st

from explainers.core.diagnostics import AnchorDiagnostics
from explainers.core.results import Explanation
from explainers.experiments import sweeps
from explainers.figures import diagnostics, markup, theory_charts
from explainers.figures.describe import rules
from explainers.figures.describe.references import style_of
from explainers.maskers.text import TextMasker
from pages.widgets import show, url
from pages.widgets.selection import Selection
from pages.widgets.theory.common import Settings, plot, reference_of, source_of

_SEEDS = 20
_PREFIX_SAMPLES = 1000
_MOST_WORDS = 24
_MOST_ANCHORS = 7
_TALLY_UNASKED_UP_TO = 40
_SEARCHES = {"certified": "Certified search", "published": "Published search"}


def panel(selection: Selection[TextMasker], given: Settings) -> None:
    reference = reference_of(selection, "anchors", given)
    with st.grid(2, min_column_width=480):
        _prefixes(selection, reference)
        _ranking(reference)
        _anchor(reference)
        _tally(selection, given, reference)


def _order(reference: Explanation) -> list[int]:
    assert reference.rule
    prefixes = AnchorDiagnostics.of(reference).prefixes
    return list(prefixes["positions"] if prefixes else reference.rule.parts)[:_MOST_WORDS]


def _ranking(reference: Explanation) -> None:
    prefixes, route = AnchorDiagnostics.of(reference).prefixes, reference.diagnostics.route
    if not (prefixes and route and (weights := prefixes["weights"])):
        return
    slope = "Gradient" if route.source == "conjecture" else "Coefficient"
    with plot(
        "The ranking",
        f"Words for the class, by {slope.lower()} times IDF.",
        r"w_j = \lambda_j \, v_j",
        "**Published** (Lopardo, Precioso and Garreau 2023). Anchors ranks by the weight of one "
        "copy, where LIME reports $w_j$ times the number of copies. For a network the gradient "
        r"stands in for $\lambda_j$, which is a **conjecture**.",
    ):
        words = [reference.parts[position].label for position in _order(reference)]
        chart = theory_charts.ranking_chart(words, weights[:_MOST_WORDS], f"{slope} × IDF")
        show.chart(chart, "Words ranked by weight")


def _prefixes(selection: Selection[TextMasker], reference: Explanation) -> None:
    with plot(
        "Precision, word by word",
        f"{source_of(reference).capitalize()}'s anchor is the first prefix above the threshold.",
        r"\big|\mathrm{Prec}(A) - (1 - \Phi(L))\big| \le 0.56\,"
        r"\frac{p^2 + (1 - p)^2}{\sqrt{p (1 - p)}}\,"
        r"\frac{\sum_{i \notin A} |w_i|^3}{(\sum_{i \notin A} w_i^2)^{3/2}}",
        r"**Published:** the Gaussian approximation $1 - \Phi(L)$ for a linear model. **Derived "
        "here:** the exact precision, and this band, from Shevtsova's form of the Berry-Esseen "
        "inequality, where $p$ is the chance that a word is hidden. "
        f"Each sampled point rests on {_PREFIX_SAMPLES:,} texts.",
    ):
        used = selection.project.settings_in_force(selection.view, "anchors")
        order, keep = _order(reference), 1 - used["perturb_probability"]
        seed = selection.view.seed
        sampled = selection.measured(
            "Sampling each prefix", sweeps.sampled_prefixes, order, keep, _PREFIX_SAMPLES, seed
        )
        words = [reference.parts[position].label for position in order]
        chart = theory_charts.prefix_chart(
            words, AnchorDiagnostics.of(reference).prefixes, sampled, used["threshold"]
        )
        show.chart(chart, "Precision of each prefix")


def _anchor(reference: Explanation) -> None:
    with plot(
        f"{source_of(reference).capitalize()}'s anchor",
        "With the figures behind it.",
        r"C \Big(\frac{\max w_j^2}{\min w_j^2}\Big)^{3/2}"
        r"\Big(\frac{\max m_j}{\min m_j}\Big)^{3/2} \frac{1}{\sqrt d}, \quad C \approx 7.15",
        "**Published:** this bound on the Gaussian approximation's error, for anchors of at most "
        "half the words. It shows a rate, and is over 1 for nearly any trained model. **Derived "
        r"here:** a required word leaves the anchor from $\log_{1/p}(1/\varepsilon)$ copies on.",
    ):
        show.html(
            rules.summary(f"{style_of(reference).mark} Anchor", reference),
            diagnostics.anchor_theory(reference),
            *map(markup.small, reference.notes),
        )


def _tally(selection: Selection[TextMasker], given: Settings, reference: Explanation) -> None:
    with plot(
        "What the searches return",
        f"Each search, run with {_SEEDS} seeds.",
        r"n\,\mathrm{KL}(\hat p, q) \le \beta",
        "**Published** (Ribeiro et al. 2018): KL-LUCB samples until these confidence bounds "
        "separate the best candidates from the rest, and accepts an anchor whose lower bound is "
        "within 0.05 of the threshold. "
        "**Ours** proves the threshold itself, on fresh samples.",
    ):
        is_long = selection.problem.masker.positional.size > _TALLY_UNASKED_UP_TO
        if (is_long or selection.problem.model.slow) and url.read("deep") != "tally":
            st.caption("With a long text or a slow model, the published search can take minutes.")
            st.button("Run both searches", on_click=url.on_click(deep="tally"))
            return
        tallies = {
            title: selection.measured(
                title, sweeps.anchor_tally, given | {"search": search}, _SEEDS
            )
            for search, title in _SEARCHES.items()
        }
        everything = sum(tallies.values(), Counter[tuple[str, ...]]())
        common = [anchor for anchor, _ in everything.most_common(_MOST_ANCHORS)]
        predicted = sweeps.anchor_words(reference)
        names = [
            (f"{style_of(reference).mark} " if anchor == predicted else "")
            + (", ".join(anchor) or "empty")
            for anchor in common
        ]
        counts = {title: [tally[anchor] for anchor in common] for title, tally in tallies.items()}
        if len(everything) > len(common):
            names.append(f"{len(everything) - len(common)} others")
            counts = {title: [*row, _SEEDS - sum(row)] for title, row in counts.items()}
        show.chart(theory_charts.tally_chart(names, counts), "How often each anchor was returned")
