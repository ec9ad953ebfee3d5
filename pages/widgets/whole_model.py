"""The parts of the Whole model page that come from explaining many instances."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.api.explanations import Explanations
from explainers.core.arrays import Masks
from explainers.core.prose import count
from explainers.core.sheets import BOM, csv_text
from explainers.evaluation.importance import groups_of, importance, weight_matrix, words_by_class
from explainers.experiments.whole_model import Survey
from explainers.figures import whole_model as figures
from explainers.figures.chart import Chart, safe
from explainers.methods import titles
from explainers.project import Project
from pages.widgets import choice, instances, rule_sets, show, url, work

_ON_TABLES = ("shap", "lime", "anchors", "maire")
_ON_TEXTS = ("lime", "shap", "anchors", "fred", "maire")
_MOST_COLUMNS, _MOST_WORDS, _MOST_CLASSES = 12, 12, 6
_COMPARE = Path(__file__).parents[1] / "compare.py"


def of_texts(project: Project, places: Sequence[DeltaGenerator]) -> None:
    n = url.slider(places[0], "texts", "Texts explained", [50, 200, 1000], 200)
    if _may_start(survey := Survey(project, n, seed=choice.seed())):
        _words_overall(survey)


def of_table(project: Project, places: Sequence[DeltaGenerator]) -> None:
    n = url.slider(places[0], "rows", "Rows explained", [20, 40, 100, 200], 40)
    classes = project.model.classes
    target = url.choice("class", classes, classes[-1]) if classes else None
    survey = Survey(project, n, target, choice.seed())
    columns = ["", *(column.name for column in survey.table.columns)]
    group_by = url.choice("by", columns, "")
    places[1].selectbox(
        "Groups", columns, format_func=lambda name: name or "none", **url.bind("by", group_by, "")
    )
    if classes:
        places[2].selectbox("Class", classes, **url.bind("class", target, classes[-1]))
    if _may_start(survey):
        with show.or_why_not():
            _columns_overall(survey, group_by)
        rule_sets.section(project, n, survey.seed)


def of_images(project: Project, places: Sequence[DeltaGenerator]) -> None:
    show.notice(
        "Each image has superpixels of its own, so their weights cannot be added up over a data "
        "set. Benchmark compares the methods on many images."
    )
    st.button("Use a table instead", on_click=url.on_click(**choice.to_dataset("penguins")))


def _may_start(survey: Survey) -> bool:
    """A slow model waits to be asked."""
    if not survey.project.is_slow or url.read("start"):
        return True
    show.notice("This model is slow, and each instance takes thousands of its calls.")
    st.button(f"Explain {survey.n} instances", on_click=url.on_click(start=1))
    return False


def _columns_overall(survey: Survey, group_by: str) -> None:
    """The Shapley values' charts come first, since they are usually ready at once."""
    names = [column.name for column in survey.table.columns]
    upper, lower = st.container(), st.container()
    shap = _explained(survey, "shap")
    order = np.argsort(-importance(shap).values, kind="stable")[:_MOST_COLUMNS].tolist()
    with lower:
        _row_by_row(survey, shap, order, _groups(survey, group_by, len(shap)))
    caption = "How much each column matters by each method, with 95% intervals over the rows."
    if len(names) > len(order):
        caption += f" These are SHAP's first {len(order)} of {len(names):,}."
    with upper, st.card("Importance", caption=caption, key="importance"):
        grid = st.grid(len(_ON_TABLES), min_column_width=280)
        for name in _ON_TABLES:
            with grid, st.container(gap="xsmall"), show.or_why_not():
                st.markdown(f"**{titles()[name]}**")
                found = _explained(survey, name)
                by_group = {
                    group: importance([found[at] for at in np.flatnonzero(rows).tolist()])
                    if rows.any()
                    else None
                    for group, rows in _groups(survey, group_by, len(found)).items()
                }
                x_title = "Share of rules" if found[0].rule else "Mean absolute weight"
                chart = figures.importance_chart(by_group, names, order, x_title)
                show.chart(chart, f"{titles()[name]}: importance of each column")
                show.remark(_source(found, "row"))


