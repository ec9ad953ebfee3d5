"""The Power tab."""

import math

import streamlit as st

from explainers.figures import markup
from explainers.figures.study.charts import power_chart
from explainers.study.design import Design
from explainers.study.power import Question
from pages.widgets import show

_CAVEAT = (
    "An estimate, for a two-sided test of two accuracies at level 0.05, corrected for every pair "
    "of conditions. It assumes that the difference is the same on every item; where it is not, "
    "more items help and more people do not. Recruit some more for those who leave."
)


def plan(design: Design) -> None:
    left, right = st.columns([3, 7], gap="large")
    with left:
        baseline = st.slider("Accuracy in one condition", 5, 95, 70, format="%d%%")
        improved = st.slider("Accuracy in another", 5, 95, 75, format="%d%%")
        power = st.select_slider("Power", [70, 80, 90, 95], 80, format_func="{}%".format) / 100
        correlation = st.slider("Correlation of one person’s answers", 0.0, 0.5, 0.1, 0.01)
        row = st.container(horizontal=True)
        trials = row.number_input("Trials for each person", 1, 500, design.items.trials)
        conditions = row.number_input("Conditions", 2, 10, max(2, len(design.conditions.names)))
        is_within = st.toggle("Within subjects", design.conditions.assignment == "within")
    with right, show.or_why_not():
        asked = Question(baseline / 100, improved / 100, trials, correlation, conditions, is_within)
        an_arm = asked.people_an_arm(power)
        needed = an_arm * conditions
        figures = (
            markup.figure("People in all", f"{needed:,}", f"in {conditions} arms"),
            markup.figure("People in each arm", f"{an_arm:,}", f"with {trials} trials each"),
            markup.figure(
                "Independent answers", f"{asked.independent_answers(power):,}", "for each condition"
            ),
        )
        show.html(markup.div("figures", *figures))
        people = sorted({math.ceil(needed * step / 50) for step in range(1, 101)})
        chart = power_chart(people, list(map(asked.power, people)), needed)
        show.chart(chart, "Power against the number of people")
        show.remark(_CAVEAT)
        if design.protocol in ("forward-simulation", "preference"):
            show.remark(
                "This protocol's main measure is not a plain accuracy. Pilot it with "
                "“sidelight study simulate --accuracy” to see what a given effect would look like."
            )
