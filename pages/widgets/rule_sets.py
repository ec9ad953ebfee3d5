"""The parts of the Global rules page."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import streamlit as st

from explainers.core.arrays import Floats
from explainers.experiments.global_rules.pools import Study
from explainers.experiments.global_rules.selection import Result
from explainers.experiments.global_rules.strategies import POOLS, STRATEGIES, tree_votes
from explainers.figures import rule_sets as figures
from explainers.figures.table_charts import curves_chart
from pages.widgets import show, url, work

_LENGTHS = range(1, 6)
_HOW = {
    "precise": "Each rule is the one that adds most rows while the whole set stays precise.",
    "msd": "The MAIRE paper's choice: each rule is the one of MAIRE's that adds most rows.",
    "random": "MAIRE's rules, picked at random, as a floor for the others.",
    "anchors": "Each rule is the anchor that adds most rows.",
    "lime": "LIME's best bins as rules, picked by their importance.",
}


def rule_set(study: Study, name: str, n_rules: int) -> None:
    result = _result(study, name, n_rules)
    left, right = st.columns([3, 2])
    with (
        left,
        st.card("A few rules in place of the model", caption=_HOW[name], key="rules"),
    ):
        show.html(figures.listed(result.rules))
        remark = "Each rule's figures are its own, on unseen rows."
        if len(result.rules.rules) < n_rules:
            remark += " No further rule adds rows at the precision asked for."
        show.remark(remark)
    with (
        right,
        st.card(
            "As a classifier",
            caption="The rules vote, and abstain where none holds.",
            key="classifier",
        ),
    ):
        said = study.test_classes
        show.html(
            figures.overall(result.coverage[-1], result.precision[-1], study.threshold, len(said)),
            figures.against_model(study.model.classes, said, result.votes),
        )
        row, rules = st.container(horizontal=True), result.rules
        # The mark at the start tells a spreadsheet that the file is UTF-8.
        show.download(row, "CSV", "rules.csv", lambda: rules.to_csv().encode("utf-8-sig"))
        show.download(row, "JSON", "rules.json", lambda: rules.to_json(indent=1).encode())
        st.caption("To use the JSON file:")
        st.code("rules = ex.RuleSet.from_json(text)\nrules.predict(rows)")


def against_number_of_rules(study: Study, n_rules: int) -> None:
    with st.card("More rules", caption="What each added rule brings, on unseen rows."):
        results = {STRATEGIES[name].title: _result(study, name, n_rules) for name in STRATEGIES}
        coverage = {title: result.coverage for title, result in results.items()}
        precision = {title: result.precision for title, result in results.items()}
        _charts("Rules", study, coverage, precision, [_tree_precision(study)] * n_rules)


def against_length(study: Study, n_rules: int) -> None:
    with st.card(
        "Longer rules", caption=f"Up to {n_rules} rules of at most K conditions, on unseen rows."
    ):
        if not url.read("lengths"):
            st.button("Try every K (five times the work)", on_click=url.on_click(lengths=1))
            return
        studies = [dataclasses.replace(study, longest=longest) for longest in _LENGTHS]
        results = {
            STRATEGIES[name].title: [_result(s, name, n_rules) for s in studies]
            for name in STRATEGIES
        }
        coverage = {title: [r.coverage[-1] for r in each] for title, each in results.items()}
        precision = {title: [r.precision[-1] for r in each] for title, each in results.items()}
        _charts("Conditions, K", study, coverage, precision, list(map(_tree_precision, studies)))


def _result(study: Study, name: str, n_rules: int) -> Result:
    strategy, model = STRATEGIES[name], study.model
    key = (
        model.dataset.name,
        model.name,
        study.n_rows,
        study.threshold,
        study.longest,
        strategy.pool,
    )
    title = f"Explaining {len(study.rows)} rows for “{strategy.title}”, K = {study.longest}"
    pool = work.result(key, title, lambda progress: POOLS[strategy.pool](study, progress))
    return work.result(
        (key, name, n_rules), "Choosing", lambda _: strategy.result(study, pool, n_rules)
    )


def _tree_precision(study: Study) -> float:
    return float(np.mean(tree_votes(study) == study.test_classes))


def _charts(
    x_title: str,
    study: Study,
    coverage: Mapping[str, Sequence[float] | Floats],
    precision: Mapping[str, Sequence[float] | Floats],
    tree: list[float],
) -> None:
    name = "Decision tree of depth K"
    charts = {
        "Coverage": curves_chart(x_title, "Coverage", {**coverage, name: [1.0] * len(tree)}),
        "Precision": curves_chart(x_title, "Precision", {**precision, name: tree}, study.threshold),
    }
    for place, (title, chart) in zip(st.columns(2), charts.items(), strict=True):
        with place:
            show.chart(chart, f"{title} against {x_title.lower()}")
    show.remark("The tree is fitted to the same rows. It has up to 2ᴷ rules and never abstains.")