def _words_overall(survey: Survey) -> None:
    name = url.choice("words", _ON_TEXTS, _ON_TEXTS[0])
    caption = (
        "A word is cited if it is in the rule, or among the three strongest weights. Words are "
        "ranked by the lower end of the interval, so that neither common nor rare ones win by "
        "chance."
    )
    with st.card("Words by class", caption=caption, key="words"), show.or_why_not():
        st.segmented_control(
            "Method",
            _ON_TEXTS,
            format_func=titles().__getitem__,
            required=True,
            **url.bind("words", name, _ON_TEXTS[0]),
        )
        found = _explained(survey, name)
        targets = [each.target for each in found]
        by_class = sorted(words_by_class(found).items(), key=lambda item: -targets.count(item[0]))
        with st.grid(min(len(by_class), 2), min_column_width=330):
            for target, counts in by_class[:_MOST_CLASSES]:
                show.html(figures.word_table(target, targets.count(target), counts[:_MOST_WORDS]))
        show.remark(_source(found, "text"))


def _row_by_row(
    survey: Survey, shap: Explanations, order: list[int], groups: Mapping[str, Masks]
) -> None:
    columns, codes, weights = survey.table.columns, survey.codes(len(shap)), weight_matrix(shap)
    scale = "" if survey.project.dataset.quantity else f"{shap[0].provenance.settings['scale']} of "
    axis = safe(f"Shapley value for the {scale}“{shap[0].target}”", 60)
    left, right = st.columns(2) if len(groups) == 1 else (st.container(), st.container())
    caption = "Colour is the row's value, and grey a category. Click a point to open its row."
    with left, st.card("Every row", caption=caption, key="beeswarm"):
        shown = {group: rows for group, rows in groups.items() if rows.any()}
        with st.grid(min(len(shown), 2), min_column_width=330):
            for at, (group, rows) in enumerate(shown.items()):
                with st.container(gap="xsmall"):
                    if len(groups) > 1:
                        show.remark(f"{group}: {count(int(rows.sum()), 'row')}")
                    chart = figures.beeswarm(weights, codes, columns, order, rows, axis)
                    _clickable(survey, chart, f"Shapley values of {group}", f"swarm {at}")
        show.download(st, "Shapley values as CSV", "shapley.csv", partial(_csv, survey, shap))
    with right, st.card("One column", caption="Its weight against its value.", key="dependence"):
        names = [column.name for column in columns]
        name = url.choice("column", names, names[order[0]])
        st.selectbox("Column", names, **url.bind("column", name, names[order[0]]))
        j = names.index(name)
        chart = figures.dependence(weights[:, j], codes[:, j], columns[j], groups, "Shapley value")
        _clickable(survey, chart, "Shapley values against the column's values", "dependence plot")


def _clickable(survey: Survey, chart: Chart, alt: str, key: str) -> None:
    show.chart(chart, alt, key=key, on_select="rerun", selection_mode="points")
    if points := st.session_state[key].selection.points:
        index = survey.indices(int(np.ravel(points[0]["customdata"])[0]) + 1)[-1]
        url.write(**instances.to_unlisted_instance(survey.project, index))
        st.switch_page(_COMPARE, query_params=st.query_params.to_dict())


def _groups(survey: Survey, group_by: str, n: int) -> dict[str, Masks]:
    for j, column in enumerate(survey.table.columns):
        if column.name == group_by:
            # The groups come from all the rows, so that every chart has the same ones.
            every = groups_of(column, survey.codes(len(survey.table.values))[:, j])
            return {name: rows[:n] for name, rows in every.items()}
    return {"all rows": np.ones(n, dtype=bool)}


def _explained(survey: Survey, name: str) -> Explanations:
    with work.progress_bar(f"Running {titles()[name]}") as progress:
        return survey.explanations(name, progress)


def _source(found: Explanations, noun: str) -> str:
    how = "exact values" if found.is_exact else "estimated from samples"
    if found[0].rule:
        how = f"{sum(each.rule.met for each in found if each.rule):,} rules meet the threshold"
    return f"{count(len(found), noun)}, {how}."


def _csv(survey: Survey, shap: Explanations) -> bytes:
    rows: list[dict[Any, Any]] = [
        dict([("instance", at), *survey.project.dataset.names_of(at).items(), *values.items()])
        for at, values in zip(
            survey.indices(len(shap)), shap.to_frame().to_dict("records"), strict=True
        )
    ]
    return (BOM + csv_text(list(rows[0]), rows)).encode()
